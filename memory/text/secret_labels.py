"""Secrets known by the name that they are given. The name says how much the value must look like one."""

import re
import string
from collections.abc import Iterator
from typing import Literal

Span = tuple[int, int]
# A password can be anything that is not code. A key must look random. A handle must also be no hash or UUID.
Kind = Literal["password", "key", "handle"]

# Every repeat is bounded or consumed, which keeps the time linear.
_LABEL = re.compile(r"(?:pass|pw|psk|secret|token|key|auth|credential|salt)[a-z0-9_-]{0,30}+")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LINK = re.compile(
    r"""(?P<typed>:[ ]?[&\w][\w\[\]|.' ]{0,30}?[ ]=[ ]|[ ]string[ ]=[ ])
    |(?P<paired>["']?[ ]value=|["']?\r?\n[ ]{0,40}value:[ ]|",[ ]?"value":[ ]?
        |["'],[ ]?(?=["'])|\((?=["']))
    |(?P<block>:[ ][|>]-?\r?\n[ ]{1,40})
    |(?P<assigned>(?:\\?["']\]?|\*\*|`|\[\d{0,4}\])?[ \t]{0,40}
        (?::=|=>|<-|\|\||\?\?|\?=|=(?!=)|:(?!:))(?:\*\*(?=[ ]))?[ \t]{0,40})
    |(?P<element>>(?=[^<>\n]{1,200}</))
    |(?P<said>[ ]is:?[ ]|[ ]{1,40}\|[ ]|[ \t]{1,40})""",
    re.VERBOSE,
)
# A quote with space or punctuation behind it closes a string, as in `"Password: " + name`.
_QUOTED = re.compile(
    r"""[brf@]?(\\?["']|"{3}|`)(?![\s,:;)\]}"]|\+\w+\+|\.\w+\()((?:(?!\1)(?:\\.|[^\\\n])){1,4096}+)\1"""
)
_BARE = re.compile(r"""(?:[^\s"'`\\<]|\\(?![nrtu"'\\])\S|(?<=\w)'(?=\w)|<(?!/))++""")
_JUDGED = 120  # characters of a bare value; the rest is read only once it is known to be a secret
_NEXT_FIELD = re.compile(r"[&;,][A-Za-z_][A-Za-z_ ]{0,30}=")
_PHRASE = re.compile(r"(?: [^\s#\"'`\\=:|]{1,40}){1,12}(?=[ \t]{0,40}(?:\r?\n|\Z| #))")
_LINE_END = re.compile(r"[ \t]{0,40}(?:\r?\n|\Z|#)")
_LINE_START = re.compile(r"(?:\A|\n)[ \t]*(?:- )?\Z")
_DIGEST = re.compile(r"[0-9a-fA-F-]+")
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$(?:[A-Z_][A-Z_\d]*|[a-z_]+|env:\w+)\Z|%s(?:\W|\Z)|(?:PASSWORD|password|PASS)\Z"
    r"|%\(|%\w+%\Z|<[\w |-]+(?:>|\Z)|[#{]?\{[\w .\[\]()]*(?:\}|\Z)"
    r"|\[[\w ]*\]?\Z|![a-zA-Z]+\Z|[*&][a-z_-]+\Z|(?i:[*x.•…_-]+\Z|your[ _-]|[a-z_-]+[_-]here\Z)"
)
_LOCATION = re.compile(r"[a-z][a-z+]{1,12}://|(?:~|\.\.?)/|/[a-z]{3,}/|[A-Z]:\\|arn:|[\w/-]+\.(?:pem|key|json|txt)\Z")
_EXPRESSION = re.compile(r"[&*!$@:(\[{]*([A-Za-z_]\w*)((?:\??\.|::|->)[A-Za-z_]\w*)*([(\[<].*)?[?!,;:)\]}]*")
_PROSE = re.compile(r"(?i:pass(?:word|phrase)|secret|token|\bkey\b)")

_SUFFIXES = {"base", "data", "value", "prod", "production", "dev", "test", "staging", "old", "new", "hex", "b", "v"}
_SECRET_KEYS = {"api", "access", "secret", "private", "account", "master", "signing", "encryption", "license", "auth"}
_PLAIN_KEYS = {"public", "pub", "primary", "foreign", "sort", "partition", "cache", "idempotency", "page", "object"}
_OTHER_PASSES = {"first", "second", "next", "last", "forward", "backward", "render", "must", "should"}
_NO_VALUES = {
    *("true", "false", "null", "none", "undefined", "string", "bytes", "text", "boolean", "number", "unknown"),
    *("required", "optional", "hidden", "redacted", "masked", "enabled", "disabled", "empty", "unset", "default"),
}


