"""Splits a long text, so that its end can be found and no one memory fills a prompt."""

import re
from collections.abc import Iterator

# From the best place to cut to the worst: before a heading, between paragraphs, lines, sentences, clauses, words.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"[.!?][\"')\]]?\s|[。！？]", r"[,;:]\s|[，、；]", r"\s")
]


def passages(text: str, most_bytes: int) -> list[str]:
    """The size is in UTF-8 bytes, which follow token counts across scripts as characters do not. 0 never splits."""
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
