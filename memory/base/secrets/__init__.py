"""Masks secrets in text before it is stored. Hashes and UUIDs look random too, so no rule goes by entropy alone."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

from .forms import known_forms
from .labels import in_columns, is_secret, kind_of, labelled
from .sentences import said
from .values import Span, is_mixed, is_run_together

MASK = "[secret masked]"
MASKED = f"What looks like a secret is stored as {MASK}."

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
# A string that is never closed is consumed too, so that it is not scanned again from each quote inside it.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_STRINGS = re.compile(_STRING)
_JSON_FIELDS = re.compile(rf"({_STRING})(?:(\s*+:\s*+)({_STRING}|\d++(?![.eE])))?")
_JSON_PAIR = re.compile(rf'("(?:name|key)"\s*+:\s*+"([\w.-]++)"\s*+,\s*+"value"\s*+:\s*+)({_STRING})')
_MAX_NESTING = 4
_MAX_PASSES = 4


def mask(text: str) -> str:
    return _masked(text, _MAX_NESTING)


def has_secret(text: str) -> bool:
    return mask(text) != text


def secrets_in(text: str) -> set[str]:
    """Return the secrets that would be known again without their labels. A plain word would not."""
    values = (text[start:end] for start, end in _spans(text))
    return {value for value in values if is_mixed(value) or is_run_together(value)}


def without_echoes(text: str, secrets: Iterable[str]) -> str:
    """Return the text with each of these secrets masked, or as it is if it has none."""
    if echoed := [secret for secret in secrets if secret in text]:
        text = mask(text)  # first, since an echo may be a part of a longer secret
        for secret in sorted(echoed, key=lambda each: (-len(each), each)):
            text = text.replace(secret, MASK)
    return text


def mask_field(name: str, value: str) -> str:
    """Mask a value that is stored apart from its name."""
    kind = kind_of(name)
    return MASK if kind and MASK not in value and "\n" not in value and is_secret(kind, value) else mask(value)


def _masked(text: str, nesting: int) -> str:
    """Mask a text. JSON is masked string by string, so that it stays JSON."""
    if not nesting:
        return _masked_plain(text)
    if _is_json(text):
        text = _JSON_PAIR.sub(lambda pair: pair[1] + _masked_value(pair[2], pair[3]), text)
        return _JSON_FIELDS.sub(lambda field: _masked_field(field, nesting), text)
    for _ in range(_MAX_PASSES):  # a mask can change how its neighbours read
        before = text
        if "\\" in text:
            text = _STRINGS.sub(lambda each: _masked_string(each[0], nesting) if "\\" in each[0] else each[0], text)
        if (text := _masked_plain(text)) == before:
            break
    return text


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _masked_field(field: re.Match[str], nesting: int) -> str:
    name, colon, value = field.groups("")
    value = _masked_value(name, value)
    return _masked_string(name, nesting) + colon + (_masked_string(value, nesting) if value[:1] == '"' else value)


def _masked_value(name: str, value: str) -> str:
    secret = value and MASK not in value and (kind := kind_of(_field_name(name))) and is_secret(kind, value.strip('"'))
    return f'"{MASK}"' if secret else value


def _field_name(literal: str) -> str:
    """Return a field's name with its escapes read, since JSON may spell contraseña with one."""
    with suppress(ValueError):
        return json.loads(literal) if literal.startswith('"') else literal
    return literal


def _masked_string(literal: str, nesting: int) -> str:
    try:
        text = json.loads(literal)
    except ValueError:
        return literal
    if (masked := _masked(text, nesting - 1)) == text:
        return literal
    return json.dumps(masked, ensure_ascii=literal.isascii()).encode(errors="backslashreplace").decode()


def _masked_plain(text: str) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(_spans_behind_colours(text) if "\x1b" in text else _spans(text)):
        if start >= done:
            pieces += text[done:start], MASK
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _spans_behind_colours(text: str) -> list[Span]:
    parts = _COLOUR.split(text)
    places = list(accumulate(map(len, parts)))
    shifts = [0, *accumulate(map(len, _COLOUR.findall(text)))]
    return [
        (start + shifts[bisect_right(places, start)], end + shifts[bisect_left(places, end)])
        for start, end in _spans("".join(parts))
    ]


def _spans(text: str) -> list[Span]:
    """Return where the secrets stand. A value that touches a mask is left out: it was judged when it was stored."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    reach = len(MASK) - 1
    found = (*known_forms(text, lowered), *labelled(text, lowered), *in_columns(text, lowered), *said(text, lowered))
    return [
        (start, end)
        for start, end in found
        if text.startswith("-----BEGIN", start) or MASK not in text[max(0, start - reach) : end + reach]
    ]
