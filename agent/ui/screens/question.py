"""Shows what a question would be sent with, and why. It changes nothing."""

from pathlib import Path
from typing import Literal, NamedTuple

from fastapi import APIRouter, Response

from ....memory import CamerError, Hit, InputError, Memory, Record, Via, tokens_in_prompt
from ...cycle.trial import Trial, try_in_a_chat, try_in_a_coding_agent
from ..reasons import why_left_out, why_not_looked_at, why_sent
from ..visit import Text, Visit, Visiting

router = APIRouter()

_LEFT_OUT, _LOOKED_UP = 20, 10


class _Row(NamedTuple):
    record: Record
    reason: str
    hit: Hit | None = None


@router.get("/try")
def question(visit: Visiting, q: Text = "", client: Literal["chat", "agent"] = "chat", look: Text = "") -> Response:
    values: dict[str, object] = {
        "question": q,
        "client": client,
        "look": look,
        "trial": None,
        "notes": (notes := list[str]()),
    }
    values |= {"scopes": visit.memory.catalog.choices().scopes, "is_empty": not len(visit.memory)}
    try:
        values |= _tried(visit, q, client, look.strip(), notes) if q.strip() else {}
    except InputError as error:
        notes.append(str(error))
    return visit.show("question", 200, **values)


def _tried(visit: Visit, question: str, client: str, look: str, notes: list[str]) -> dict[str, object]:
    settings, checkout = visit.settings, visit.checkout(visit.chosen_project)
    if client == "agent":
        memory = settings.for_client(visit.memory, Via("hook", reach="agents"), checkout, "no-save")
        trial = try_in_a_coding_agent(memory, settings, question)
    else:
        try:
            visit.model.load()
        except CamerError as error:
            notes.append(f"The prompt is not fitted to the model, which cannot be used: {error}")
        memory = visit.memory.through(Via("ask", reach="project", is_chat=True), checkout, "no-save")
        trial = try_in_a_chat(memory, settings, visit.model, checkout.root if checkout else Path.home(), question)
    sent, left_out = _rows(visit, trial)
    known = {row.record.id: row for row in (*left_out, *sent)}
    looked_up = [
        known.get(each.id) or _Row(each, why_not_looked_at(memory.get(each.id) is None, not known))
        for each in _look_up(visit.memory, look)
    ]
    rows: dict[str, object] = {"sent": sent, "left_out": left_out[:_LEFT_OUT], "looked_up": looked_up}
    return rows | {"trial": trial, "all_left_out": len(left_out), "tokens_of": tokens_in_prompt}


def _rows(visit: Visit, trial: Trial) -> tuple[list[_Row], list[_Row]]:
    """Return one row for each memory, with its weight as it is stored. A hit's is what this turn would make it."""
    settings, sent = visit.settings.memory, {hit.record.id: hit for hit in reversed(trial.sent)}
    stored = {
        each.id: each for each in visit.memory.catalog.with_ids(hit.record.id for hit in (*trial.sent, *trial.left_out))
    }

    def row(hit: Hit, reason: str) -> _Row:
        return _Row(stored.get(hit.record.id, hit.record), reason, hit)

    return (
        [row(hit, why_sent(hit, settings)) for hit in trial.sent if sent[hit.record.id] is hit],
        [row(hit, why_left_out(hit, settings)) for hit in trial.left_out],
    )


def _look_up(memory: Memory, typed: str) -> list[Record]:
    number = typed.removeprefix("#")
    if number.isdecimal() and len(number) < 19 and (record := memory.get(int(number))):
        return [record]
    return [hit.record for hit in memory.search(typed, _LOOKED_UP)] if typed else []
