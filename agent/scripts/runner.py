"""Runs a checked script's steps, and compares each outcome with what the script expects."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ...memory import CamerError
from ...memory.base.text import decoded, shorten
from ..cycle.chat import Request
from ..errors import GaveUp
from ..events import Event, Result
from ..models.budget import Deadline
from ..session import Session, new_session_name
from .script import Expectations, PlacedStep, Script, fill

Follow = Callable[[AsyncGenerator[Event]], Awaitable[None]]

_SHOWN = 300


@dataclass
class Outcome:
    placed: PlacedStep
    text: str
    status: Literal["passed", "failed", "error", "skipped"] = "skipped"
    problems: list[str] = field(default_factory=list[str])
    result: Result = field(default_factory=Result)
    seconds: float = 0


class ScriptRun:
    def __init__(
        self, script: Script, steps: Sequence[PlacedStep], variables: dict[str, str], session: Session
    ) -> None:
        self.outcomes = [Outcome(each, each.step.text) for each in steps]
        self.variables = variables
        self.stopped_by: BaseException | None = None
        self._script = script
        self._session = session

    def steps(self, follow: Follow, deadline: Deadline) -> Iterator[Outcome]:
        """Yield each step before it runs and after. An unmet expectation lets the rest run; an error does not."""
        session = self._session
        session.script = self._script.name
        always_allowed = session.approvals.allowed
        for outcome in self.outcomes:
            placed = outcome.placed
            if placed.number == 1:  # a new name for each run, so that the window starts empty
                session.start_anew(f"{placed.session}-{new_session_name()}")
            session.approvals.allowed = (*always_allowed, *placed.step.allow)
            outcome.text = fill(placed.step.text, self.variables)
            yield outcome
            self._run(outcome, follow, deadline)
            yield outcome
            if self.stopped_by:
                return

    def _run(self, outcome: Outcome, follow: Follow, deadline: Deadline) -> None:
        session, step, start = self._session, outcome.placed.step, time.monotonic()
        try:
            session.run(deadline.keep(follow(session.stream(Request(outcome.text, is_task=bool(step.task))))))
            outcome.problems = list(unmet(step.expect, session.result, self.variables))
            outcome.status = "failed" if outcome.problems else "passed"
            if step.save_as:
                self.variables[step.save_as] = answer = session.result.answer or ""
                if session.may_store_answer and not outcome.problems:  # later runs keep the last good value
                    session.memory.variables.save(self._script.name, step.save_as, answer)
        except (CamerError, KeyboardInterrupt) as error:
            outcome.status = "failed" if isinstance(error, GaveUp) else "error"
            outcome.problems, self.stopped_by = [str(error) or "Interrupted."], error
        outcome.result, outcome.seconds = session.result, time.monotonic() - start


def unmet(expect: Expectations, result: Result, variables: Mapping[str, str]) -> Iterator[str]:
    """Yield a message for each expectation that the result does not meet."""
    recalled = [hit.record.text for hit in result.memories]
    for wanted in (fill(text, variables) for text in expect.recalled):
        if not any(_mentions(text, wanted) for text in recalled):
            found = "; ".join(repr(shorten(text, 80)) for text in recalled) or "nothing"
            yield f"Expected {wanted!r} to be recalled. Recalled instead: {found}"
    for unwanted in (fill(text, variables) for text in expect.not_recalled):
        if found := next((text for text in recalled if _mentions(text, unwanted)), None):
            yield f"Expected {unwanted!r} not to be recalled, but this was: {shorten(found, _SHOWN)!r}"
    for wanted in (fill(text, variables) for text in expect.answer_contains):
        if not _mentions(result.answer or "", wanted):
            yield f"Expected {wanted!r} in the answer. It was: {shorten(result.answer or '', _SHOWN)!r}"
    for name, texts in expect.file_contains.items():
        yield from _unmet_in_file(Path(fill(name, variables)), [fill(text, variables) for text in texts])


def _mentions(text: str, part: str) -> bool:
    """Whether `text` holds `part`, ignoring letter case and line breaks, in which models vary."""
    return " ".join(part.casefold().split()) in " ".join(text.casefold().split())


def _unmet_in_file(path: Path, texts: list[str]) -> list[str]:
    try:
        content = (decoded(path.expanduser().read_bytes()) or "").replace("\r\n", "\n")
    except OSError as error:
        return [f"Expected {texts[0]!r} in {path}, which cannot be read: {error.strerror}" for _ in texts[:1]]
    return [
        f"Expected {text!r} in {path}. It has: {shorten(content, _SHOWN)!r}" for text in texts if text not in content
    ]
