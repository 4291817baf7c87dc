"""A cycle that lasts until its goal is met. Its state is in the store after every step."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ...memory import MIDDLE, CamerError, Memory, Recall, SavedTask, Turn, Via
from ...memory.base.errors import first_line
from ...memory.base.git import checkout_of
from ...memory.base.secrets import mask
from ...memory.base.text import passages, shorten
from ...memory.base.words import terms
from ...prompts import phrase, render
from ...tools.tool import Tool, tool
from ..cycle.chat import ChatCycle, Request
from ..errors import GaveUp
from ..events import Event, Notice, Progress, Recalled, Text, ToolReturned
from ..models.messages import Message, ToolCall
from ..prompt.history import documents_of
from ..prompt.steps import Observation, Step
from ..settings.fields import Settings
from .goals import Goal
from .locks import Lock

# Steps in a row that brought nothing new.
_WARN_AFTER, _GIVE_UP_AFTER = 2, 6
_OWN_TOOLS = ("split_task", "mark_done", "mark_failed")
_OUTCOME_CHARACTERS = 1_400
_REMARK_CHARACTERS = 400

_PASSAGE_BYTES = 520
_ACTION_CHARACTERS = 160
_RELEVANT_PASSAGES = 2
# With its label, the start of a goal and a passage of its result fit in one memory.
_GOAL_BYTES, _RESULT_BYTES, _RESULT_PASSAGES = 220, 450, 3


class TaskCycle(ChatCycle):
    def __init__(self, memory: Memory, settings: Settings, saved: SavedTask, request: Request | None) -> None:
        """A new task has its request as it was typed. A resumed one has only what was stored."""
        if not Path(saved.folder).is_dir():
            raise CamerError(f"The task worked in {saved.folder}, which is gone. Restore it, or start a new task.")
        if Path(saved.folder) != Path.cwd() and memory.transcript.saves:
            memory = memory.through(Via("task"), checkout_of(Path(saved.folder)))
        exchange = memory.transcript.around(saved.turn)
        assert exchange
        asked = request or Request(exchange.text_of("user"), documents_of(exchange), is_new=False)
        super().__init__(memory, settings, exchange.session, asked, (exchange.id, exchange.turns[0].id))
        self.task_id, self.folder, self.goal = saved.id, Path(saved.folder), asked.text
        self._lock = Lock(settings, f"Task {saved.id}") if memory.transcript.saves else None
        self._saved, self._root = saved, Goal.model_validate_json(saved.goals)
        if saved.status == "failed":
            self._root.status = "open"  # its result stays, as the reason that it was given up
            memory.tasks.save(saved.id, self._root.model_dump_json(), "open")
        calls = (turn for turn in exchange.turns if turn.speaker == "tool")
        self._before = [Observation(ToolCall.from_text(turn.source or ""), turn.text, turn.id) for turn in calls]
        self._cut_off = [seen.call for seen in self._before if seen.text == phrase("unfinished")]
        self._seen: set[int] = set()
        self._stale_steps = 0
        self._finished: list[tuple[Goal, str | None]] = []
        self._plan_changed = self._ends_in_outage = False
        self._step_place = self.place = self._current_place()
        if request is None:
            self.notices += [
                f"Resuming in {self.folder}: {shorten(self._root.text, 100)}",
                *(f"This was cut off, and may have taken effect: {shorten(str(call), 200)}" for call in self._cut_off),
            ]

    def own_tools(self) -> list[Tool]:
        def split_task(subtasks: list[str]) -> str:
            """Split the current goal into subtasks, in order."""
            self._root.split(subtasks)
            return self._save_plan()

        def mark_done(result: str) -> str:
            """The current goal is met. Give what was found or made."""
            return self._finish("done", result)

        def mark_failed(reason: str) -> str:
            """The current goal cannot be met."""
            return self._finish("failed", reason)

        return [tool(each, has_effects=False) for each in (split_task, mark_done, mark_failed)]

    def prepare(self) -> Recall:
        recall = super().prepare()
        self.parts.steps.earlier += self._before
        self._render_plan()
        return self._recall(self._root.stack()[-1].text, learn=False) if self._root.subtasks else recall

    @property
    def _records_steps(self) -> bool:
        return super()._records_steps and not self._ends_in_outage

    def begin_step(self, reply: Message) -> list[Event]:
        """Record the reply. Text that is not the task's result is shown as a notice."""
        is_last = self._root.stack()[-1] is self._root and all(call.name == "mark_done" for call in reply.tool_calls)
        # The result is delivered without the database. Any other step needs it, and the task can be resumed.
        self._ends_in_outage = is_last and self._memory.backlog.is_down
        super().begin_step(reply)
        is_result = is_last and not reply.tool_calls
        return [Notice(shorten(reply.content, _REMARK_CHARACTERS))] if reply.content and not is_result else []

    def objection(self, call: ToolCall, has_effects: bool) -> ToolReturned | None:
        if self._root.status != "open":
            return ToolReturned(call, phrase("task_over"), failed=True)
        if has_effects and (same := next((each for each in self._cut_off if _is_same_call(each, call)), None)):
            self._cut_off.remove(same)
            return ToolReturned(call, phrase("may_have_run"), failed=True)
        return None

    def review(self) -> list[Event]:
        step = self.parts.steps.shown[-1]
        goals = " ".join(goal.text for goal in self._root.stack())
        if not step.reply.tool_calls:
            step.afterword = self._finish("done", step.reply.content or self._answered_already)
        if not self._ends_in_outage:
            self._remember(step, goals)
        events: list[Event] = [Progress(goal.text, goal.status) for goal, _ in self._finished if goal is not self._root]
        self._finished.clear()
        self._step_place = self.place
        if self._root.status == "failed":
            raise GaveUp(f"The task gave up: {self._root.result}")
        if self._root.status == "done":
            self.answer = self._root.result
            return [*events, Text(self.answer)] if self.answer else events
        self._watch_for_repeats(step)
        current = self._root.stack()[-1]
        if self._plan_changed and current is not self._root:
            events.append(Progress(current.text, "open"))
        # Only now does the start of the prompt change, so providers' caches hold in between.
        if self._retire_steps() or self._plan_changed:
            self._render_plan()
            events.append(Recalled(self._recall(current.text, learn=False)))
        self._plan_changed = False
        return events

    def remember(self) -> None:
        super().remember()
        if self.parts.steps.shown:  # a run in which the model never replied tells nothing of the matter
            self._memory.backlog.attempt(self._remember_outcome)

    def release(self) -> None:
        if self._lock:
            self._lock.release()

    def _finish(self, status: Literal["done", "failed"], result: str) -> str:
        current = self._root.stack()[-1]
        self._finished.append((current, self.place))
        current.status, current.result = status, result
        return self._save_plan()

    def _save_plan(self) -> str:
        assert self.task_id
        self._plan_changed, self.place = True, self._current_place()
        if self._ends_in_outage and self._memory.transcript.saves:
            self._memory.backlog.mark_done_later(self.task_id, self._turn)
        else:
            goals = self._root.screened(self.held.is_repeated_in)
            self._memory.tasks.save(self.task_id, goals.model_dump_json(), goals.status)
        current = self._root.stack()[-1]
        if self._root.status != "open":
            return phrase("task_over")
        return phrase("back_to_goal") if current is self._root else phrase("next_subtask", text=current.text)

    def _current_place(self) -> str:
        return "/".join(map(str, [self.task_id, *self._root.path()]))

    def _render_plan(self) -> None:
        outline = [(depth, goal, shorten(goal.result, 160)) for depth, goal in self._root.outline()]
        small, gave_up = self.parts.profile.is_small, shorten(self._root.result, _OUTCOME_CHARACTERS)
        self.parts.plan = render("task", outline=outline, current=self._root.stack()[-1], small=small, gave_up=gave_up)

    def _remember_outcome(self) -> None:
        """Remember the goal with how it ended. It may repeat a file, so it is a tool's text and no one's own words."""
        memory, state, result = self._memory, self._root.status, self._root.result
        if state == "open":
            error = self.stopped_by
            state, result = "unfinished", first_line(error) if isinstance(error, CamerError) else "It was interrupted."
        texts = (self.goal or "", result)
        if not memory.tasks.began_at(self._turn) or any(map(self.held.is_repeated_in, texts)):
            return
        goal, result = (" ".join(mask(memory.transcript.without_echoes(each)).split()) for each in texts)
        goal = shorten(goal, len(passages(goal, _GOAL_BYTES)[0]) + 1)
        # A met goal's whole result is remembered already, as the answer.
        parts = passages(result, _RESULT_BYTES)[: 1 if state == "done" else _RESULT_PASSAGES] or [phrase("no_output")]
        turn = Turn("", "tool", session=self.session, source=self._saved.source, id=self._turn, place=str(self.task_id))
        told = (phrase("task_outcome", state=state, goal=goal, result=each) for each in parts)
        if ids := memory.remember(replace(turn, text=text, importance=MIDDLE) for text in told):
            memory.tasks.supersede_outcomes(self._saved.id, ids)

    def _remember(self, step: Step, goals: str) -> None:
        turns = [
            Turn(text, "tool", session=self.session, source=seen.call.name, id=seen.turn, place=self._step_place)
            for seen in step.observations
            if seen.call.name not in (*_OWN_TOOLS, "remember", "search_memory", "read_turn")
            for text in findings(seen, goals)
        ]
        step.remembered = [each.text for each in turns]
        for goal, place in self._finished:
            if goal is not self._root:
                text = shorten(mask(phrase("subtask_outcome", goal=goal)), _OUTCOME_CHARACTERS)
                outcome = Turn(text, "tool", session=self.session, source="subtask", id=self._turn, place=place)
                turns.append(replace(outcome, importance=MIDDLE))
        if self._memory.transcript.has(self._exchange):
            self._memory.remember(each for each in turns if not self.held.is_repeated_in(each.text))

    def _watch_for_repeats(self, step: Step) -> None:
        happened = {hash((_canonical(seen.call), seen.text)) for seen in step.observations} or {hash(step.afterword)}
        self._stale_steps = self._stale_steps + 1 if happened <= self._seen else 0
        self._seen |= happened
        if self._stale_steps >= _GIVE_UP_AFTER:
            raise GaveUp(f"The task gave up: its last {_GIVE_UP_AFTER} steps only repeated earlier ones.")
        if self._stale_steps >= _WARN_AFTER:
            step.afterword = f"{step.afterword}\n{phrase('repeating')}".strip()


def _canonical(call: ToolCall) -> str:
    try:
        return f"{call.name} {json.dumps(json.loads(call.arguments), sort_keys=True)}"
    except (ValueError, RecursionError):
        return str(call)


def _is_same_call(first: ToolCall, second: ToolCall) -> bool:
    return mask(_canonical(first)) == mask(_canonical(second))


def findings(seen: Observation, goals: str) -> list[str]:
    """Return what to remember of a step: its result's start and end, and the passages nearest to the goals."""
    parts = passages(mask(seen.text), _PASSAGE_BYTES) or [""]
    wanted = set(terms(goals))
    shared = {index: len(wanted.intersection(terms(parts[index]))) for index in range(1, len(parts) - 1)}
    relevant = sorted((index for index in shared if shared[index]), key=lambda index: -shared[index])
    kept = sorted({0, *relevant[:_RELEVANT_PASSAGES], len(parts) - 1})
    action = shorten(mask(str(seen.call)), _ACTION_CHARACTERS)
    return [f"{action} → {parts[index]}" for index in kept]
