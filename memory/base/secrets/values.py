"""What a value looks like: a password, a random key, code, a placeholder or ordinary words."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby
from pathlib import Path

Span = tuple[int, int]


def _listed(name: str) -> list[str]:
    return re.findall(r"(?m)^(?!#).+", (Path(__file__).parent / name).read_text(encoding="utf-8"))


def _vocabulary() -> dict[str, frozenset[str]]:
    _, *parts = re.split(r"\[(\w+)\]", " ".join(_listed("words.txt")))
    return {name: frozenset(words.split()) for name, words in zip(parts[::2], parts[1::2], strict=True)}


def lazily(pattern: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """Return a function that compiles the pattern at first use, so that no command waits for it at start-up."""
    return cache(lambda: re.compile(pattern, flags))


def any_of(words: Iterable[str]) -> str:
    """Return a pattern for the longest of these words. An underscore stands for any way of joining a phrase.

    Words that begin alike share a branch, which makes a search several times as fast.
    """
    branches: list[str] = []
    for first, group in groupby(sorted(words, reverse=True), key=lambda word: word[:1]):
        rests = [word[1:] for word in group]
        rest = any_of(rests) if any(rests) else ""
        branches.append(("[ _-]?" if first == "_" else re.escape(first)) + rest)
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


def _misspelt(word: str) -> set[str]:
    """Return the word with one letter left out, doubled or swapped with the next, but not the first or the last."""
    slips = (
        (word[:at] + word[at + 1 :], word[: at + 1] + word[at:], word[:at] + word[at + 1] + word[at] + word[at + 2 :])
        for at in range(1, len(word) - 1)
    )
    return {each for three in slips for each in three} - {word}


VOCABULARY = _vocabulary()
# Not from words.py, whose imports every command would wait for.
FUNCTION_WORDS = frozenset(" ".join(_listed("../stopwords.txt")).split())
UNSPACED = "\u0e00-\u0e7f\u3001-\u9fff\uac00-\ud7af\uff01-\uff65"
"""The scripts that are written without spaces, or that join a particle to a word."""
PASSWORD_LABELS = VOCABULARY["password"] | _misspelt("password")
"""The words for a password, but for the usual English ones."""
FOREIGN_PASSWORD = lazily(any_of(PASSWORD_LABELS))

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGEST = re.compile(r"[0-9a-fA-F-]+")
_PLACEHOLDER = lazily(
    r"\$[{(]|\$(?:[A-Z_][A-Z_\d]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|env:\w+|\d)\Z|%s(?:\W|\Z)|(?:PASSWORD|password|PASS|pass|pwd)\Z"
    r"|%\(|%\w+%\Z|<[\w |'’-]+(?:>|\Z)|<%|[#{]?\{[\w .\[\]()-]*(?:![rs])?(?:\}|\Z)|\{\{|__\w+__\Z|@\w+@\Z|ENC[(\[]"
    r"|\[[\w ]*\]?\Z|\([a-z ]+\)?\Z|!(?:[a-z]+|[A-Z][a-z]+(?:[A-Z][a-z]+)?)\Z|[*&][a-z_-]+\Z"
    r"|[\w-]{0,12}(?:\.{3}|…|\*{3,}|[xX]{6,})\w{0,4}\Z"
    r"|(?i:[*x.•●…_#-]+\Z|(?:[a-z]+[_-])?your[ _-]|your(?:pass|secret|token|api|key)|[a-z _-]+[ _-]here\Z"
    r"|(?:change|replace|fill|set)[ _-]?(?:me|this|in|with)(?:[ _-][a-z _-]+)?!?\Z"
    r"|(?:placeholder|example|todo|tbd|n/a)\Z)"
)
_LOCATION = lazily(
    r"[a-z][a-z+]{0,12}://|(?:~|\.\.?|\$[A-Z_]+)/|/[a-z]{3,}/|[A-Z]:\\|(?:arn|vault|env|file|ssm|ref\+\w+):|projects/|secrets?/"
    r"|[\w./-]+\.(?:pem|key|json|txt|ya?ml|toml|env|conf|ini|md|kdbx|gpg|py|[jt]sx?|go|rs|rb|java|php|sh|html)(?::\d+)*\Z"
)
_EXPRESSION = re.compile(r"[&*!$@:(\[{]*([A-Za-z_]\w*)((?:\??\.|::|->)[A-Za-z_]\w*)*([(\[<].*)?[?!,;:)\]}]*")
# Letters and digits that are mixed for another reason.
_TECHNICAL = lazily(
    r"""(?:(?i:(?:(?:sha|md|aes|rsa|ed|pbkdf|argon|blake|base|utf|oauth|wpa|tls|ssl|iso|rfc|nist|fips|cve|x|hs|rs|ipv|u?int
        |float|python|windows|ubuntu|postgres(?:ql)?|mysql|node|java|php|ios|iphone|android|office|microsoft)-?v?\d[\d.]*[a-z]{0,2}
        |hmac|gcm|cbc|psk|personal|enterprise)[-_/]?)+
    |(?i:1password|[a-z]{1,6}[-@]?v?\d+(?:\.[\dx]+)+[\w-]*)             # a version
    |\d[\d.,:/+-]*-?(?:[a-z]{1,3}|(?:char|digit|bit|byte|day|hour|min|word|letter|factor)[a-z]*)  # an amount
    |\d{4}-\d\d-\d\d\S*|[A-Z]{2,10}-\d+|\#\d+                           # a date or a ticket
    |[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}|[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}(?:[:/]\S*)?  # an address
    |--?[a-z][\w-]*(?:=.*)?|[a-z_.-]+(?:/[\w.-]+)+/?|\^.*\$)\Z""",
    re.VERBOSE,
)
_LABEL_WORDS = frozenset(
    {"password", "passwords", "passwd", "passphrase", "pass", "pwd", "pw", "secret", "token", "key"}
)
_NAME_WORDS = _LABEL_WORDS | VOCABULARY["code"] | VOCABULARY["about"] | VOCABULARY["not_owner"]
_SENTENCE_WORDS = FUNCTION_WORDS | VOCABULARY["description"] | VOCABULARY["link"] | VOCABULARY["place"]
_NOUN_END = re.compile(r"(?:ion|ment|ity|ness|[ae]nc[ey]|[eo]r|ure|[ae]te|i[sz]e|ism|ship|ie|cia|[ai][dt][ao]|dad)s?\Z")
# The endings of adjectives and participles in the Romance, Germanic and Slavic languages.
_FOREIGN_DESCRIPTION = re.compile(
    r".*(?:[aiu][dt][ao]|vel|bile|ri[ao]|iv[ao]|[ae]nte?|ique|ig|lich|lijk|bar|isch|[aeno]ne|[^aeiou][td])"
    r"|(?:ge|ver|un).*(?:t|d|en)"
)
_BOASTS = frozenset({"my", "super", "top", "very", "ultra", "strong", "secure"})
_DESCRIBING_END = re.compile(r"..(?:[^e]ed|ing|[ai]ble|ive|ous|ful|less|ly|[ao]ry|[ei]nt|ic|al)\Z")


def words_of(name: str) -> list[str]:
    """Return the lower-case words and numbers of a name, however they are joined."""
    return [word.lower() for word in _WORDS.findall(name)]


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER().match(value))


def stands_in(value: str) -> bool:
    """Tell whether the value only stands for a secret: a placeholder, the place where it is kept, or its name."""
    return is_placeholder(value) or bool(_LOCATION().match(value)) or _names_a_secret(value)


def is_code(value: str, *, among_code: bool) -> bool:
    """Tell whether a value without quotes is an expression. `among_code` says that its surroundings are."""
    if not (expression := _EXPRESSION.fullmatch(value)):
        return not any(map(str.isalnum, value))
    if is_random(value) and any(len(part) >= 8 and is_random(part) for part in re.split(r"[\W_]+", value)):
        return False
    words, digits = words_of(value), sum(map(str.isdigit, value))
    if expression[3]:
        return True
    if expression[2] and (value[0].islower() or not digits):
        return among_code or "_" in value or not (is_joined_words(value) and _NAME_WORDS.isdisjoint(words))
    if digits > 1 or (digits and "_" not in value):
        return False
    if len(words) > 3 and is_random(value):
        return False
    if value[0].islower() and not _LABEL_WORDS.isdisjoint(words) and _BOASTS.isdisjoint(words) and value != "secret":
        return True
    return among_code or value.isupper() or not VOCABULARY["code"].isdisjoint(words)


def is_random(value: str) -> bool:
    """Tell whether a value looks random. Names are made of words, and random text falls into scraps or never breaks."""
    words: list[str] = _WORDS.findall(value)
    if len(value) < 8 or not words:
        return False
    if len(value) >= 16 and _DIGEST.fullmatch(value):
        return True
    in_words = sum(len(word) for word in words if 3 <= len(word) < 20 and re.search("[aeiouyAEIOUY]", word))
    return in_words < 0.5 * sum(map(len, words)) or (len(words) >= 5 and len(value) < 2.7 * len(words))


def is_hash_or_uuid(value: str) -> bool:
    return bool(_DIGEST.fullmatch(value)) and (len(value) in (40, 64) or "-" in value)


def is_mixed(value: str) -> bool:
    """Tell whether letters are mixed with digits or signs as in a password, and not as in a version or an address."""
    if len(value) < 6 or not any(map(str.isalpha, value)) or _TECHNICAL().match(value):
        return False
    return any(map(str.isdigit, value)) or has_sign(value) or (value.isalpha() and _is_scrambled(value))


def is_striking(value: str) -> bool:
    """Tell whether a word looks like a password even where little says that it is one."""
    if len(value) < 7 or " " in value or not is_mixed(value) or is_hash_or_uuid(value):
        return False
    if has_sign(value) or re.fullmatch(r"[^\W\d]{5,}(?:\d{2,}|[-.]\d{4})", value):
        return True
    return value not in (value.lower(), value.upper()) and (is_random(value) or bool(re.search(r"\d\d|\d\D", value)))


def has_sign(value: str) -> bool:
    """Tell whether it has a sign that words and names lack. A closing ! or ? may belong to the sentence."""
    return bool(re.search(r"[!@#$%^&*+?~€£§]", value.strip("*").rstrip("!?"))) or bool(re.search(r"\d!", value))


def is_joined_words(value: str) -> bool:
    """Tell whether it is several words written as one, like BlueFalcon or blue-falcon-sings."""
    parts = re.split(r"[_.+-]|(?<=[a-z])(?=[A-Z])", value.rstrip("!"))
    if len(parts) < 2 or not all(map(str.isalpha, parts)) or value.isupper() or is_description(value):
        return False
    if not VOCABULARY["code"].isdisjoint(map(str.lower, parts)):
        return False
    if len(parts) == 2 and "-" in value:  # as in "auto-generated"
        return not any(map(is_description, parts))
    return "." not in value or (len(parts) > 2 and min(map(len, parts)) > 3)


def is_run_together(word: str) -> bool:
    """Tell whether a long word is probably several, like bluefalconsings: it ends as no long English word does."""
    is_long = len(word) >= 11 and word.isascii() and word.isalpha() and word.islower()
    return is_long and not (is_description(word) or word in _NAME_WORDS or _NOUN_END.search(word))


def is_description(word: str) -> bool:
    """Tell whether a word says something of a password, as "expired" does, or is a mere part of a sentence."""
    if word.lower() in _SENTENCE_WORDS:
        return True
    return word.isalpha() and word[1:].islower() and len(word) < 16 and bool(_DESCRIBING_END.search(word))


def is_foreign_description(word: str) -> bool:
    return bool(_FOREIGN_DESCRIPTION.fullmatch(word))


def is_passphrase(words: list[str]) -> bool:
    """Tell whether these are unrelated words. A sentence has small words between them, or speaks of passwords."""
    if len(words) < 3 or not all(word.isalnum() and (len(word) > 2 or word.isdigit()) for word in words):
        return False
    lowered = {word.lower() for word in words}
    if any(lowered & each for each in (FUNCTION_WORDS, _LABEL_WORDS, VOCABULARY["place"], VOCABULARY["about"])):
        return False
    opens_a_remark = words[0].isdigit() or words[0].endswith(("ed", "ly", "ing"))
    return not opens_a_remark and sum(map(is_description, words)) <= (len(words) > 3)


def is_a_saying(words: list[str]) -> bool:
    """Tell whether these could be a sentence that serves as a passphrase, and says nothing about one."""
    telling = [word.lower() for word in words if word.lower() not in FUNCTION_WORDS]
    if len(telling) < 3 or not all(map(str.isalnum, words)) or words[0].lower() in VOCABULARY["place"] | {"a", "not"}:
        return False
    return not is_description(telling[0]) and not any(
        word in _NAME_WORDS or word in _SENTENCE_WORDS for word in telling
    )


def _is_scrambled(letters: str) -> bool:
    return is_random(letters) and (len(letters) >= 12 or len(re.findall("[a-z][A-Z]|[A-Z]{2}[a-z]", letters)) > 1)


def _names_a_secret(value: str) -> bool:
    """Tell whether it is the wording of a form or the name of a variable. SuperSecret1 is neither."""
    lowered = value.lower()
    if lowered == "secret" or (" " not in value and (has_sign(value) or re.search(r"\d\d|\d\D", value))):
        return False
    words = words_of(value)
    if FOREIGN_PASSWORD().search(lowered):
        return " " in value or not value[-1].isdigit()
    if " " in value and value[0].isupper() and words[:1] and words[0] in VOCABULARY["request"]:
        return True
    if re.fullmatch(r"[a-z]+(?:\.[a-z]\w+)+", value) and not _NAME_WORDS.isdisjoint(words):  # a message's key
        return True
    if _LABEL_WORDS.isdisjoint(words) or (value.isalnum() and words[-1] not in _LABEL_WORDS and is_random(value)):
        return False
    if value.isupper() and "_" in value:
        return True
    if words[-1].isdigit() and (value[0].isupper() or " " in value):
        return False
    if not _BOASTS.isdisjoint(words[:2]) and (" " not in value or "secret" in words):
        return False
    if " " in value:  # among other words, "secret" and "key" are words like any other
        return words[-1] in _LABEL_WORDS or not (_LABEL_WORDS - {"secret", "key"}).isdisjoint(words)
    is_variable = value[0].islower() and words[-1] in _LABEL_WORDS and (len(words) < 3 or "/" in value or "." in value)
    return is_variable or all(word in _NAME_WORDS or word.isdigit() for word in words)
