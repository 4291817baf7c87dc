"""Secrets that are assigned to a name, in settings and in code. The name says how much the value must look like one."""

import re
import string
from collections.abc import Iterator
from typing import Literal

from .values import (
    FOREIGN_PASSWORD,
    PASSWORD_LABELS,
    UNSPACED,
    VOCABULARY,
    Span,
    any_of,
    is_code,
    is_description,
    is_hash_or_uuid,
    is_mixed,
    is_passphrase,
    is_random,
    is_run_together,
    lazily,
    stands_in,
    words_of,
)

# A password can be anything that is not code. A credential must mix letters with digits or signs, and a PIN is digits.
# A key must look random. A handle must also be no hash or UUID.
Kind = Literal["password", "credential", "pin", "key", "handle"]

_STEMS = ("pass", "pw", "psk", "pin", "secret", "token", "key", "auth", "credential", "salt", "clave", "mdp")
# Every repeat is bounded or consumed, which keeps the time linear.
_LABEL = lazily(any_of({*PASSWORD_LABELS, *_STEMS}) + "[a-z0-9_-]{0,30}+")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_LINK = lazily(
    r"""(?P<typed>:[ ]?[&\w][\w\[\]|.' ]{0,30}?[ ]=[ ]|[ ]string[ ]=[ ])
    |(?P<paired>["']?[ ]value=|["']?\r?\n[ ]{0,40}value:[ ]|",[ ]?"value":[ ]?|</key>\s{0,40}<string>
        |[ ][=!]==?[ ](?=["'])|"[ ]\{[^{}]{0,160}?default[ ]{1,20}=[ ](?=")
        |["'],[ ]?(?=["'])|\((?=["']))
    |(?P<block>:[ ][|>]-?\r?\n[ ]{1,40})
    |(?P<assigned>(?:\\?["']\]?|\*\*|`|\[\d{0,4}\])?[ \t]{0,40}
        (?::=|=>|<-|\|\||\?\?|\?=|=(?!=)|:-(?=[^\s}]{1,80}\})|:(?!:))(?:\*\*(?=[ ]))?[ \t]{0,40})
    |(?P<element>"?>(?=[^<>\n]{1,200}</))
    |(?P<spaced>[ ]{1,40}\|[ ]|[ \t]{1,40})""",
    re.VERBOSE,
)
# A quote with space or punctuation behind it closes a string, as in `"Password: " + name`.
_QUOTED = re.compile(
    r"""[brfN@]?(\\?["']|"{3}|`)(?![\s,:;)\]}"]|\+\w+\+|\.\w+\()((?:(?!\1)(?:\\.|[^\\\n])){1,4096}+)\1"""
)
_BARE = re.compile(r"""(?:[^\s"'`\\<，。；、]|\\(?![nrtu"'\\])\S|(?<=\w)'(?=\w)|<(?!/))++""")
_JUDGED = 120  # characters of a bare value; the rest is read only once it is known to be a secret
_NEXT_FIELD = re.compile(r"[&;,][A-Za-z_][A-Za-z_ ]{0,30}=")
_PHRASE = re.compile(r"(?: [^\s#\"'`\\=:|]{1,40}){1,12}(?=[ \t]{0,40}(?:\r?\n|\Z| #))")
_LINE_END = re.compile(r"[ \t]{0,40}(?:\r?\n|\Z|#)")
_LINE_START = re.compile(r"(?:\A|\n)[ \t]*(?:- )?\Z")
_OPEN_CODE = re.compile(r"(?:[({][^)}\n]*|\b(?:const|let|var|val|final|pub|private|[Ss]tring) |[$@>])\Z")
_NUMBERED_NAME = re.compile(r"\D*[_.-]v?\d|\w+(?:_key|_token|Key|Token)")
_ROW = re.compile(r"(?m)^.*")
_HEADING = re.compile(r"[\w #/-]{0,30}")
_SEPARATORS, _PADDING = "|\t,;", ' \r"`*'
_UNSPACED = lazily(f"[{UNSPACED}]")

