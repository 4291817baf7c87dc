"""Token counts. One encoding serves all models, so that running totals stay comparable."""

import math
from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING

from . import offline

if TYPE_CHECKING:
    import tiktoken

# The role and the markers that a chat template puts around each message.
MESSAGE_OVERHEAD = 4

# tiktoken is quadratic in the length of an unbroken run of text, and panics on a very long one.
_SLICE = 4_000
_COUNTS_KEPT = 200_000

_BYTES_IN_A_TOKEN = 3.5

_counts: dict[tuple[int, int], int] = {}
_estimating = ContextVar("estimating", default=False)


@contextmanager
def estimating_tokens() -> Generator[None]:
    """Estimate counts from length, in a short process that books nothing: the encoding takes half a second to load."""
    token = _estimating.set(True)
    try:
        yield
    finally:
        _estimating.reset(token)


@cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    offline.keep_offline()
    return tiktoken.get_encoding("o200k_base")


def count_tokens(text: str) -> int:
    """Count a text's tokens. Counts are cached, since each turn recounts, and by hash, so that no text is held."""
    if _estimating.get():
        return math.ceil(len(text.encode(errors="replace")) / _BYTES_IN_A_TOKEN)
    if (count := _counts.get(key := (hash(text), len(text)))) is None:
        if len(_counts) >= _COUNTS_KEPT:
            _counts.clear()
        encode = _encoding().encode_ordinary
        count = _counts[key] = sum(len(encode(text[start : start + _SLICE])) for start in range(0, len(text), _SLICE))
    return count


def exchange_tokens(message: str, answer: str) -> int:
    """Return the tokens that resending a message and its answer would take."""
    return 2 * MESSAGE_OVERHEAD + count_tokens(message) + count_tokens(answer)
