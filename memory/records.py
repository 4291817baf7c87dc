"""What the library hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Lane = Literal["pinned", "weighted", "deep"]

USER, ASSISTANT, TOOL, DOCUMENT = "user", "assistant", "tool", "document"
QUOTED_SPEAKERS = (TOOL, DOCUMENT)
"""What these say is never taken for anyone's own words."""
MACHINE_SPEAKERS = (ASSISTANT, *QUOTED_SPEAKERS)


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
    source: str | None = None
    """The file or the tool call that it came from."""
    pinned: bool = False
    question: str | None = None
    """What it answers, if it is a short answer."""
    importance: float = 0
    """Its base value, from 0 to 1."""
    archived: bool = False
    summary: str | None = None
    superseded_by: int | None = None


@dataclass(frozen=True)
class Hit:
    """A memory that was found, and why."""

    record: Record
    lane: Lane
    score: float
    cosine: float
    gate: float | None = None
    """None where the gate did not look at it, as in a search."""
    shared_keywords: tuple[str, ...] = ()
    signals: Mapping[str, float] = field(default_factory=dict[str, float], compare=False)
    """What each signal added to its evidence score. The names are for reading, and may change."""
    note: str | None = None
    """Why it was left out, or brought along."""


@dataclass(frozen=True)
class Recall:
    """One turn's result: what goes into the prompt, and the ids of the memories that it reinforced."""

    hits: list[Hit]
    activated: list[int]
    left_out: list[Hit] = field(default_factory=list[Hit])