_SUFFIXES = {"base", "data", "value", "prod", "production", "dev", "test", "staging", "old", "new", "hex", "b", "v"}
_SECRET_KEYS = {"api", "access", "secret", "private", "account", "master", "signing", "encryption", "license", "auth"}
_PLAIN_KEYS = {"public", "pub", "primary", "foreign", "sort", "partition", "cache", "idempotency", "page", "object"}
_PASSWORDS = ("password", "passwd", "passphrase", "passcode")
_NO_VALUES = {
    *("true", "false", "null", "none", "undefined", "string", "bytes", "text", "bool", "boolean", "number", "unknown"),
    *("required", "optional", "hidden", "redacted", "masked", "enabled", "disabled", "empty", "unset", "default"),
}


def labelled(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for label in _LABEL().finditer(lowered):
        if label.start() < done or not (link := _LINK().match(text, label.end())):
            continue
        before = text[max(0, label.start() - 80) : label.start()]
        start = _start_of_name(before)
        name = before[start:] + text[label.start() : label.end()]
        if (kind := kind_of(name)) and (span := _value(text, link, kind, name, before[:start])):
            done = span[1]
            yield span


def in_columns(text: str, lowered: str) -> Iterator[Span]:
    """Find the secrets in a Markdown, CSV or tab-separated table whose heading names their column."""
    kinds: list[Kind | None] = []
    separator = ""
    for line in _ROW.finditer(text) if any(sign in text for sign in _SEPARATORS) else ():
        cells, place = line[0].split(separator) if separator else [], line.start()
        if separator and len(cells) == len(kinds):
            for kind, cell in zip(kinds, cells, strict=True):
                if kind and _fills_a_cell(kind, value := cell.strip(_PADDING)):
                    yield (start := place + cell.index(value)), start + len(value)
                place += len(cell) + 1
        elif separator := next((sign for sign in _SEPARATORS if sign in line[0]), ""):
            names = [cell.strip(_PADDING) for cell in line[0].split(separator)]
            is_heading = _LABEL().search(lowered, *line.span()) and all(map(_HEADING.fullmatch, names))
            kinds = [kind_of(name) for name in names] if is_heading else []
            separator *= any(kinds)


def _fills_a_cell(kind: Kind, value: str) -> bool:
    is_literal = " " not in value and is_secret(kind, value) and not is_code(value, among_code=False)
    return is_literal and (is_mixed(value) or is_run_together(value) or value.isdigit())


def kind_of(name: str) -> Kind | None:
    """Return the kind of secret that a variable or a field of this name holds."""
    if foreign := FOREIGN_PASSWORD().search(name.replace("İ", "I").lower()):
        rest = name[foreign.end() :]
        if _UNSPACED().match(rest) or rest[:1].islower():  # a longer word, such as Passwortlänge
            return None
        name = f"{name[: foreign.start()]}_password_{rest}"
    words = words_of(name)
    while words and (words[-1] in _SUFFIXES or words[-1].isdigit()):
        words.pop()
    owner, last = ["", "", *words][-2:]
    if last in ("key", "token"):
        if owner in _PLAIN_KEYS:
            return None
        if last == "key" and owner in ("secret", "wifi", "wpa", "shared"):
            return "password"
        if owner in _SECRET_KEYS or (owner, last) in (("admin", "token"), ("bot", "token")):
            return "credential"
        return "key" if owner and (name.isupper() or last == "token") else "handle"
    if last.endswith(_PASSWORDS) or last in ("requirepass", "pwd", "psk", "secret", "pass", "pw", "mdp"):
        if owner in VOCABULARY["not_owner"] and " " in name and last in _PASSWORDS:
            return "credential"  # a prompt or an error, with what was typed behind it
        # PASS is also what a test does.
        return "key" if owner in VOCABULARY["not_owner"] or name == "PASS" else "password"
    if last.endswith(("pass", "pwd")) and name.isupper() and not last.endswith(("bypass", "compass", "askpass")):
        return "password"
    if last == "pin" or (owner, last) == ("pin", "code"):
        return "pin"
    if last.endswith(("apikey", "secret", "storepass", "keypass", "dbpass")) or last == "clave":
        return "credential"
    if last.endswith("token") or last in ("auth", "credential", "salt"):
        return "key"
    if VOCABULARY["about"].isdisjoint(words):  # what follows the label then says whose it is, as in PASSWORD_ADMIN
        return "credential" if any(word.endswith(_PASSWORDS) for word in words) else "key" if "api" in words else None
    return None


def is_secret(kind: Kind, value: str) -> bool:
    """Tell whether a value, known to be text and not code, is a secret of this kind."""
    if len(value) < 4 or stands_in(value) or value.lower() in _NO_VALUES:
        return False
    if kind == "password":
        return not _UNSPACED().match(value)  # a remark, in a script that passwords are not typed in
    if kind == "pin":
        return value.isdigit() and len(value) <= 8
    if kind == "credential" and len(value) >= 12 and _is_made_of_words(value):
        return True
    if " " in value or not re.search("[A-Za-z]", value) or (kind == "handle" and is_hash_or_uuid(value)):
        return False
    if kind == "credential" and len(value) >= 8 and is_mixed(value) and not _NUMBERED_NAME.fullmatch(value):
        return True
    return len(value) >= (16 if kind == "handle" else 12) and is_random(value)


def _is_made_of_words(value: str) -> bool:
    return (is_run_together(value) and not value.endswith(("key", "token"))) or is_passphrase(value.split("-"))


def _value(text: str, link: re.Match[str], kind: Kind, name: str, before: str) -> Span | None:
    how = link.lastgroup
    if link[0] == "(" and not name.rpartition(".")[2].lower().startswith(("set", "with", "password")):
        return None
    in_a_list = how == "paired" and link[0].rstrip().endswith(",")
    if in_a_list and not before.endswith(("('", '("', '("#', "('#")):
        return None
    is_option = name.startswith("-") and kind == "password"
    if (kind == "pin" and how == "spaced" and not name.startswith("-")) or before.endswith("--- "):  # Go's "--- PASS:"
        return None
    if quoted := _QUOTED.match(text, link.end()):
        # Sentences quote words too, and a call's second argument is as often a message.
        unsure = (
            in_a_list
            or (link[0] == "(" and "set" not in name.lower())
            or link[0][1:3] in ("==", "!=")
            or (how == "spaced" and not (name.isupper() or is_option))
        )
        value = quoted[2]
        return quoted.span(2) if is_secret(kind, value) and (not unsure or is_mixed(value)) else None
    if link[0].strip() in ("||", "??"):  # a fallback is code unless it is quoted
        return None
    return _bare_value(text, link, kind, name, before)


def _bare_value(text: str, link: re.Match[str], kind: Kind, name: str, before: str) -> Span | None:
    how, start = link.lastgroup, link.end()
    if not (bare := _BARE.match(text, start, start + _JUDGED)):
        return None
    variable = name.isupper() and link[0] == "=" and not before.endswith(("(", ", "))
    value = _trimmed(bare[0], kind, is_whole=variable and not before.endswith(("?", "&", ";")))
    end = start + len(value)
    starts_line = bool(_LINE_START.search(before))
    setting = how == "block" or (link[0].rstrip() == ":" and starts_line)
    phrase = _PHRASE.match(text, end) if kind == "password" and how != "spaced" else None
    if phrase:
        whole = text[start : phrase.end()]
        fewest = 3 if setting or link[0] != "=" else 4  # a variable can also stand before a command
        if (setting and "phrase" in name.lower() and not is_description(value)) or (
            is_passphrase(whole.rstrip(".").split()) and whole.count(" ") + 1 >= fewest
        ):
            return (start, phrase.end()) if is_secret(kind, whole) else None
    if not is_secret(kind, value):
        return None
    # Where code would not stand, a value is literal: in a variable, an option, an element or a connection string.
    in_a_string = link[0] == "=" and (name.startswith("-") or before.endswith((";", "?", "&")))
    variable = variable or (name.isupper() and setting and bool(re.fullmatch(r"[a-z]+(?:_[a-z]+){2,}", bare[0])))
    literal = kind == "password" and (variable or in_a_string or how in ("element", "block") or link[0] == ":-")
    if how == "spaced":
        ends_option = bool(_LINE_END.match(text, end)) or text.startswith((" -", " \\"), end)
        is_directive = starts_line and ("_" in name or name == "requirepass") and (ends_option or bare[0][-1] == ";")
        is_option = name.startswith("--") and (ends_option or " -" in before.rpartition("\n")[2])
        is_argument = (is_option or is_directive) and value[0] != "-" and kind == "password" and not value.isupper()
        is_word = is_description(value) or value in VOCABULARY["about"]
        is_named = name != name.lower() or not name.isalpha() or len(name) > 6  # "pass" and "secret" are words too
        fits = is_mixed(value) and value[0] not in "([{" and (is_named or (is_random(value) and "_" not in value))
        if not (fits or (is_argument and not is_word)) or is_code(value, among_code=False):
            return None
    elif not literal:
        among_code = bool(_OPEN_CODE.search(before)) or name.startswith(("self.", "this.")) or bare[0][-1] == ";"
        among_code = among_code or (bare[0][-1] == "," and starts_line)
        among_code = among_code or (link[0] == " = " and before.endswith(("    ", ", ")))
        if is_code(value, among_code=among_code) or not _stands_as_a_value(text, end, value, name, link[0], setting):
            return None
    if bare.end() >= start + _JUDGED - 1 and end >= bare.end() - 1 and (rest := _BARE.match(text, start)):
        end = rest.end()
    if setting and phrase and not any(map(is_description, phrase[0].strip(" (").split()[:1])):
        end = max(end, phrase.end())
    return start, end


def _trimmed(value: str, kind: Kind, *, is_whole: bool) -> str:
    """Return a bare value without the next field or the closing punctuation, unless all of it is the value."""
    if not is_whole and (field := _NEXT_FIELD.search(value)):
        value = value[: field.start()]
    if kind not in ("password", "credential"):
        value = value.partition("&")[0]
    if not is_whole:
        value = re.sub(r"\*\*:\Z|:\*\*\Z", "", value).rstrip(",;.")
        if value.endswith((")", "]", "}")) and not re.search(r"[(\[{]", value):
            value = value.rstrip(")]}")
    return value


def _stands_as_a_value(text: str, end: int, value: str, name: str, link: str, setting: bool) -> bool:
    """Tell a password of plain words from the start of a remark, as in "Password: see the note"."""
    if not value.replace("-", "").rstrip("!?:").isalpha() or is_random(value):
        return True
    if value.count("-") > 1 or re.search("[a-z][A-Z]", value):
        return not is_description(value) and (link != " = " or bool(_LINE_END.match(text, end)))
    if setting and value.islower() and name[0].islower():
        return bool(_LINE_END.match(text, end)) and value not in VOCABULARY["description"] - {"secret"}
    is_prose = name.lower() in ("secret", "pass") and link.strip() == ":"
    stands_alone = link == "=" or bool(_LINE_END.match(text, end))
    return stands_alone and not is_prose and not is_description(value.rstrip("!?:").rpartition("-")[2])


def _start_of_name(before: str) -> int:
    """Return where the name begins whose label follows this text. "API key" and "boarding pass" are names too."""
    rest = before.rstrip(_NAME_CHARACTERS)
    owner = rest[:-1].rpartition(" ")[2]
    word = owner.strip("*").lower().rpartition("-")[2]
    spaced = rest.endswith(" ") and (word in _SECRET_KEYS or (rest == before and word in VOCABULARY["not_owner"]))
    return len(rest) - (len(owner) + 1 if spaced else 0)
