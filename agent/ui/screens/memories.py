"""The list of memories, and one memory with what can be done to it."""

import hashlib
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Response
from pydantic import BeforeValidator

from ....memory import Filters, InputError, Memory, Plan, Record
from ....memory.base.secrets import MASKED, has_secret
from ....tools.forget_preview import amount, preview
from ..templating import chart
from ..visit import Id, Text, Visit, Visiting

router = APIRouter()

_PAGE = 50
# A search is filtered after it is ranked.
_BEST_MATCHES = 300

Day = Annotated[date | None, BeforeValidator(lambda value: value or None)]


_TURNS_AHEAD, _USED_AT = 300, 100


@router.get("/")
def memories(
    visit: Visiting,
    q: Text = "",
    since: Day = None,
    until: Day = None,
    speaker: Text = "",
    project: Text = "",
    tier: Literal["short", "long", ""] = "",
    unscoped: bool = False,
    before: Text = "",
    before_id: Id = 0,
    offset: Id = 0,
) -> Response:
    memory = visit.memory
    filters = Filters(since, until, speaker or None, project or None, tier or None, unscoped)
    if q.strip():
        found = _matches(memory, q, filters)
        records, end = found[offset : offset + _PAGE], offset + _PAGE
        following = visit.again("/", offset=end) if found[end:] else None
    else:
        page = memory.catalog.page(filters, _PAGE, (before, before_id) if before else None)
        records, following = page.records, page.next and visit.again("/", before=page.next[0], before_id=page.next[1])
    first = visit.again("/", before=None, before_id=None, offset=None) if before or offset else None
    choices = memory.catalog.choices()
    return visit.show("memories", records=records, following=following, first=first, total=len(memory), choices=choices)


def _matches(memory: Memory, typed: str, filters: Filters) -> list[Record]:
    listing = memory.catalog
    hits = memory.search(listing.completed(typed), _BEST_MATCHES, since=filters.since, until=filters.until)
    passing = listing.passing(filters, [hit.record.id for hit in hits])
    return [hit.record for hit in hits if hit.record.id in passing]


@router.get("/memories/{memory_id}")
def show(visit: Visiting, memory_id: Id) -> Response:
    return _page(visit, _existing(visit, memory_id))


@router.post("/memories/{memory_id}/edit")
def edit(visit: Visiting, memory_id: Id, text: Annotated[str, Form()] = "") -> Response:
    record = _existing(visit, memory_id)
    try:
        ids = visit.memory.editor.edit(record, text.replace("\r\n", "\n"))
    except InputError as error:
        return _page(visit, record, 400, draft=text, fault=str(error))
    told = f"Saved. Memory {memory_id} stays as history."
    return visit.done(f"/memories/{ids[0]}", told, *[MASKED] * has_secret(text))


@router.post("/memories/{memory_id}/undo")
def undo(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.undo(_existing(visit, memory_id))
    return visit.done(f"/memories/{memory_id}", "It is current again.")


@router.post("/memories/{memory_id}/pin")
def pin(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.pin([visit.memory.catalog.existing(memory_id)])
    return visit.done(f"/memories/{memory_id}", "Pinned. It is sent with every prompt.")


@router.post("/memories/{memory_id}/unpin")
def unpin(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.unpin([visit.memory.catalog.existing(memory_id)])
    return visit.done(f"/memories/{memory_id}", "Unpinned.")


@router.get("/memories/{memory_id}/forget")
def ask_to_forget(visit: Visiting, memory_id: Id, echoes: bool = False) -> Response:
    return _preview(visit, memory_id, _plan(visit, memory_id, echoes), echoes)


@router.post("/memories/{memory_id}/forget")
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
    catalog = visit.memory.catalog
    alone, used = catalog.fading(record, _TURNS_AHEAD, _USED_AT)
    return visit.show(
        "memory",
        status,
        record=record,
        history=catalog.history(record),
        links=catalog.links(record),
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