def labelled(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for label in _LABEL.finditer(lowered):
        if label.start() < done or not (link := _LINK.match(text, label.end())):
            continue
        before = text[max(0, label.start() - 80) : label.end()]
        name = _last_name(before)
        if (kind := kind_of(name)) and (span := _value(text, link, kind, name, before.removesuffix(name))):
            done = span[1]
            yield span


def kind_of(name: str) -> Kind | None:
    words = [word.lower() for word in _WORDS.findall(name)]
    while words and (words[-1] in _SUFFIXES or words[-1].isdigit()):
        words.pop()
    owner, last = ["", "", *words][-2:]
    if last.endswith(("password", "passwd", "passphrase")) or last in ("pwd", "psk", "secret"):
        return "password"
    if last in ("pass", "pw"):  # also a step of a compiler, and what a test does
        return "key" if owner in _OTHER_PASSES or name == "PASS" else "password"
    if last in ("key", "token"):
        if owner in _PLAIN_KEYS:
            return None
        if (owner, last) == ("secret", "key"):
            return "password"
        return "key" if owner in _SECRET_KEYS or (owner and (name.isupper() or last == "token")) else "handle"
    return (
        "key"
        if last.endswith(("apikey", "token", "secret", "requirepass", "storepass"))
        or last in ("auth", "credential", "salt")
        else None
    )


def is_secret(kind: Kind, value: str) -> bool:
    """For a value that is known to be text and not code."""
    if len(value) < 4 or is_placeholder(value) or _LOCATION.match(value) or value.lower() in _NO_VALUES:
        return False
    if kind == "password":  # unless it is the wording of a form, or the name of a variable
        return not _PROSE.search(value) or (" " not in value and bool(re.search(r"\d\d|\d\D", value)))
    if not re.search("[A-Za-z]", value):
        return False
    if kind == "handle" and _DIGEST.fullmatch(value) and (len(value) in (40, 64) or "-" in value):
        return False
    return len(value) >= (16 if kind == "handle" else 12) and " " not in value and _is_random(value)


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.match(value))


def _value(text: str, link: re.Match[str], kind: Kind, name: str, before: str) -> Span | None:
    how, start = link.lastgroup, link.end()
    if how == "paired" and link[0] == "(" and not name.rpartition(".")[2].lower().startswith(("set", "with")):
        return None
    in_a_list = how == "paired" and link[0].rstrip().endswith(",")
    if in_a_list and not before.endswith(("('", '("')):
        return None
    if quoted := _QUOTED.match(text, start):
        # Sentences quote words too, and a call's second argument is as often a message.
        unsure = in_a_list or (how == "said" and "is" not in link[0] and not name.isupper())
        return quoted.span(2) if is_secret(kind, quoted[2]) and (not unsure or _is_mixed(quoted[2])) else None
    if link[0].strip() in ("||", "??"):  # a fallback is code unless it is quoted
        return None
    if not (bare := _BARE.match(text, start, start + _JUDGED)):
        return None
    value = bare[0]
    variable = name.isupper() and link[0] == "=" and not before.endswith(("(", ", "))
    if (field := _NEXT_FIELD.search(value)) and (not variable or before.endswith(("?", "&", ";"))):
        value = value[: field.start()]
    if kind != "password":
        value = value.partition("&")[0]
    if not variable:
        value = value.rstrip(",;.")
        if value.endswith((")", "]", "}")) and not re.search(r"[(\[{]", value):
            value = value.rstrip(")]}")
    end = start + len(value)
    setting = how == "block" or (link[0].rstrip() == ":" and bool(_LINE_START.search(before)))
    if kind == "password" and setting and "phrase" in name.lower() and (phrase := _PHRASE.match(text, end)):
        return (start, phrase.end()) if is_secret(kind, text[start : phrase.end()]) else None
    if not is_secret(kind, value):
        return None
    if how == "said" and not (_is_mixed(value) and len(value) >= 6):
        return None
    # A single word is a value where code would not stand: alone in a YAML line, an element, an option or a variable.
    word = value.isalpha() and value.islower() and setting and _LINE_END.match(text, end)
    option = link[0] == "=" and name.startswith("--")
    literal = kind == "password" and (word or variable or option or how == "element")
    if not literal and _is_code(value):
        return None
    if bare.end() >= start + _JUDGED - 1 and end >= bare.end() - 1 and (whole := _BARE.match(text, start)):
        end = whole.end()
    if kind == "password" and setting and (phrase := _PHRASE.match(text, end)):
        end = phrase.end()
    return start, end


def _last_name(text: str) -> str:
    rest = text.rstrip(_NAME_CHARACTERS)
    owner = rest[:-1].rpartition(" ")[2]
    spaced = rest.endswith(" ") and owner.strip("*").lower() in _SECRET_KEYS  # "API key"
    return text[len(rest) - (len(owner) + 1 if spaced else 0) :]


def _is_code(value: str) -> bool:
    if not (expression := _EXPRESSION.fullmatch(value)):
        return not any(map(str.isalnum, value)) or (value.replace("-", "").isalpha() and not _is_random(value))
    if _is_random(value) and any(len(part) >= 8 and _is_random(part) for part in re.split(r"[\W_]+", value)):
        return False
    return bool(expression[2] or expression[3]) or "_" in value or not any(map(str.isdigit, value))


def _is_mixed(value: str) -> bool:
    return _is_random(value) or (any(map(str.isdigit, value)) and bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]{3}", value)))


def _is_random(value: str) -> bool:
    """Names are made of words, and random text falls into scraps, or never breaks at all."""
    words: list[str] = _WORDS.findall(value)
    if len(value) < 8 or not words:
        return False
    if len(value) >= 16 and _DIGEST.fullmatch(value):
        return True
    in_words = sum(len(word) for word in words if 3 <= len(word) < 20 and re.search("[aeiouyAEIOUY]", word))
    return in_words < 0.5 * sum(map(len, words)) or (len(words) >= 5 and len(value) < 2.7 * len(words))
