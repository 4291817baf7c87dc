"""The list of memories: searched, filtered and paged."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BeforeValidator

from ....memory import Filters, Memory, Record
from ..visit import Id, Text, Visiting

router = APIRouter()

_PAGE = 50
# A search is filtered after it is ranked.
_BEST_MATCHES = 300

Day = Annotated[date | None, BeforeValidator(lambda value: value or None)]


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
        page = memory.editor.listing.page(filters, _PAGE, (before, before_id) if before else None)
        records, following = page.records, page.next and visit.again("/", before=page.next[0], before_id=page.next[1])
    first = visit.again("/", before=None, before_id=None, offset=None) if before or offset else None
    choices = memory.editor.listing.choices()
    return visit.show("memories", records=records, following=following, first=first, total=len(memory), choices=choices)


def _matches(memory: Memory, typed: str, filters: Filters) -> list[Record]:
    listing = memory.editor.listing
    hits = memory.search(listing.completed(typed), _BEST_MATCHES, since=filters.since, until=filters.until)
    passing = listing.passing(filters, [hit.record.id for hit in hits])
    return [hit.record for hit in hits if hit.record.id in passing]
