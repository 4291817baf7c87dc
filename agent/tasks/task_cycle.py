"""A cycle that lasts until its goal is met. Its state is in the store after every step."""

import json
from pathlib import Path
from typing import Any, Literal

from ...memory import CamerError, Recall
from ...memory.intake import Said
from ...memory.lifecycle.retention import MIDDLE
from ...memory.masking import mask
from ...memory.store.tasks import SavedTask
from ...memory.store.transcript import Exchange
from ...memory.text import shorten
from ...prompts import phrase, render
from ...tools.tool import Tool, tool
from ..cycle import Cycle, Request
from ..errors import GaveUp
from ..events import Event, Progress, Recalled, ToolReturned
from ..journal import Journal
from ..locks import Lock
from ..messages import ToolCall
from ..models.gateway import Model
from ..settings import Settings
from ..steps import Observation, Step
from .findings import findings
from .goals import Goal

# Steps in a row that brought nothing new.
_WARN_AFTER, _GIVE_UP_AFTER = 2, 6
_OWN_TOOLS = ("split_task", "mark_done", "mark_failed")
_OUTCOME_CHARACTERS = 1_400


class TaskCycle(Cycle):
    def __init__(
        self,
        request: Request,
        saved: SavedTask,
        exchange: Exchange,
        journal: Journal,
        lock: Lock | None,
    ) -> None:
        if not Path(saved.folder).is_dir():
            raise CamerError(f"The task worked in {saved.folder}, which is gone. Restore it, or start a new task.")
        super().__init__(request, exchange.session, journal, (exchange.id, exchange.turns[0].id))
        self.task_id, self.folder = saved.id, Path(saved.folder)
        self._lock = lock
        self._root = Goal.model_validate_json(saved.goals)
        self._before = [
            Observation(ToolCall.from_text(turn.source or ""), turn.text, turn.id)
            for turn in exchange.turns
            if turn.role == "tool"
        ]
        self._cut_off = [seen.call for seen in self._before if seen.text == phrase("unfinished")]
        self._seen: set[int] = set()
        self._stale_steps = 0
        self._finished: list[tuple[Goal, str]] = []
        self._plan_changed = False
        self._step_place = self.place

    @property
    def place(self) -> str:
        return "/".join(map(str, [self.task_id, *self._root.path()]))

    def resume_notices(self) -> list[str]:
        return [
            f"Resuming in {self.folder}: {shorten(self._root.text, 100)}",
            *(f"This was cut off, and may have taken effect: {shorten(str(call), 200)}" for call in self._cut_off),
        ]

    def own_tools(self) -> list[Tool]:
        async def split_task(subtasks: list[str]) -> str:
            """Split the current goal into subtasks, in order."""
            self._root.split(subtasks)
            return self._plan_moved()

        async def mark_done(result: str) -> str:
            """The current goal is met. Give what was found or made."""
            return self._finish("done", result)

        async def mark_failed(reason: str) -> str:
            """The current goal cannot be met."""
            return self._finish("failed", reason)

        return [tool(each, has_effects=False) for each in (split_task, mark_done, mark_failed)]

    def prepare(self, settings: Settings, model: Model, tools: list[dict[str, Any]]) -> Recall:
        recall = super().prepare(settings, model, tools)
        self.context.steps.earlier += self._before
        self._brief()
        return self._recall(self._root.stack()[-1].text, learn=False) if self._root.subtasks else recall

    def objection(self, call: ToolCall, has_effects: bool) -> ToolReturned | None:
        if self._root.status != "open":
            return ToolReturned(call, phrase("task_over"), failed=True)
        if has_effects and (same := next((each for each in self._cut_off if _alike(each, call)), None)):
            self._cut_off.remove(same)
            return ToolReturned(call, phrase("may_have_run"), failed=True)
        return None

    def review(self) -> list[Event]:
        step = self.context.steps.shown[-1]
        goals = " ".join(goal.text for goal in self._root.stack())
        if not step.reply.tool_calls:
            step.afterword = self._finish("done", step.reply.content or self._answered_already)
        self._remember(step, goals)
        events: list[Event] = [Progress(goal.text, goal.status) for goal, _ in self._finished if goal is not self._root]
        self._finished.clear()
        self._step_place = self.place
        if self._root.status == "failed":
            raise GaveUp(f"The task gave up: {self._root.result}")
        if self._root.status == "done":
            self.answer = self._root.result
            return events
        self._watch_for_repeats(step)
        current = self._root.stack()[-1]
        if self._plan_changed and current is not self._root:
            events.append(Progress(current.text, "open"))
        # Only now does the start of the prompt change, so providers' caches hold in between.
        if self.context.steps.retire() or self._plan_changed:
            self._brief()
            events.append(Recalled(self._recall(current.text, learn=False)))
        self._plan_changed = False
        return events

    def close(self) -> None:
        if self._lock:
            self._lock.release()

    def _finish(self, status: Literal["done", "failed"], result: str) -> str:
        current = self._root.stack()[-1]
        self._finished.append((current, self.place))
        current.status, current.result = status, result
        return self._plan_moved()

    def _plan_moved(self) -> str:
        assert self.task_id
        self._plan_changed = True
        self._journal.tasks.save(self.task_id, self._root.model_dump_json(), self._root.status)
        current = self._root.stack()[-1]
        if self._root.status != "open":
            return phrase("task_over")
        return phrase("back_to_goal") if current is self._root else phrase("next_subtask", text=current.text)

    def _brief(self) -> None:
        outline = [(depth, goal, shorten(goal.result, 160)) for depth, goal in self._root.outline()]
        small = self.context.model.is_embedded
        self.context.plan = render("task", outline=outline, current=self._root.stack()[-1], small=small)

    def _remember(self, step: Step, goals: str) -> None:
        said = [
            Said(text, "tool", session=self._session, source=seen.call.name, turn=seen.turn, place=self._step_place)
            for seen in step.observations
            if seen.call.name not in (*_OWN_TOOLS, "remember", "search_memory", "read_turn")
            for text in findings(seen, goals)
        ]
        step.remembered = [each.text for each in said]
        for goal, place in self._finished:
            if goal is not self._root:
                text = shorten(mask(phrase("subtask_outcome", goal=goal)), _OUTCOME_CHARACTERS)
                said.append(
                    Said(
                        text,
                        "tool",
                        session=self._session,
                        source="subtask",
                        turn=self._turn,
                        importance=MIDDLE,
                        place=place,
                    )
                )
        if self._journal.saves:
            self._journal.note(said)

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


def _alike(first: ToolCall, second: ToolCall) -> bool:
    return mask(_canonical(first)) == mask(_canonical(second))
