"""The data that goes into and comes out of `Memory`: memories, hits, turns and exchanges."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from .base.media import Media

Lane = Literal["pinned", "standing", "weighted", "deep"]
Status = Literal["open", "answered", "interrupted", "failed", "imported", "waiting"]
Mode = Literal["save", "no-save", "no-memory"]
Reach = Literal["chats", "project", "agents"]
"""Who may get what was said: chats alone, also the coding agents in its repository, or also every coding agent."""

USER, ASSISTANT, TOOL, DOCUMENT = "user", "assistant", "tool", "document"
QUOTED_SPEAKERS = (TOOL, DOCUMENT)
"""What these say is never taken for anyone's own words."""
MACHINE_SPEAKERS = (ASSISTANT, *QUOTED_SPEAKERS)

NARRATION, PLAN, QUESTION, ANSWER, CHANGES = "narration", "plan", "question", "answer", "changes"
"""The sources that mark turns of a coding agent's session. The last is a tool's, and says what the work touched."""

HIGH, MIDDLE = 0.9, 0.5
"""The importance of what is stored on purpose, and of a subtask's outcome."""

BLANK = "[forgotten]"
"""Stands in a turn for what was forgotten out of it."""
MEMORY_TOOLS = ("remember ", "update_profile ", "search_memory ", "read_turn ", "forget ")
"""How the source of a turn begins that holds camer's own words, or the memory's."""

RULE = "a standing rule"
PROFILE, SAFETY_FACT, OPEN_ITEM = "part of the profile", "a safety fact", "an open item"
"""How the notes of the standing lane's hits begin."""

_TELLING = 0.5
_SIGNALS_IN_WORDS = {
    "meaning": "near in meaning",
    "rank": "among the nearest",
    "words": "shared words",
    "identifier": "a rare name",
    "neighbours": "beside a turn that fits",
    "session": "in a session that fits",
    "time": "from the time asked about",
    "speaker": "the right speaker",
    "question": "only a question",
    "steering": "only steering",
    "told": "your own words, on your past",
    "own_words": "your own words, for advice",
    "own_fact": "a fact of yours, for advice",
    "breadth": "one of many answers",
    "importance": "important",
    "project": "from another project",
    "goal": "near the task's goal",
    "task": "from this task",
    "restated": "said before the reply that repeats it",
}


@dataclass(frozen=True)
class Via:
    """The way by which something came in."""

    door: str = "library"
    """Such as chat, ask, hook, mcp, proxy or import. Empty if an earlier release stored it."""
    client: str | None = None
    reach: Reach = "chats"
    is_chat: bool = field(default=False, compare=False)
    """Whether a person is known to be typing, so that their profile is sent unasked. It is not stored."""

    @property
    def columns(self) -> dict[str, str | None]:
        return {"door": self.door, "client": self.client, "reach": self.reach}


@dataclass(frozen=True)
class Occasion:
    """One time that a memory was said."""

    uid: str
    at: datetime
    session: str | None
    turn: int | None
    project: str | None
    via: Via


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
    """The memory that replaced it. Its own id, if that one has been forgotten."""
    project: str | None = None
    """The repository or folder that it was said in."""
    other_project: str | None = None
    """That project's name, if it is not the one that the user is in."""
    said: tuple[datetime, ...] = ()
    """Each time that it was said, oldest first. `at` is the latest."""
    uid: str = ""
    """Its identity in any store. `id` is its number in this one."""
    ended: tuple[tuple[str, bool], ...] = ()
    """Its sentences that the user has dropped, withdrawn or closed as entries, each with whether it is done."""

    @property
    def is_quoted(self) -> bool:
        """Whether it is a file's or a tool's text, and so no one's own words."""
        return self.speaker in QUOTED_SPEAKERS


@dataclass(frozen=True)
class Hit:
    """A memory that was found, and why."""

    record: Record
    lane: Lane
    score: float
    """The chance that it helps, from 0 to 1. With another `ranking`, what that ranks by."""
    cosine: float
    gate: float | None = None
    """None where the gate did not look at it, as in a search."""
    shared_keywords: tuple[str, ...] = ()
    signals: Mapping[str, float] = field(default_factory=dict[str, float], compare=False)
    """What each signal added to its evidence, in log-odds. The names are for reading, and may change."""
    note: str | None = None
    """Why it was left out, or brought along."""
    is_settled: bool = False
    """Whether it is in the part of the profile that stays at the start of a session's prompts."""

    @property
    def reasons(self) -> list[tuple[str, float]]:
        """The signals that spoke for it or against it, in words, the strongest first."""
        telling = sorted((pair for pair in self.signals.items() if abs(pair[1]) >= _TELLING), key=lambda pair: -pair[1])
        return [(_SIGNALS_IN_WORDS.get(name, name), value) for name, value in telling]

    @property
    def is_open_item(self) -> bool:
        return self.lane == "standing" and (self.note or "").startswith(OPEN_ITEM)

    @property
    def is_essential(self) -> bool:
        """Whether it is sent however short the prompt must be: a pin, a rule or a safety fact."""
        return self.lane == "pinned" or (self.lane == "standing" and (self.note or "").startswith((RULE, SAFETY_FACT)))

    @property
    def is_rule(self) -> bool:
        return self.lane == "standing" and (self.note or "").startswith(RULE)


class Hits(list[Hit]):
    """One page of a search."""

    next_offset: int | None = None
    """Where the next page starts. None if there is no more."""


@dataclass(frozen=True)
class Recall:
    """One turn's result: what goes into the prompt, and the ids of the memories that it reinforced."""

    hits: list[Hit]
    activated: list[int]
    left_out: list[Hit] = field(default_factory=list[Hit])


@dataclass(frozen=True)
class Turn:
    """One utterance: what a person or a model said, or what a file or a tool gave."""

    text: str
    speaker: str = USER
    at: datetime | None = None
    session: str | None = None
    ref: str | None = None
    source: str | None = None
    id: int = 0
    """Of the transcript's turn that it is, or comes from. 0 is none."""
    importance: float | None = None
    """By rule, unless it is given."""
    place: str | None = None
    project: str | None = None
    """The repository or folder that it was said in."""
    rules_in: str | None = None
    """The one project in which its rules hold. With none, its session decides."""
    relayed: bool = False
    """A model passed it on, so it gives no rule, whoever is named as its speaker."""
    via: Via | None = None
    """With none, it came by the way that the memory was opened."""
    is_answer: bool = False
    """It is known to answer the question before it."""

    @property
    def is_quoted(self) -> bool:
        """Whether it is a file's or a tool's text, and so no one's own words."""
        return self.speaker in QUOTED_SPEAKERS


@dataclass(frozen=True)
class Exchange:
    """A user's message and all that it led to. Unless it is `answered`, the assistant's turn is only a part."""

    id: int
    session: str
    status: Status
    tokens: int
    turns: tuple[Turn, ...]
    media: Mapping[int, tuple[Media, ...]] = field(default_factory=dict[int, tuple[Media, ...]], compare=False)
    """By turn."""

    def text_of(self, speaker: str) -> str:
        return next((turn.text for turn in reversed(self.turns) if turn.speaker == speaker), "")
