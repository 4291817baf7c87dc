"""Token counts. One encoding serves all models, so that running totals stay comparable."""

from functools import cache
from typing import TYPE_CHECKING

from ..models import offline

if TYPE_CHECKING:
    import tiktoken

# The role and the markers that a chat template puts around each message.
MESSAGE_OVERHEAD = 4

# tiktoken is quadratic in the length of an unbroken run of text, and panics on a very long one.
_SLICE = 4_000
_COUNTS_KEPT = 200_000

_counts: dict[tuple[int, int], int] = {}


@cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    offline.keep_offline()
    return tiktoken.get_encoding("o200k_base")


def count_tokens(text: str) -> int:
    """A conversation is counted again on every turn, so counts are kept: by hash, which holds on to no text."""
    if (count := _counts.get(key := (hash(text), len(text)))) is None:
        if len(_counts) >= _COUNTS_KEPT:
            _counts.clear()
        encode = _encoding().encode_ordinary
        count = _counts[key] = sum(len(encode(text[start : start + _SLICE])) for start in range(0, len(text), _SLICE))
    return count


def exchange_tokens(message: str, answer: str) -> int:
    """What resending it would cost."""
    return 2 * MESSAGE_OVERHEAD + count_tokens(message) + count_tokens(answer)
