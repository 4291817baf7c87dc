"""A short stand-in for a long memory, made of its own sentences."""

import re
from collections.abc import Sequence

from ..base.text import shorten
from ..understand.words import words

LONG_FROM, SUMMARY_CHARACTERS = 300, 200

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


def summarise(text: str, keywords: Sequence[str]) -> str:
    """The sentences that hold most of its keywords, in their order."""
    sentences = [each for each in _SENTENCE_END.split(text) if each.strip()]
    worth = {word: 1 / rank for rank, word in enumerate(keywords, 2)}
    scores = [sum(worth.get(word, 0) for word in set(words(each))) for each in sentences]
    chosen: list[int] = []
    left = SUMMARY_CHARACTERS
    for index in sorted(range(len(sentences)), key=lambda index: -scores[index]):
        if not chosen or (scores[index] and len(sentences[index]) < left):
            chosen.append(index)
            left -= len(sentences[index]) + 1
    return shorten(" ".join(sentences[index] for index in sorted(chosen)), SUMMARY_CHARACTERS)
