"""Finds Claude's stale thinking blocks: it refuses one once any earlier part of the prompt has changed."""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from .messages import Wire, parts_of

# Anthropic's, then LangChain's standard form and its form for Bedrock.
THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_THINKING_FIELDS = ("thinking_blocks", "reasoning_details", "reasoning_content")
_REPLIES_KEPT = 50_000


@dataclass(frozen=True)
class Review:
    stale: list[int]
    """The indexes of the messages whose thinking blocks are stale."""
    prefix: bytes
    """A digest of the prompt without those blocks. The reply's thinking will be tied to it."""


class Bindings:
    """Remembers, as digests, which thinking followed which prompt. Thinking that it never saw counts as stale."""

    def __init__(self, known: Iterable[bytes] = ()) -> None:
        self._known: OrderedDict[bytes, None] = OrderedDict.fromkeys(known)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Bindings"], tuple[list[bytes]]]:
        with self._lock:
            return Bindings, (list(self._known),)

    def review(self, tools: object, messages: Sequence[Wire]) -> Review:
        prefix, stale = _digest(b"", tools), list[int]()
        for index, message in enumerate(messages):
            if signatures := _signatures(message):
                if self._knows(bound := _digest(prefix, signatures)):
                    prefix = bound
                else:
                    stale.append(index)
            bare = without_thinking(message)
            prefix = _digest(prefix, bare | {"content": parts_of(bare)})
        return Review(stale, prefix)

    def record(self, review: Review, reply: Wire) -> None:
        if signatures := _signatures(reply):
            with self._lock:
                self._known[_digest(review.prefix, signatures)] = None
                if len(self._known) > _REPLIES_KEPT:
                    self._known.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._known.clear()

    def _knows(self, bound: bytes) -> bool:
        with self._lock:
            if known := bound in self._known:
                self._known.move_to_end(bound)
            return known


def without_thinking(message: Wire) -> Wire:
    bare = {name: value for name, value in message.items() if name not in _THINKING_FIELDS}
    if isinstance(fields := bare.get("provider_specific_fields"), dict):  # litellm's replies have a copy here
        bare["provider_specific_fields"] = without_thinking(cast(Wire, fields))
    if isinstance(bare.get("content"), list):
        bare["content"] = [part for part in parts_of(bare) if part.get("type") not in THINKING_PARTS]
    return bare


def _signatures(message: Wire) -> list[str]:
    """Return the signatures of a message's thinking blocks. Clients join and rename their other fields."""
    parts = [part for part in parts_of(message) if part.get("type") in THINKING_PARTS]
    return sorted(set(_signatures_in([parts, *map(message.get, _THINKING_FIELDS)])))


def _signatures_in(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for each in cast(list[Any], value):
            yield from _signatures_in(each)
    elif isinstance(value, Mapping):
        for name, each in cast(Wire, value).items():
            yield from (
                [each] if name in ("signature", "data") and each and isinstance(each, str) else _signatures_in(each)
            )


def _digest(before: bytes, value: object) -> bytes:
    return hashlib.sha256(before + json.dumps(_without_marks(value), sort_keys=True, default=str).encode()).digest()


def _without_marks(value: Any) -> Any:
    """Return the value without cache marks, since moving one does not make thinking stale."""
    if isinstance(value, dict):
        return {name: _without_marks(each) for name, each in cast(Wire, value).items() if name != "cache_control"}
    return list(map(_without_marks, cast(list[Any], value))) if isinstance(value, list) else value
