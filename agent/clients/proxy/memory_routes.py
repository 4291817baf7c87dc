"""/v1/memories: add, search, list and forget memories over HTTP."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ....memory import Record
from .errors import Refusal
from .service import Caller

router = APIRouter(prefix="/v1/memories")

_MOST = 1_000

Name = Annotated[str, Field(max_length=200)]


class NewMemory(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    speaker: Name = "user"
    at: datetime | None = None
    session: Name | None = None
    ref: Name | None = None


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    query: str = ""
    k: Annotated[int, Field(ge=1, le=_MOST)] = 10
    since: Name | None = None
    until: Name | None = None
    offset: Annotated[int, Field(ge=0)] = 0


@router.post("")
def add(new: NewMemory, caller: Caller) -> dict[str, list[int]]:
    """Several ids for a long text, none for a text not worth keeping, and the old id for a repeat."""
    return {"ids": caller.memory.add_many([vars(new)])}


@router.post("/search")
def search(wanted: Search, caller: Caller) -> dict[str, Any]:
    """The best evidence first. With no query, all of a period, in order. It changes nothing."""
    if not ("query" in wanted.model_fields_set or wanted.since or wanted.until):
        raise Refusal(400, "Give a 'query', or a period with 'since' or 'until'.")
    hits = caller.memory.search(wanted.query, wanted.k, since=wanted.since, until=wanted.until, offset=wanted.offset)
    found = [asdict(hit.record) | {"score": hit.score, "cosine": hit.cosine} for hit in hits]
    return {"object": "list", "data": found, "has_more": hits.next_offset is not None}


@router.get("")
def list_memories(caller: Caller, after: int = 0, limit: Annotated[int, Query(ge=1, le=_MOST)] = 100) -> dict[str, Any]:
    """Oldest first. For the next page, give the last id as `after`."""
    records = caller.memory.catalog.after(after, limit + 1)
    return {"object": "list", "data": list(map(asdict, records[:limit])), "has_more": len(records) > limit}


@router.get("/{id}")
def get(id: int, caller: Caller) -> Record:
    if (record := caller.memory.get(id)) is None:
        raise Refusal(404, f"There is no memory {id} for this user and scope.")
    return record


@router.delete("/{id}")
def forget(id: int, caller: Caller, echoes: bool = False) -> dict[str, Any]:
    """With the exchange that it came from. The reply lists the assistant's echoes of it, which `echoes` takes too."""
    found, plan = caller.memory.echoes(id), caller.memory.forgetting.of_memories([get(id, caller)], echoes=echoes)
    caller.memory.forgetting.carry_out_in_batch(plan)
    return {
        "id": id,
        "deleted": True,
        "echoes": [{"id": each.id, "text": each.text, "deleted": echoes} for each in found],
        "unpinned": plan.pins,
        "still_superseded": plan.history,
    }
