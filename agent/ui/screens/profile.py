"""Standing rules, pins, and what camer takes to be true of the user."""

from fastapi import APIRouter, Response

from ..visit import Id, Visiting

router = APIRouter(prefix="/profile")


@router.get("")
def profile(visit: Visiting) -> Response:
    catalog = visit.memory.catalog
    scopes = catalog.choices().scopes
    return visit.show("profile", overview=visit.memory.profile.overview(), pins=catalog.pinned(), scopes=scopes)


@router.post("/{memory_id}/drop")
def drop(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.profile.decide([str(memory_id)], "drop")
    undo = f"To undo that: camer memory profile --keep {memory_id}"
    return visit.done("/profile", f"Dropped. What was said stays in memory. {undo}")


@router.post("/{memory_id}/keep")
def keep(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.profile.decide([str(memory_id)], "keep")
    return visit.done("/profile", "Kept. It is a standing rule now.")


@router.post("/{memory_id}/unpin")
def unpin(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.unpin([visit.memory.catalog.existing(memory_id)])
    return visit.done("/profile", "Unpinned. What was said stays in memory.")
