"""The door that all text comes through."""

import re
import unicodedata

from ..errors import InputError
from .masking import mask

MAX_CHARACTERS = 2_000_000

_ACCENTS = re.compile("[\u0300-\u036f]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def clean(text: str) -> str:
    """Text that SQLite, tokenizers and providers all accept: no NUL and no lone surrogate."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text).replace("\0", "")


def storable(text: str) -> str:
    return mask(clean(text))


def folded(text: str) -> str:
    """Without letter case, accents or differences in spacing."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("’", "'").replace("ı", "i")))
    return " ".join(text.casefold().split())


def admit(text: str) -> str:
    """Clean a user's text, or refuse it at once for its size."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Send it in parts.")
    return clean(text)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
