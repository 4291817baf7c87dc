"""What the loop reports as it runs. The terminal, JSON output and scripts all consume these."""

from dataclasses import dataclass
from typing import Literal

from ..memory import Hit, Recall
from ..memory.base.media import Media
from ..memory.base.usage import Usage
from ..tools.approval import Proposal
from ..tools.live_output import CommandExited, CommandPrinted
from .models.messages import ToolCall


@dataclass(frozen=True)
class Result:
    """A cycle's outcome. After a failure, `answer` is None and the rest says how far it got."""

    answer: str | None = None
    memories: tuple[Hit, ...] = ()
    usage: Usage = Usage()  # noqa: RUF009 (frozen)
    left_out: tuple[Hit, ...] = ()
    """The best memories that were not used, each with the reason as its note."""
    refusals: tuple[Proposal, ...] = ()

    def __str__(self) -> str:
        return self.answer or ""


@dataclass(frozen=True)
class Recalled:
    recall: Recall


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class ToolCalled:
    call: ToolCall


@dataclass(frozen=True)
class ToolReturned:
    call: ToolCall
    text: str
    failed: bool
    media: tuple[Media, ...] = ()


@dataclass(frozen=True)
class Progress:
    """A subtask was begun or finished."""

    subtask: str
    status: Literal["open", "done", "failed"]


@dataclass(frozen=True)
class Spent:
    usage: Usage


@dataclass(frozen=True)
class Notice:
    """Something that the user should know and that is no part of the answer."""

    text: str


@dataclass(frozen=True)
class Done:
    result: Result


Event = Recalled | Text | ToolCalled | CommandPrinted | CommandExited | ToolReturned | Progress | Spent | Notice | Done
