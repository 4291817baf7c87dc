"""One event of a coding agent's session. The agent thinks between `prompt` and `reply`, and keeps its own context."""

from collections.abc import Sequence
from datetime import datetime

from ...memory import Exchange, Hit, Memory, Status
from ...memory.base.secrets import secrets_in, without_echoes
from ...memory.base.text import storable
from ..cycle.cycle import Cycle
from ..models.messages import Message
from ..prompt.builder import Parts, preamble
from ..prompt.history import past_of
from ..settings.fields import PromptSettings
from .hook_events import HookEvent
from .known import HOOKS

_KEEPS_ITS_CONTEXT = ("resume", "fork")


class _AgentsCycle(Cycle):
    def _resend_tokens(self, status: Status, answer: str) -> int:
        """As with an import, another program's conversation is no part of the history that savings are counted on."""
        return 0


class Hook:
    def __init__(self, memory: Memory, event: HookEvent) -> None:
        self._memory, self._event = memory, event
        self._resent, self._sent = memory.resent, memory.sent
        self._last = self._current()

    def run(self) -> str:
        """Handle the event, and return the context to add, if any."""
        return {"start": self._start, "prompt": self._prompt, "reply": self._reply}[self._event.moment]()

    def _start(self) -> str:
        if self._event.source == "resume" and not HOOKS[self._event.client].resumes_whole:
            self._sent.clear_view(self._event.context)
            return ""  # the next prompt brings the pins and rules, in a place where they last
        if self._event.source not in _KEEPS_ITS_CONTEXT:
            self._sent.clear_view(self._event.context)
        hits = (cycle := self._cycle(0, "")).prepare().hits
        if self._event.source != "compact":  # its own summary says where it is
            fixed = {hit.record.id for hit in hits}
            hits += [hit for hit in self._memory.catalog.left_off() if hit.record.id not in fixed]
        return self._context(cycle, hits)

    def _prompt(self) -> str:
        if not (prompt := self._event.prompt):
            return ""
        if self._last and self._last.status == "open":  # a reply that is cut off has no event
            self._cycle(self._last.id, self._last.text_of("user")).close("interrupted", "")
        self._sent.drop_forgotten(self._event.context)  # so that the reply can tell what is forgotten from now on
        exchange, is_new = self._begin(went_on=False)
        cycle = self._cycle(exchange, prompt, is_new=is_new)
        if self._last and self._last.turns[0].id in cycle.seen.turns:
            cycle.parts.history = [past_of(self._last)]  # what a follow-up refers to
        return self._context(cycle, cycle.prepare().hits)

    def _reply(self) -> str:
        event, last = self._event, self._last
        stored_reply = storable(without_echoes(event.reply, secrets_in(event.prompt)))
        if last and (last.status == "open" or event.is_continued):
            exchange, prompt = last.id, event.as_typed(last.text_of("user"))
        elif event.prompt and not (last and last.text_of("assistant") == stored_reply):
            exchange, prompt = self._begin(went_on=True)[0], event.prompt
        else:
            return ""  # it answers a command or a notice, or its message was forgotten meanwhile
        cycle = self._cycle(exchange, prompt)
        cycle.held.add_unread(cycle.seen)
        cycle.close("answered" if event.reply else "interrupted", event.reply)
        if not cycle.held.withheld:
            self._sent.drop_forgotten(event.context)  # an earlier reply that this one has replaced
        self._note_seen([], self._memory.transcript.get(exchange))
        cycle.remember()
        return ""

    def _current(self) -> Exchange | None:
        """Return the latest exchange, or an earlier one that a resent prompt has reopened."""
        latest = self._memory.transcript.last(self._event.session, self._resent.LOOKED_AT)
        return max(latest, key=lambda each: (each.status == "open", each.id), default=None)

    def _begin(self, *, went_on: bool) -> tuple[int, bool]:
        """Open the prompt's exchange, and return its id and whether it is new."""
        event = self._event
        begun = self._resent.begin(event.session, event.client, event.prompt, None, went_on=went_on)
        self._memory.profile.limit_rules(event.session, self._memory.project or event.session)
        return (begun.id, False) if isinstance(begun, Exchange) else (begun, True)

    def _cycle(self, exchange: int, prompt: str, *, is_new: bool = False) -> Cycle:
        parts = Parts(PromptSettings(), Message("user", prompt, original=self._event), datetime.now().astimezone())
        cycle = _AgentsCycle(self._memory, self._event.session, exchange, parts, prompt, is_new=is_new)
        cycle.seen = self._sent.in_view(self._event.context)
        return cycle

    def _context(self, cycle: Cycle, hits: Sequence[Hit]) -> str:
        """Word the hits that the session has not seen, without the last ones if the client would not take them all."""
        memories, turns = cycle.seen
        hits = [hit for hit in hits if hit.record.id not in memories and hit.record.turn not in turns]
        context = ""
        while hits and not context:
            cycle.use(hits)
            if not HOOKS[self._event.client].takes(context := preamble(cycle.parts)):
                hits, context = hits[:-1], ""
        self._note_seen(hits, self._current() if self._event.moment == "prompt" else None)
        return context

    def _note_seen(self, hits: Sequence[Hit], exchange: Exchange | None) -> None:
        turns = exchange.turns if exchange else ()
        self._sent.add_to_view(self._event.context, (hit.record.id for hit in hits), (turn.id for turn in turns))
