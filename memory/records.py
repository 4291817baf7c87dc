"""What the library hands back."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Lane = Literal["pinned", "weighted", "deep"]


@dataclass(frozen=True)
class Record:
    """One memory, with its weight as of now."""

    id: int
    text: str
    speaker: str
    at: datetime
    session: str | None
    ref: str | None
    keywords: tuple[str, ...]
    weight: float
    activations: int
    tier: Literal["short", "long"]
    scope: str | None = None
    turn: int | None = None
    """The turn of the transcript that it came from."""


@dataclass(frozen=True)
class Hit:
    """A memory that was found, and why."""

    record: Record
    lane: Lane
    score: float
    cosine: float
    gate: float = 0.0
    shared_keywords: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recall:
    """One turn's result: what goes into the prompt, and the ids of the memories that it reinforced."""

    hits: list[Hit]
    activated: list[int]
