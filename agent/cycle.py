"""One message's way through memory: `prepare` before the model's steps, and `commit` after them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..memory import Recall, Record
from ..memory.intake import Said
from ..memory.lifecycle.retention import HIGH
from ..memory.lifecycle.supersession import supersede
from ..memory.query import Situation
from ..memory.records import QUOTED_SPEAKERS
from ..memory.store.transcript import Status
from ..memory.text import admit
from ..prompts import phrase
from ..tools import ToolError
from ..tools.tool import Tool
from .context import Context
from .events import Event, ToolReturned
from .journal import Journal
from .messages import Message, ToolCall, exchange_tokens
from .models.gateway import Model
from .settings import Settings
from .steps import Observation, Step
from .thinking import too_long
from .window import Document, user_text


@dataclass(frozen=True)
class Request:
    text: str
    documents: Sequence[Document] = ()
    is_new: bool = True
    """Only a new message advances the clock. A retry does not."""
    is_task: bool = False


class Cycle:
    context: Context
    """There from `prepare` on."""

    def __init__(self, request: Request, session: str, journal: Journal, ids: tuple[int, int]) -> None:
        """`ids` are those of the exchange and of its first turn, which `Journal.begin` has saved."""
        self.answer: str | None = None
        self.folder = Path()
        self.task_id: int | None = None
        self._request = request
        self._session = session
        self._journal = journal
        self.message = admit(user_text(request.text, request.documents))
        self._exchange, self._turn = ids
        self._answered_already = ""
        self._saw_outside_text = bool(request.documents)

    @property
    def place(self) -> str | None:
        """In a task, where the current goal is in its tree."""
        return None

    def own_tools(self) -> list[Tool]:
        return []

    def prepare(self, settings: Settings, model: Model, tools: list[dict[str, Any]]) -> Recall:
        journal = self._journal
        exchanges = [each for each in journal.recent(self._session) if each.id != self._exchange]
        context = Context(settings, model, self.message, tools, exchanges, journal.history_tokens(self._session))
        self.context = context
        self._saw_outside_text |= any(turn.role == "document" for each in exchanges[-1:] for turn in each.turns)
        if model.window and context.message_tokens > model.window:
            raise too_long(model.name, f"{context.message_tokens:,} tokens, and it takes {model.window:,}")
        journal.remember_closed()
        return self._recall(self._request.text, learn=self._request.is_new)

    def _recall(self, query: str, *, learn: bool) -> Recall:
        in_prompt = [text for step in self.context.steps.shown for text in step.remembered]
        in_prompt += [message.content for message in self.context.recent()]
        goal = self._request.text if self._request.is_task else None
        recall = self._journal.recall(query, Situation(in_prompt, goal, self.place), learn=learn)
        self.context.hits = recall.hits
        self.saw([hit.record for hit in recall.hits])
        return recall

    def saw(self, records: Sequence[Record]) -> None:
        self._saw_outside_text |= any(record.speaker in QUOTED_SPEAKERS for record in records)

    def note(self, text: str, replaces: int | None) -> list[int]:
        """Store what the model asked to remember. It goes when this exchange is taken back."""
        core = self._journal.core
        if not self._journal.saves:
            raise ToolError("nothing is saved in this session")
        old = next(iter(core.store.memories.records([replaces])), None) if replaces else None
        if replaces and (old is None or old.pinned):
            raise ToolError(
                f"memory {replaces} is pinned, so only the user can change it"
                if old
                else f"there is no memory {replaces}"
            )
        if old and self._saw_outside_text:  # there is no telling whether a file or a page put the model up to it
            raise ToolError(
                "no memory can be replaced while a file's or a tool's text is in view. Leave out `replaces`"
            )
        ids = self._journal.note([Said(text, "assistant", turn=self._turn, importance=HIGH, place=self.place)])
        if old and ids:
            supersede(core, old.id, ids[0])
        return ids

    def begin_step(self, reply: Message) -> Step:
        if reply.content and reply.tool_calls:
            self._journal.transcript.append(self._exchange, "assistant", reply.content)
        self._answered_already = self.context.already_answered()
        self.context.steps.shown.append(step := Step(reply))
        return step

    def begin_call(self, call: ToolCall) -> int:
        """The call is on record before it runs, so that after a crash it is known to have been started."""
        return self._journal.transcript.append(self._exchange, "tool", phrase("unfinished"), str(call))

    def objection(self, call: ToolCall, has_effects: bool) -> ToolReturned | None:
        """A result that stands in for a call which must not run."""
        return None

    def observe(self, step: Step, turn: int, result: ToolReturned) -> None:
        self._journal.transcript.rewrite(turn, "tool", result.text)
        self._saw_outside_text |= result.call.name not in ("remember", "search_memory")
        step.observations.append(Observation(result.call, result.text, turn))

    def review(self) -> list[Event]:
        """After each step. It sets `answer` if that was the last."""
        reply = self.context.steps.shown[-1].reply
        if not reply.tool_calls:
            self.answer = reply.content or self._answered_already
        self.context.steps.retire()
        return []

    def commit(self, status: Status, answer: str, *, to_remember: bool = True) -> None:
        """Close the exchange in the transcript. `Journal.remember_closed` then writes its memories."""
        resent = exchange_tokens(self.message, answer) if status != "failed" else 0
        self._journal.transcript.close(self._exchange, status, answer, resent, to_remember=to_remember)

    def close(self) -> None:
        pass
