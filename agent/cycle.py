"""One message's way through memory: `prepare` before the model's steps, and `commit` after them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..memory import Memory, Recall
from ..memory.intake import Said
from ..memory.store.transcript import Status
from ..memory.text import admit
from ..memory.tokens import count_tokens
from ..tools import ToolError
from .context import Context, Observation, Step
from .events import ToolReturned
from .journal import Journal
from .messages import MESSAGE_OVERHEAD, Message
from .models.gateway import Model
from .settings import Settings
from .thinking import too_long
from .window import Document, user_text


@dataclass(frozen=True)
class Request:
    text: str
    documents: Sequence[Document] = ()
    is_new: bool = True
    """Only a new message advances the clock. A retry does not."""


class Cycle:
    def __init__(self, request: Request, session: str, kind: str, journal: Journal, memory: Memory) -> None:
        """Saves the message at once, so that no later fault can lose it."""
        self._request = request
        self._session = session
        self._journal = journal
        self._memory = memory
        self._message = admit(user_text(request.text, request.documents))
        files = [(document.text, document.source) for document in request.documents]
        self._exchange, self._turn = journal.transcript.begin(session, kind, request.text, files)

    def prepare(self, settings: Settings, model: Model, tools: list[dict[str, Any]]) -> tuple[Context, Recall]:
        journal = self._journal
        context = Context(
            settings, model, self._message, tools, journal.recent(self._session), journal.history_tokens(self._session)
        )
        if model.window and context.message_tokens > model.window:
            raise too_long(model.name, f"{context.message_tokens:,} tokens, and it takes {model.window:,}")
        journal.remember_closed()
        recall = self._memory.recall(
            self._request.text,
            learn=self._request.is_new and journal.saves,
            recent=[message.content for message in context.recent()],
        )
        context.hits = recall.hits
        return context, recall

    def note(self, text: str) -> list[int]:
        """Store what the model asked to remember. It goes when this exchange is taken back."""
        if not self._journal.saves:
            raise ToolError("nothing is saved in this session")
        return self._journal.note(Said(text, "assistant", turn=self._turn))

    def begin_step(self, reply: Message) -> Step:
        if reply.content:
            self._journal.transcript.append(self._exchange, "assistant", reply.content)
        return Step(reply)

    def observe(self, step: Step, result: ToolReturned) -> None:
        call = result.call
        turn = self._journal.transcript.append(self._exchange, "tool", result.text, f"{call.name} {call.arguments}")
        step.observations.append(Observation(call, result.text, turn))

    def commit(self, status: Status, answer: str, *, to_remember: bool = True) -> None:
        """Close the exchange in the transcript. `Journal.remember_closed` then writes its memories."""
        resent = 2 * MESSAGE_OVERHEAD + count_tokens(self._message) + count_tokens(answer) if status != "failed" else 0
        self._journal.transcript.close(self._exchange, status, answer, resent, to_remember=to_remember)
