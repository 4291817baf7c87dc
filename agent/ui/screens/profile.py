"""The profile's entries and the pins, what the user decides on them, and what a chat or a coding agent is sent."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from ....memory import Hit, InputError, Via
from ....memory.base.git import Checkout
from ....memory.base.secrets import MASKED, has_secret
from ....memory.base.tokens import count_tokens
from ...prompt.memories import render_hits
from ..visit import Id, Text, Undo, Visit, Visiting

router = APIRouter(prefix="/profile")

Decision = Literal["keep", "drop", "done", "private", "public"]
Typed = Annotated[Text, Form()]

_EVERYWHERE = "It holds everywhere: an item stays in a project only if that is a git repository, and it is not private."
# A notice quotes no entry, since forgetting would not reach it.
_OUTCOMES: dict[Decision, str] = {
    "keep": "Kept.",
    "drop": "Dropped. What was said stays in memory.",
    "done": "Closed.",
    "private": "Coding agents will not get it.",
    "public": "Coding agents may get it, by the usual rules.",
}


@router.get("")
def profile(visit: Visiting) -> Response:
    return _page(visit)


@router.post("/add")
def add(visit: Visiting, text: Typed = "", due: Typed = "", only_in: Typed = "") -> Response:
    via = Via("browser", reach="project" if only_in else "chats")
    try:
        new = visit.memory.through(via, visit.checkout(only_in)).editor.add_open_item(text, due)
    except InputError as error:
        return _page(visit, str(error), name="", text=text, due=due, only_in=only_in)
    remarks = [_EVERYWHERE] * bool(only_in and not new.project) + [MASKED] * has_secret(text)
    return _done(visit, "Added.", *remarks, undo=Undo(f"/profile/{new.name}/drop"))


@router.post("/{name}/edit")
def edit(visit: Visiting, name: Text, text: Typed = "") -> Response:
    old = visit.memory.profile.entry(name)
    try:
        new = visit.memory.editor.edit_entry(name, text.replace("\r\n", "\n"))
    except InputError as error:
        return _page(visit, str(error), name=name, text=text)
    undo = Undo(f"/profile/{old.name}/keep", {"instead_of": new.name}) if old.state == "kept" else None
    return _done(visit, "Saved. The old text stays in memory.", *[MASKED] * has_secret(text), undo=undo)


@router.post("/{name}/due")
def set_due(visit: Visiting, name: Text, due: Typed = "") -> Response:
    old = visit.memory.profile.entry(name)
    new = visit.memory.profile.set_due(name, due)
    undo = Undo(f"/profile/{new.name}/due", {"due": str(old.due or "")})
    return _done(visit, f"It is due on {new.due}." if new.due else "It has no date now.", undo=undo)


@router.post("/{memory_id}/unpin")
def unpin(visit: Visiting, memory_id: Id) -> Response:
    visit.memory.editor.unpin([visit.memory.catalog.existing(memory_id)])
    return _done(visit, "Unpinned. What was said stays in memory.", undo=Undo(f"/memories/{memory_id}/pin"))


@router.post("/{name}/{decision}")
def decide(visit: Visiting, name: Text, decision: Decision, instead_of: Typed = "") -> Response:
    entries = visit.memory.profile
    old = entries.entry(name)
    if instead_of:
        entries.decide([instead_of], "drop")
    entries.decide([name], decision)
    # Nothing makes an entry a suggestion again, or unsettles two that both hold.
    if decision in ("private", "public"):
        back = "public" if decision == "private" else "private"
    elif decision == "keep":
        back = None if instead_of else {"dropped": "drop", "done": "done"}.get(old.state)
    else:
        back = "keep" if old.state == "kept" else None
    undo = Undo(f"/profile/{name}/{back}") if back else None
    return _done(visit, _OUTCOMES[decision], undo=undo)


def _done(visit: Visit, *notices: str, undo: Undo | None) -> Response:
    return visit.done("/profile", *notices, undo=undo, project=visit.project)


def _page(visit: Visit, fault: str = "", **draft: str) -> Response:
    """Show the screen. With a `fault`, the form that was refused is open, and has what was typed."""
    memory = visit.memory
    checkout = visit.checkout(visit.chosen_project)
    return visit.show(
        "profile",
        400 if fault else 200,
        overview=memory.profile.overview(),
        pins=memory.catalog.pinned(),
        scopes=memory.catalog.choices().scopes,
        to_chat=_sent_unasked(visit, Via("chat", reach="project", is_chat=True), checkout),
        to_agent=_sent_unasked(visit, Via("hook", reach="agents"), checkout),
        tokens_of=count_tokens,
        fault=fault,
        draft=draft,
    )


def _sent_unasked(visit: Visit, via: Via, checkout: Checkout | None) -> str:
    memory = visit.settings.for_client(visit.memory, via, checkout, "no-save")
    pins = [Hit(record, "pinned", 1.0, 0.0) for record in memory.catalog.pinned()]
    return "\n\n".join(filter(None, render_hits([*pins, *memory.profile.unasked(with_open_items=not via.is_chat)])))
