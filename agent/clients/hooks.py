"""One event of a coding agent's session. The agent thinks between `prompt` and `reply`, and keeps its own context."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from ...memory import Exchange, Heard, Hit, Memory, client_text
from ...memory.base.git import Checkout
from ...memory.base.tokens import count_tokens
from ..cycle.cycle import Cycle
from ..models.messages import Message
from ..prompt.builder import Parts, preamble
from ..prompt.history import past_of
from ..settings.fields import PromptSettings
from .brief import brief_for
from .hook_events import HookEvent
from .known import HOOKS
from .session_notes import SessionNotes

_KEEPS_ITS_CONTEXT = ("resume", "fork")


def notes_on(event: HookEvent) -> SessionNotes:
    """Return the session's notes, with what this event adds to them."""
    notes = SessionNotes.of(event.session)
    # What a session held before camer met it is the user's to import, or not.
    notes.has_gap |= not notes.first_folder and event.source in _KEEPS_ITS_CONTEXT
    notes.first_folder = event.first_folder or notes.first_folder or str(event.folder.resolve())
    notes.is_at_work = event.moment == "prompt"
    if event.moment == "start" or not notes.process:
        notes.note_process()
    if event.transcript and (mark := HOOKS[event.client].summary_mark):
        notes.look_for_summary(event.transcript, mark)
    return notes


class Hook:
    def __init__(self, memory: Memory, event: HookEvent, notes: SessionNotes, checkout: Checkout) -> None:
        self._memory, self._event, self._notes, self._checkout = memory, event, notes, checkout
        self._resent, self._sent = memory.resent, memory.sent
        self._view = f"{event.session} {notes.summary or 0}"
        """Names what the session's model has before it."""
        self._last = self._current()

    def run(self) -> str:
        """Handle the event, and return the context to add, if any."""
        if context := {"start": self._start, "prompt": self._prompt, "reply": self._reply}[self._event.moment]():
            self._memory.ledger.note_supplied(count_tokens(context))
        return context

    def _start(self) -> str:
        if self._event.source == "resume" and not HOOKS[self._event.client].resumes_whole:
            self._sent.clear_view(self._view)
            return ""  # the next prompt brings the pins and rules, in a place where they last
        if self._event.source in _KEEPS_ITS_CONTEXT:
            return self._context(cycle := self._cycle(0, ""), cycle.prepare().hits)
        self._sent.clear_view(self._view)
        return self._brief(self._event.source)

    def _brief(self, source: str) -> str:
        fixed = self._cycle(0, "").prepare().hits
        brief = brief_for(self._memory, fixed, self._event.session, self._notes, self._checkout, source)
        self._sent.add_to_view(self._view, brief.sent_whole, ())
        return brief.text

    def _prompt(self) -> str:
        said = client_text.heard(self._event.prompt)
        if said.speaker != "user" and not self._event.transcript:  # else the reply's hook reads the plan there
            self._catch_up(None, prompt=self._event.prompt)
        if said.speaker != "user" or not (prompt := said.text):
            return ""
        self._catch_up(None, next_prompt=prompt)  # a reply that is cut off has no event
        self._sent.drop_forgotten(self._view)  # so that the reply can tell what is forgotten from now on
        thread = ""
        if not self._notes.has_had_its_thread:
            thread = self._brief("compact")
            self._notes.model_copy(update={"has_had_its_thread": True}).save(self._event.session)
        exchange, is_new = self._begin(prompt)
        cycle = self._cycle(exchange, prompt, is_new=is_new)
        if self._last and self._last.turns[0].id in cycle.seen.turns:
            cycle.parts.history = [past_of(_as_talk(self._last))]  # what a follow-up refers to
        return f"{thread}\n\n{self._context(cycle, cycle.prepare().hits)}".strip()

    def _reply(self) -> str:
        # Gemini names the prompt again, with its secrets.
        self._catch_up(self._event.reply, prompt=client_text.typed_words(self._event.prompt))
        self._cycle(0, "").remember()
        if self._notes.has_gap and self._last and self._last.status == "open":
            self._notes.model_copy(update={"has_gap": False}).save(self._event.session)
        return ""

    def _catch_up(self, reply: str | None, *, prompt: str = "", next_prompt: str = "") -> None:
        """Store what the event and the transcript have, and close the exchange that is open."""
        event, last = self._event, self._last
        closing = last if last and last.status == "open" else None
        prompt = prompt or (closing.text_of("user") if closing else "")
        heard = Heard(
            event.client,
            event.session,
            event.transcript,
            str(self._checkout.root),
            self._checkout.branch,
            prompt,
            reply,
            next_prompt,
            catches_up=not self._notes.has_gap,
        )
        held = self._memory.transcript.held_for(prompt)
        held.add_unread(self._sent.in_view(self._view))
        self._memory.agents.catch_up(heard, held, closing=closing)
        # All that it has just said is before the agent.
        said = [each for each in self._latest() if not last or each.id >= last.id] if reply is not None else []
        self._sent.add_to_view(self._view, (), (turn.id for each in said for turn in each.turns))

    def _latest(self) -> list[Exchange]:
        return self._memory.transcript.last(self._event.session, self._resent.LOOKED_AT)

    def _current(self) -> Exchange | None:
        """Return the latest exchange, or an earlier one that a resent prompt has reopened."""
        return max(self._latest(), key=lambda each: (each.status == "open", each.id), default=None)

    def _begin(self, prompt: str) -> tuple[int, bool]:
        """Open the prompt's exchange, and return its id and whether it is new."""
        event = self._event
        begun = self._resent.begin(event.session, event.client, prompt, None, went_on=False)
        self._memory.profile.limit_rules(event.session, self._memory.project or event.session)
        return (begun.id, False) if isinstance(begun, Exchange) else (begun, True)

    def _cycle(self, exchange: int, prompt: str, *, is_new: bool = False) -> Cycle:
        parts = Parts(PromptSettings(), Message("user", prompt, original=self._event), datetime.now().astimezone())
        cycle = Cycle(self._memory, self._event.session, exchange, parts, prompt, is_new=is_new)
        cycle.seen = self._sent.in_view(self._view)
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
        self._sent.add_to_view(self._view, (hit.record.id for hit in hits), (turn.id for turn in turns))


def _as_talk(exchange: Exchange) -> Exchange:
    """Return an exchange with its message and replies alone."""
    return replace(
        exchange, turns=tuple(turn for turn in exchange.turns if turn is exchange.turns[0] or not turn.source)
    )
