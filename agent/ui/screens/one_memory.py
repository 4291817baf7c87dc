"""One memory, and what can be done with it."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Response

from ....memory import InputError, Plan, Record
from ....memory.base.secrets import MASKED, has_secret
from ....tools.forget_preview import amount, preview
from ..chart import chart
from ..visit import Id, Visit, Visiting

router = APIRouter(prefix="/memories/{memory_id}")

_TURNS_AHEAD, _USED_AT = 300, 100


@router.get("")
def show(visit: Visiting, memory_id: Id) -> Response:
    return _page(visit, _existing(visit, memory_id))


@router.post("/edit")
def edit(visit: Visiting, memory_id: Id, text: Annotated[str, Form()] = "") -> Response:
    record = _existing(visit, memory_id)
    try:
        ids = visit.memory.editor.edit(record, text.replace("\r\n", "\n"))
    except InputError as error:
        return _page(visit, record, 400, draft=text, fault=str(error))
    told = f"Saved. Memory {memory_id} stays as history."
    return visit.done(f"/memories/{ids[0]}", told, *[MASKED] * has_secret(text))


@router.post("/undo")
def undo(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.undo(_existing(visit, memory_id))
    return visit.done(f"/memories/{memory_id}", "It is current again.")


@router.post("/pin")
def pin(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.pin_all([memory_id])
    return visit.done(f"/memories/{memory_id}", "Pinned. It is sent with every prompt.")


@router.post("/unpin")
def unpin(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.unpin_all([memory_id])
    return visit.done(f"/memories/{memory_id}", "Unpinned.")


@router.get("/forget")
def ask_to_forget(visit: Visiting, memory_id: Id, echoes: bool = False) -> Response:
    return _preview(visit, memory_id, _plan(visit, memory_id, echoes), echoes)


@router.post("/forget")
def forget(visit: Visiting, memory_id: Id, seen: Annotated[str, Form()], echoes: bool = False) -> Response:
    plan = _plan(visit, memory_id, echoes)
    if seen != _digest(plan):  # an open chat may have added to it
        return _preview(visit, memory_id, plan, echoes, changed=True)
    caveats = visit.memory.forgetting.carry_out(plan)
    return visit.done("/", f"Forgot {amount(plan)}.", *caveats)


def _existing(visit: Visit, memory_id: int) -> Record:
    if (record := visit.memory.get(memory_id)) is None:
        raise HTTPException(404, f"There is no memory {memory_id} for this user and scope.")
    return record


def _page(visit: Visit, record: Record, status: int = 200, draft: str | None = None, fault: str = "") -> Response:
    editor = visit.memory.editor
    alone, used = editor.fading(record, _TURNS_AHEAD, _USED_AT)
    return visit.show(
        "memory",
        status,
        record=record,
        history=editor.history(record),
        links=editor.links(record),
        fading=chart(range(_TURNS_AHEAD + 1), {"Left alone": alone, f"If it comes up in {_USED_AT} turns": used}, 1),
        turns_ahead=_TURNS_AHEAD,
        draft=draft,
        fault=fault,
    )


def _plan(visit: Visit, memory_id: int, echoes: bool) -> Plan:
    return visit.memory.forgetting.of_memories([_existing(visit, memory_id)], echoes=echoes)


def _preview(visit: Visit, memory_id: int, plan: Plan, echoes: bool, *, changed: bool = False) -> Response:
    return visit.show(
        "forget",
        409 if changed else 200,
        memory_id=memory_id,
        lines=preview(plan, "This will erase"),
        seen=_digest(plan),
        echoes=echoes,
        has_echoes=bool(plan.echoes),
        changed=changed,
    )


def _digest(plan: Plan) -> str:
    going = plan.selection
    return hashlib.sha256(repr([*map(sorted, (going.memories, going.exchanges, going.blanked))]).encode()).hexdigest()
