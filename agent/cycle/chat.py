"""A cycle in which camer does the thinking, and so keeps the record of each step."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from ...memory import HIGH, Entry, Exchange, Hits, Memory, Plan, Recall, Record, Status, Turn
from ...memory.base.media import Media
from ...memory.base.text import admit, shorten
from ...memory.base.words import terms
from ...prompts import phrase
from ...tools import ToolError
from ...tools.approval import Approvals
from ...tools.memory_tools import Change, entry_meant, forget_tool, memory_tools, profile_tool
from ...tools.tool import Tool
from ..events import Event, ToolReturned
from ..models.messages import Message, ToolCall
from ..prompt.builder import Parts
from ..prompt.history import OUTLINED, Document, past_of, user_message
from ..prompt.media import MediaAllowance
from ..prompt.memories import ToolWording
from ..prompt.steps import Observation, Step
from ..settings.fields import PromptSettings
from ..workplace import Workplace
from .cycle import Cycle

_UNSEEN = "This model cannot see images, so it answers without those in this conversation."
_NO_DAY = "''"


@dataclass(frozen=True)
class Request:
    text: str
    documents: Sequence[Document] = ()
    is_new: bool = True
    """False for a retry."""
    is_task: bool = False
    retried: Turn | None = None
    """For a retry, the message as it was first stored."""


class ChatCycle(Cycle):
    task_id: int | None = None
    folder = Path()
    stopped_by: BaseException | None = None

    def __init__(
        self, memory: Memory, settings: PromptSettings, session: str, request: Request, ids: tuple[int, int]
    ) -> None:
        """`ids` are those of the exchange and of its first turn."""
        message = user_message(request.text, request.documents)
        message = replace(message, content=admit(message.content), beside_pdfs=admit(message.beside_pdfs))
        parts = Parts(settings, message, datetime.now().astimezone())
        super().__init__(memory, session, ids[0], parts, request.text, is_new=request.is_new)
        self.answer: str | None = None
        self.changes: list[str] = []
        """A line for each change that the model has made to the profile, until the user is shown it."""
        self._turn = ids[1]
        self._answered_already = ""
        self._saw_outside_text = bool(request.documents)
        self._is_forgotten = self._is_call_withheld = False
        self._read_again: tuple[Media, ...] = ()

    def work_in(self, place: Workplace) -> None:
        self.parts.workplace = place
        self._saw_outside_text |= any(notes.text for notes in place.notes)

    def prepare(self) -> Recall:
        parts, transcript = self.parts, self._memory.transcript
        exchanges = transcript.recent(self.session, parts.window_limit, OUTLINED)
        parts.history = [past_of(each) for each in exchanges if each.id != self._exchange]
        self.held.add_turns(turn for each in exchanges if each.id != self._exchange for turn in each.turns)
        parts.history_tokens = transcript.history_tokens(self.session)
        self._saw_outside_text |= any(past.has_outside_text for past in parts.window().kept)
        self._tell_if_unseen([each for past in parts.window().kept for said in past.messages for each in said.attached])
        return super().prepare()

    def memory_tools(self, approvals: Approvals) -> list[Tool]:
        transcript = self._memory.transcript
        tools = memory_tools(self._search, self._note, self._around, ToolWording())
        if self._may_change_memories:
            tools.append(forget_tool(self._plan_forgetting, self._forget, approvals, ToolWording()))
            tools += [profile_tool(self._change_profile, ToolWording())] if self._memory.profile.is_in_a_chat else []
        return [each for each in tools if transcript.reads or each.name == "read_turn"]

    @property
    def _may_change_memories(self) -> bool:
        return self._memory.transcript.saves and not self.goal  # a task could not go on without its exchange

    def own_tools(self) -> list[Tool]:
        return []

    @property
    def _records_steps(self) -> bool:
        return not self._is_forgotten

    def begin_step(self, reply: Message) -> list[Event]:
        if reply.content and reply.tool_calls and self._records_steps:
            with self.held.screening(reply.content) as kept:
                self._memory.transcript.append(self._exchange, "assistant", kept)
        self._answered_already = self.parts.steps.already_answered()
        self.parts.steps.shown.append(Step(reply))
        return []

    def begin_call(self, call: ToolCall) -> int:
        """Record the call before it runs, so that a crash shows that it was started. Return its turn's id."""
        if not self._records_steps:
            return 0
        with self.held.screening(call.arguments, instead="{}") as kept:
            self._is_call_withheld = kept != call.arguments
            source = str(replace(call, arguments=kept))
            return self._memory.transcript.append(self._exchange, "tool", phrase("unfinished"), source)

    def objection(self, call: ToolCall, has_effects: bool) -> ToolReturned | None:
        """Return a result to stand in for a call that must not run, or None if it may."""
        return None

    def observe(self, turn: int, result: ToolReturned) -> None:
        if turn and not self._is_forgotten:
            may_echo = self._is_call_withheld or result.call.name in ("search_memory", "read_turn", "update_profile")
            with self.held.screening(result.text) if may_echo else nullcontext(result.text) as kept:
                self._memory.transcript.rewrite(turn, "tool", kept, result.media if kept == result.text else ())
        self._saw_outside_text |= result.call.name not in ("remember", "search_memory", "update_profile")
        media, self._read_again = result.media or self._read_again, ()
        self._tell_if_unseen(media)
        self.parts.steps.shown[-1].observations.append(Observation(result.call, result.text, turn, media))

    def review(self) -> list[Event]:
        """Finish a step, and set `answer` if it was the last."""
        reply = self.parts.steps.shown[-1].reply
        if not reply.tool_calls:
            self.answer = reply.content or self._answered_already
        self._retire_steps()
        return []

    def release(self) -> None:
        pass

    def _resend_tokens(self, status: Status, answer: str) -> int:
        """Return the tokens that resending this exchange would take. 0 for a failure before any tool ran."""
        if (exchange := self._memory.transcript.around(self._turn)) is None or (
            status == "failed" and not self.parts.steps.shown
        ):
            return 0
        closed = replace(exchange, status=status, turns=(*exchange.turns, Turn(answer, "assistant")))
        return sum(message.tokens for message in MediaAllowance(self.parts.profile).of_all(past_of(closed).messages))

    def _around(self, turn: int) -> Exchange | None:
        """Return a turn's exchange, and show its pictures again. No copy is stored, so forgetting misses none."""
        exchange = self._memory.transcript.around(turn)
        self.held.add_turns(exchange.turns if exchange else ())
        kept = exchange.media.values() if exchange else ()
        self._read_again = tuple(each for media in kept for each in media if not each.has_text)
        return exchange

    def _tell_if_unseen(self, media: Sequence[Media]) -> None:
        is_unseen = not self.parts.profile.sees_images and not all(each.is_pdf for each in media)
        if is_unseen and _UNSEEN not in self.notices:
            self.notices.append(_UNSEEN)

    def _retire_steps(self) -> bool:
        return self.parts.steps.retire(min(self.parts.settings.step_tokens, (self.parts.profile.window or 2**40) // 2))

    def _recall(self, query: str, *, learn: bool) -> Recall:
        recall = super()._recall(query, learn=learn)
        self._saw([hit.record for hit in recall.hits])
        return recall

    def _search(self, query: str, k: int, *, since: str, until: str, offset: int) -> Hits:
        hits = self._memory.search(query, k, since=since, until=until, offset=offset, with_later=True)
        self.held.add_memories(hit.record for hit in hits)
        self._saw([hit.record for hit in hits])
        return hits

    def _saw(self, records: Sequence[Record]) -> None:
        """Note whether any record is outside text. A reply that only repeated such text has its source."""
        self._saw_outside_text |= any(
            record.is_quoted or (record.speaker == "assistant" and record.source) for record in records
        )

    def _plan_forgetting(self, text: str, ids: Sequence[int]) -> Plan:
        """Plan what the model asked to forget. This exchange goes too, since it names or quotes the matter."""
        memory = self._memory
        records = {each: memory.get(each) if 0 < each < 2**63 else None for each in ids}
        if missing := [each for each, record in records.items() if record is None]:
            raise ToolError(f"there is no memory {missing[0]}")
        found = list(filter(None, records.values()))
        plan = (
            memory.forgetting.of_memories(found, echoes=True)
            if ids
            else memory.forgetting.containing(text, whole_words=True)
        )
        if not (plan.selection.memories or plan.selection.exchanges - {self._exchange}):
            raise ToolError("nothing holds that exact text. Try one word of it, or search for the memories' #")
        plan.selection.exchanges.add(self._exchange)
        return plan

    def _forget(self, plan: Plan) -> list[str]:
        self._is_forgotten = True
        return self._memory.forgetting.carry_out(plan)

    def _require_saving(self) -> None:
        if not self._memory.transcript.saves:
            raise ToolError("nothing is saved in this session")
        if self._is_forgotten or not self._memory.transcript.has(self._exchange):
            raise ToolError("nothing more is saved until the user's next message")

    @cached_property
    def _entries(self) -> list[Entry]:
        """The entries that held here before this message."""
        listed = self._memory.profile.overview()
        lapsed = [each for each in listed.ended if each.state == "lapsed"]
        held = (*listed.rules, *listed.profile, *listed.open, *lapsed)
        return [each for each in held if each.project in (None, self.project)]

    def _change_profile(self, change: Change, words: str, due: str) -> Entry:
        """Make the change that the model took from the user's message, and note the line that shows it."""
        memory, entries = self._memory, self._entries
        self._require_saving()
        if self._saw_outside_text:
            raise ToolError("nothing is changed while a file's or a tool's text is in view. The user can, by /profile")
        entry = None if change == "add" else entry_meant(entries, change, words)
        if entry and ((record := memory.get(entry.id)) is None or record.pinned):
            raise ToolError("that is pinned or gone, so only the user can change it")
        # The message is read first. Read later, "stop doing that" would find its rule gone, and end another.
        self.notices += memory.remember_pending(open_for=timedelta(0))
        if entry is None:
            entry = memory.editor.add_quoted(Turn(self._query, id=self._turn), words, due)
        else:
            memory.transcript.undoing.setdefault(self._exchange, []).append(memory.editor.restorer(entry))
            undo = f"--edit {entry.name} --due {entry.due or _NO_DAY}" if change == "move" else f"--keep {entry.name}"
            if change == "move":
                entry = memory.profile.set_due(entry.uid, due)
            else:
                (entry,) = memory.profile.decide([entry.uid], "done" if change == "done" else "drop")
            state = {"done": "Done", "end": "No longer holds", "move": f"Now due {entry.due}"}[change]
            self.changes.append(f'{state}: "{shorten(entry.text, 100)}" (undo: camer memory profile {undo})')
        self.changes += memory.profile.news()
        return entry

    def _note(self, text: str, replaces: int | None) -> list[int]:
        """Store what the model asked to remember."""
        memory = self._memory
        self._require_saving()
        if self.held.is_repeated_in(text):
            raise ToolError("the user has just had this forgotten, so it is not saved")
        old = memory.get(replaces) if replaces else None
        if replaces and old is None:
            raise ToolError(f"there is no memory {replaces}")
        if old and old.pinned:
            raise ToolError(f"memory {replaces} is pinned, so only the user can change it")
        if old and self._saw_outside_text:  # there is no telling whether a file or a page put the model up to it
            raise ToolError(
                "no memory can be replaced while a file's or a tool's text is in view. Leave out `replaces`"
            )
        own = [each for each in self._entries if each.id == old.id] if old else []
        if old and any(each.kind == "safety" or terms(each.text) != terms(old.text) for each in own):
            raise ToolError(
                f"memory {replaces} holds entries of the profile that may still be true. Leave out `replaces`, "
                "and end only what has changed, with update_profile if you have it"
            )
        ids = memory.remember([Turn(text, "assistant", id=self._turn, importance=HIGH, place=self.place)])
        if old and ids and memory.editor.supersede(old.id, ids[0]):
            self.changes.append(f'Replaced: "{shorten(old.text, 100)}" (undo: camer memory edit {old.id} --undo)')
        return ids
