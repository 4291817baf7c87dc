"""/v1/memories"""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ...memory import Memory, Record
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

    query: str
    k: Annotated[int, Field(ge=1, le=_MOST)] = 10


@router.post("")
def add(new: NewMemory, guest: Caller) -> dict[str, list[int]]:
    """Several ids for a long text, none for a text not worth keeping, and the old id for a repeat."""
    return {"ids": Memory(guest.core).add_many([vars(new)])}


@router.post("/search")
def search(wanted: Search, guest: Caller) -> dict[str, Any]:
    """The best evidence first. It changes nothing."""
    hits = Memory(guest.core).search(wanted.query, wanted.k)
    return {"object": "list", "data": [asdict(hit.record) | {"score": hit.score, "cosine": hit.cosine} for hit in hits]}


@router.get("")
def list_memories(guest: Caller, after: int = 0, limit: Annotated[int, Query(ge=1, le=_MOST)] = 100) -> dict[str, Any]:
    """Oldest first. For the next page, give the last id as `after`."""
    table = guest.core.store.memories
    ids = [memory for memory in table.ids() if memory > after]
    return {"object": "list", "data": list(map(asdict, table.records(ids[:limit]))), "has_more": len(ids) > limit}


@router.get("/{id}")
def get(id: int, guest: Caller) -> Record:
    if (record := Memory(guest.core).get(id)) is None:
        raise _missing(id)
    return record


@router.delete("/{id}")
def forget(id: int, guest: Caller) -> dict[str, Any]:
    """With the exchange that it came from."""
    if not Memory(guest.core).forget(id):
        raise _missing(id)
    return {"id": id, "deleted": True}


def _missing(memory: int) -> Refusal:
    return Refusal(404, f"There is no memory {memory} for this user and scope.")
