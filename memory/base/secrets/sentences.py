"""Secrets that a sentence names, in any of several languages: "the password for the staging db is ...".

The further a value stands from its label, and the less there is to link them, the more it must look like a password.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .values import (
    PASSWORD_LABELS,
    UNSPACED,
    VOCABULARY,
    Span,
    any_of,
    has_sign,
    is_a_saying,
    is_code,
    is_description,
    is_foreign_description,
    is_hash_or_uuid,
    is_joined_words,
    is_mixed,
    is_passphrase,
    is_random,
    is_run_together,
    is_striking,
    lazily,
    stands_in,
    words_of,
)

_Kind = Literal["password", "perhaps_password", "pin", "key"]

_REACH, _MOST_WORDS = 240, 14  # how far behind its label a value may begin
_LETTER = rf"[^\W{UNSPACED}]"
_LABELS = {*PASSWORD_LABELS, "pass_word", "pass_phrase", "passwd", "pass_code"}
_SHORT_LABELS: dict[str, _Kind] = {
    word.replace("_", ""): kind for kind in ("perhaps_password", "pin", "key") for word in VOCABULARY[kind]
}
_LABEL = lazily(
    any_of(_LABELS | VOCABULARY["perhaps_password"] | VOCABULARY["pin"] | VOCABULARY["key"])
    + rf"(?:(?<=[{UNSPACED}])|(?=[\s:,?*`){UNSPACED}]|\.(?!\S)|['’]s |\Z))"
)
_TOKEN = lazily(
    rf"""[ \t\u00a0\u3000]{{0,40}}+(?:
      (?P<markup>\*\*(?![^\s:])|`(?=[\s:])|```\w{{0,12}})
    | (?P<stop>[.!?]{{0,9}}(?:\r?\n){{1,3}}|[.!?]{{1,9}}(?=\s)|[。！？])
    | (?P<sign>[:：=]|[-=]>|-(?=\s)|[–—→]|(?:is|ist|est|es):|['’]s\b)
    | \*{{0,2}}["'`“„‘«「『][ ]?(?P<quoted>[^\s"'`,:;)][^\n"`“”»」』]{{0,100}}?)[ ]?["'`“”’»」』](?!{_LETTER})\*{{0,2}}
    | \*\*(?P<bold>[^\s*]{{1,100}})\*\*
    | (?P<unspaced>[{UNSPACED}](?:(?![。！？：「『])[{UNSPACED}]){{0,40}})
    | (?P<bare>[^\s"`{UNSPACED}]{{1,400}}?)(?=(?:\*\*)?[.,;:]{{0,3}}(?:\*\*)?(?:[\s"`{UNSPACED}]|\Z))
    )""",
    re.VERBOSE,
)
_UNSPACED_LINKS = ("是", "为", "為", "成", "は", "が", "を", "는", "은", "가", "를", "คือ")
_UNSPACED_ABOUT = lazily("的?" + any_of(word for word in VOCABULARY["about"] if not word.isascii()))
_LOOSE_LINKS = ("to", "use", "try", "on", "-", "–", "—", "/", "=", "->", "=>", "'s", "’s", "を", "를")
_CODE_SIGNS = re.compile(r"[=\[\]{}<>;|]|\w\(")
_OTHER_SYNTAX = re.compile(r"[a-z_]{2,}=[^=]|\(.*\)|\W?\{|@[a-z_.]+\Z")
_NO_ASSIGNMENT = re.compile(r"\s*\n| ?[“„«「]| ?[\w.@-]+ ?/ ?\S")
_CLAUSE_END = lazily(rf"[ \t]*(?:[\n\r,;({UNSPACED}]|[.!]+(?:\s|\Z)|\Z|[-–—] |{any_of(VOCABULARY['aside'])}\b)")
_REST_OF_CLAUSE = re.compile(r"[^\n,.;!(]{0,120}")
_NEXT_WORD = re.compile(r" (\w{1,20})")
_AT_A_HOST = re.compile(r"[a-z][\w.-]+@[a-z][a-z\d.-]+")
_OWNED = re.compile(r"(?i)\b(?:my|our|his|her) (?:\w+ ){0,2}\Z")
_USER_AND = re.compile(r"[\w.@-]{1,60}[:/](?!/)")
_CHANGED = lazily(rf"(?<!\w)(?!settings?|setup|change\W*\Z){any_of(VOCABULARY['changed'])}")
_SECRET_KEY = re.compile(r"(?:api|access|secret|private|auth|licen[sc]e|signing|encryption|bearer|bot|wi-?fi|wpa2?)\b")
_PLAIN_KEY = re.compile(
    r"(?:season|day|ski|public|primary|foreign|cache|idempotency|page|partition|sort|host|object|boarding)[ _-]\Z"
)
# "Use X as the password", "X is my password" and "is X a good password?"
_VALUE_FIRST = lazily(
    r"""(?<!\S)(?:(?P<offered>(?i:use|using|try|enter|type|with|is)) )?["'`]?(?P<value>[^\s"'`]{5,80})["'`]? """
    r"(?:(?:as|is|was|for|(?:<- |- )?that'?s|als|ist|comme|est|como|es|é|come|è) "
    r"(?:(?:the|my|our|your|das|mein|le|mon|la|mi|minha|mia) "
    r"(?:[\w-]{1,20} ){0,2})?|\w{2,9} enough (?:for|as) a |an? (?:good|strong|safe|secure|decent|ok)(?: enough)? )\Z"
)


class _Word(NamedTuple):
    text: str
    start: int
    end: int
    is_quoted: bool


def said(text: str, lowered: str) -> Iterator[Span]:
    labels: list[tuple[re.Match[str], _Kind]] = [
        (label, kind) for label in _LABEL().finditer(lowered) if (kind := _kind_of(label, text, lowered))
    ]
    for index, (label, kind) in enumerate(labels):
        # The next label of the kind takes over, so that no stretch of text is read again and again.
        limit = next((each.start() for each, other in labels[index + 1 : index + 4] if other == kind), len(text))
        yield from _Sentence(text, label, kind).values(min(limit, label.end() + _REACH))
        if kind == "password" and (span := _value_before(text, label)):
            yield span


def _kind_of(label: re.Match[str], text: str, lowered: str) -> _Kind | None:
    word, before = label[0], lowered[max(0, label.start() - 14) : label.start()]
    if _PLAIN_KEY.search(before) or text[label.start() : label.end()] == "PASS":  # what a test does
        return None
    if not (kind := _SHORT_LABELS.get(re.sub("[ _-]", "", word))):
        return "password"  # even at the end of a compound, as in Datenbankpasswort
    ends_a_word = re.match(_LETTER, word) and re.match(rf"(?!_){_LETTER}|-", before[-1:])
    return None if ends_a_word and not before.endswith(("api-", "wifi-", "wlan-", "sim-")) else kind


def _value_before(text: str, label: re.Match[str]) -> Span | None:
    if not (found := _VALUE_FIRST().search(text, max(0, label.start() - 130), label.start())):
        return None
    value, following = found["value"], _NEXT_WORD.match(text, label.end())
    if stands_in(value) or (following and following[1] in VOCABULARY["about"]) or is_code(value, among_code=False):
        return None
    is_words = is_joined_words(value) or (value.isalpha() and len(value) >= 10 and not is_description(value))
    is_own = " is my " in found[0] and is_run_together(value)
    fits = is_striking(value) or is_own or (found["offered"] and (is_mixed(value) or is_words))
    return found.span("value") if fits else None


class _Sentence:
    """Reads on from a label word by word, and keeps track of what has stood between."""

    def __init__(self, text: str, label: re.Match[str], kind: _Kind) -> None:
        self._text, self._label, self._kind = text, label, kind
        self._words = self._stops = 0
        self._link = ""  # the word or sign just before, if it is one that leads to a value
        self._before_a_name = False  # the word just before is one like "for" or "the"
        self._had_verb = False  # something else was said of the label, as in "if the password is None:"
        self._is_remote = text.startswith((",", "),"), label.end())  # a clause has ended since the label

    def values(self, limit: int) -> Iterator[Span]:
        place = self._label.end()
        while place < limit and self._words < _MOST_WORDS and (token := _TOKEN().match(self._text, place)):
            place, how = token.end(), token.lastgroup or ""
            if how in ("markup", "stop", "sign", "unspaced") or (how == "bare" and self._is_link(token[how])):
                if not self._goes_on(how, token[how], place):
                    return
                continue
            word = self._unwrapped(_Word(token[how], *token.span(how), how != "bare"))
            if self._is_about_something_else(word):
                return
            if span := self._secret(word):
                yield span
                place, self._is_remote = max(place, span[1]), True
            elif _CODE_SIGNS.search(word.text) or (
                self._link in (":", "=") and "/" not in self._text[place : place + 2]
            ):
                return
            self._had_verb |= self._link in ("is", "was") or word.text.lower() in ("why", "how", "what", "where", "who")
            self._is_remote |= self._text.startswith((",", "),"), place)
            self._before_a_name = any(word.text.lower() in each for each in (VOCABULARY["place"], VOCABULARY["about"]))
            self._before_a_name |= word.text.lower() in ("the", "my", "our", "your", "a", "an")
            self._words, self._link = self._words + 1, ""

    def _is_link(self, word: str) -> bool:
        word = word.lower()
        return word in VOCABULARY["link"] or not word.strip(",*()/|") or (word in VOCABULARY["to"] and self._changed())

    def _changed(self) -> bool:
        """Tell whether the sentence speaks of setting the label's value."""
        start = self._label.start()
        return bool(_CHANGED().search(self._text[max(0, start - 40) : start + 60].lower()))

    def _goes_on(self, how: str, token: str, place: int) -> bool:
        """Take in a token that is no value, and tell whether one may still follow."""
        is_first = not self._words and not self._link
        if how == "stop" and self._link.endswith((":", "：", "\n")) and token.isspace():
            is_nested_setting = self._link == ":" and not self._words and self._text[place : place + 1] in " \t"
            self._is_remote |= is_nested_setting
        elif how == "stop":
            self._stops, self._is_remote, self._before_a_name = self._stops + 1, True, False
            self._link = "\n" if token.isspace() else ""
            return self._stops < 2 and self._kind in ("password", "key")
        elif how == "unspaced":
            self._words, self._link = self._words + (len(token) > 2), token * token.endswith(_UNSPACED_LINKS)
            return not (is_first and _UNSPACED_ABOUT().match(token)) or token.endswith(("为", "為", "成"))
        elif how != "markup" and token.strip(",*()|"):
            self._link, self._before_a_name = "to" if token.lower() in VOCABULARY["to"] else token.lower(), False
            is_assigned = is_first and token in (":", "=") and self._kind in ("password", "key")
            if is_assigned and "phrase" not in self._label[0]:  # those have rules of their own
                return bool(_NO_ASSIGNMENT.match(self._text, place, place + 80))
        return True

    def _unwrapped(self, word: _Word) -> _Word:
        """Return the word without brackets around it, and without the name in a login such as ana:Tulip77."""
        text, start, end, is_quoted = word
        if not is_quoted and not re.search(r".\(|\).", text):
            text, start, end = text.strip("()"), start + text.startswith("("), end - text.endswith(")")
        if self._kind == "perhaps_password" and (user := _USER_AND.match(text)) and "/" not in text[user.end() :]:
            text, start = text[user.end() :], start + user.end()
        return _Word(text, start, end, is_quoted)

    def _is_about_something_else(self, word: _Word) -> bool:
        """Tell by the word right behind the label: "password manager", "secret garden", "pass the salt"."""
        plain = word.text.lower()
        if self._words or self._link or plain in VOCABULARY["place"]:
            return False
        if plain in VOCABULARY["about"]:
            return not (_CHANGED().match(plain) and self._text.startswith(" to ", word.end))
        return self._label[0] in ("pass", "secret") and not is_striking(word.text)

    def _secret(self, word: _Word) -> Span | None:
        value, is_a_login = word.text, self._before_a_name and _AT_A_HOST.fullmatch(word.text)
        if len(value) < 3 or is_a_login or stands_in(value) or _OTHER_SYNTAX.match(value):
            return None
        if self._kind == "key":
            fits = self._is_key(value)
        elif self._kind == "pin":
            fits = self._is_pin(value)
        elif self._kind == "perhaps_password":
            fits = self._is_login(word)
        elif self._is_remote or not self._link:
            fits = self._is_unlinked_password(word)
        else:
            return self._linked_password(word)
        return (word.start, word.end) if fits else None

    def _is_key(self, value: str) -> bool:
        if not is_mixed(value) or is_code(value, among_code=False):
            return False
        start, end = self._label.span()
        is_named_secret = bool(_SECRET_KEY.search(f"{self._text[max(0, start - 24) : end + 14].lower()} "))
        is_near = (bool(self._link) or not self._words) and not self._stops
        if is_named_secret and is_near and (is_striking(value) or (len(value) >= 10 and is_random(value))):
            return True
        if len(value) < 16 or not is_random(value) or not re.fullmatch(r"[\w+/=.:~-]+", value) or value[:3] == "SHA":
            return False
        if is_near and (is_named_secret or (self._words < 6 and not is_hash_or_uuid(value))):
            return True
        is_tied = is_near or self._words < 8
        return value not in (value.lower(), value.upper()) and not self._before_a_name and is_tied

    def _is_pin(self, value: str) -> bool:
        start, end = self._label.span()
        is_noun = self._text[start:end] != "pin" or bool(_OWNED.search(self._text, max(0, start - 24), start))
        is_noun = is_noun or (self._link not in ("", "to") and self._words < 5)
        is_near = (bool(self._link) or (self._words < 3 and not self._before_a_name)) and not self._is_remote
        return is_noun and is_near and value.isdigit() and 4 <= len(value) <= 8

    def _is_login(self, word: _Word) -> bool:
        """Judge a word behind a label that has other meanings too."""
        value = word.text
        if (self._words and not self._link) or self._words > 6 or is_code(value, among_code=False):
            return False
        if self._label[0].startswith(("login", "cred", "zugang", "ident")):  # the user's name comes first
            follows_the_name = self._link == "/" or self._text[word.start - 1] in ":/"
            return (
                is_mixed(value)
                if follows_the_name
                else is_striking(value) and not (value.islower() and value.isalnum())
            )
        if (
            self._label[0] in ("pw", "pwd", "mdp")
            and self._link
            and not self._is_remote
            and self._linked_password(word)
        ):
            return True
        if self._is_remote:
            return is_striking(value)
        is_words = is_run_together(value) and self._label[0] in ("pw", "pwd", "mdp", "pass", "clave")
        return is_striking(value) or is_words or (is_mixed(value) and value.isalnum())

    def _is_unlinked_password(self, word: _Word) -> bool:
        value, is_next = word.text, not (self._words or self._is_remote)
        if is_next and not is_mixed(value):
            if is_description(value) or not VOCABULARY["code"].isdisjoint(words_of(value)):
                return False
            is_joined = self._ends_clause(word) and value[0].isupper() and is_joined_words(value)
            is_quoted = word.is_quoted and self._text[word.start - 1] not in "*`"
            is_words = is_run_together(value) and self._label[0] in ("password", "passwd", "pw")
            is_words = is_words or (
                value.isascii() and value.islower() and len(value) > 9 and not re.search("[a-z]", self._label[0])
            )
            return is_quoted or is_joined or is_words or (value.isdigit() and len(value) >= 6)
        if not is_mixed(value) or " " in value or is_code(value, among_code=False) or _CODE_SIGNS.search(value):
            return False
        if is_next or not is_striking(value):
            is_stated = self._link in VOCABULARY["link"] and self._link != "to" and self._ends_clause(word)
            return is_next or (is_stated and len(value) >= 8 and value not in (value.lower(), value.upper()))
        is_unmistakable = has_sign(value) or (is_random(value) and value not in (value.lower(), value.upper()))
        if self._is_remote:
            return (bool(self._link) and (self._link != "\n" or self._ends_clause(word))) or has_sign(value)
        return is_unmistakable or not self._before_a_name

    def _linked_password(self, word: _Word) -> Span | None:
        """Return the span of a value that "is" or a colon ties to its label. Even plain words can be one."""
        value, ends_clause = word.text, self._ends_clause(word)
        is_loose = self._link in _LOOSE_LINKS and not (self._link == "to" and self._changed())
        if is_mixed(value) and " " not in value:
            is_expression = is_code(value, among_code=False) and not has_sign(value)
            fits = not is_expression and (not is_loose or ends_clause or is_striking(value))
        elif value.isdigit():
            fits = len(value) >= 6 or (len(value) >= 4 and ends_clause and not is_loose)
        elif self._words > 9 or self._had_verb or _CODE_SIGNS.search(value):
            fits = False
        elif self._link == "to" and self._text[word.start - 4 : word.start].lower() != " to " and not word.is_quoted:
            fits = (value.islower() and len(value) >= 12 and not is_foreign_description(value)) or value[-1] == "!"
            fits = fits and not is_loose and value.isascii()  # elsewhere the same word also means "on" or "for"
        elif is_loose:
            fits = self._link in "-–—" and value[0].isupper() and is_joined_words(value)
        elif word.is_quoted:
            is_name = self._text[word.start - 1] == "`" and is_code(value, among_code=False)
            is_message = self._link == ":" and self._words and value[0].isupper() and " " in value
            fits = not (is_name or is_message or is_description(value))
        elif is_joined_words(value):
            fits = ends_clause or len(value) >= 12
        else:
            return self._plain_words(word)
        return (word.start, word.end) if fits else None

    def _plain_words(self, word: _Word) -> Span | None:
        """Return the span of a passphrase, or of one word that says nothing about a password."""
        label, value = self._label[0], word.text.rstrip("!")
        is_english = label[0] == "p" and label[-2:] in ("rd", "wd", "se", "de", "pw") and self._link.isascii()
        is_english = is_english and self._link not in ("ist", "e'", "es", "est", "er")
        clause = rest[0].rstrip() if (rest := _REST_OF_CLAUSE.match(self._text, word.start)) else ""
        if is_passphrase(clause.split()) and (is_english or (clause.islower() and clause.count(" ") > 2)):
            return word.start, word.start + len(clause)
        if label.endswith("phrase") and is_a_saying(clause.split()):
            return word.start, word.start + len(clause)
        is_word = value.isalpha() and len(value) >= 5 and value.lower() not in VOCABULARY["code"]
        if not is_word or is_description(value) or (self._link == ":" and self._words > 3):
            return None
        opens_a_line = self._text[word.start - 1] == "\n" and self._text.startswith((",", " "), word.end)
        if opens_a_line or (self._link in ("be", "been") and not is_run_together(value)):
            return None
        # Fewer adjectives of other languages are known, so there the word must stand out, or not end as they do.
        is_noun = is_english or (value.isascii() and len(value) >= 7 and not is_foreign_description(value))
        if self._ends_clause(word):
            fits = (
                is_noun or value[0].isupper() or len(value) >= 15 or (value.isascii() and not re.search("[a-z]", label))
            )
        else:  # people run on without a comma, but "read from" and "Ana knows" are no passwords
            following = found[1].lower() if (found := _NEXT_WORD.match(self._text, word.end)) else ""
            leads_on = (
                following in VOCABULARY["place"]
                or following in VOCABULARY["description"] | {"to", "as"}
                or self._link != "is"
            )
            fits = is_noun and value.islower() and (len(value) >= 12 or not leads_on)
        return (word.start, word.end) if fits else None

    def _ends_clause(self, word: _Word) -> bool:
        return bool(_CLAUSE_END().match(self._text, word.end + word.is_quoted, word.end + 16))
