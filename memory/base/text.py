"""Decodes and cleans incoming text, and cuts it into passages."""

import re
import unicodedata
from collections.abc import Iterator

from .errors import InputError
from .secrets import mask

ENCODINGS = "UTF-8, UTF-16 or Windows-1252"

# Given every code page, a detector takes a short Western text for one of its many look-alikes.
_CANDIDATES = ["utf_8", "utf_16", "cp1252"]

MAX_CHARACTERS = 2_000_000
COLOUR_CODE = re.compile(r"\x1b\[[\d;:?]*[A-Za-z]")
"""A terminal's sequence for a colour, or for a move of its cursor."""

_ACCENTS = re.compile("[\u0300-\u036f]")
_SURROGATE = re.compile("[\ud800-\udfff]")

# From the best place to cut to the worst: before a heading, between paragraphs, lines, sentences, clauses, words.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"[.!?][\"')\]]?\s|[。！？]", r"[,;:]\s|[，、；]", r"\s")
]


def decoded(content: bytes) -> str | None:
    """Return the bytes as text, or None if they are not text in one of `ENCODINGS`."""
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=_CANDIDATES, threshold=0.5, preemptive_behaviour=False).best()
    return None if match is None or "\0" in (text := str(match))[:8_000] else text


def clean(text: str) -> str:
    """Return the text without NUL and lone surrogates, which SQLite, tokenizers or providers refuse."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text).replace("\0", "")


def storable(text: str) -> str:
    return mask(clean(text))


def folded(text: str) -> str:
    """Return the text without letter case, accents or differences in spacing."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.replace("’", "'").replace("ı", "i")))
    return " ".join(text.casefold().split())


def admit(text: str) -> str:
    """Clean a user's text, or refuse it at once for its size."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Send it in parts.")
    return clean(text)


def shorten(text: str, limit: int) -> str:
    """Return the text as one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def passages(text: str, most_bytes: int) -> list[str]:
    """Cut a text into passages, or with 0 leave it whole. UTF-8 bytes follow token counts better than characters."""
    pieces = _pieces(text, most_bytes) if most_bytes else [text]
    return [passage for piece in pieces if (passage := piece.strip("\n\r").rstrip())]


def _pieces(text: str, most_bytes: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        window = text[start : start + most_bytes].encode()[:most_bytes].decode(errors="ignore") or text[start]
        length = len(window) if start + len(window) == len(text) else _best_cut(window)
        yield window[:length]
        start += length


def _best_cut(window: str) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(window, len(window) // 3)]:
            return ends[-1]
    return len(window)
