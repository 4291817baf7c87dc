"""camer memory profile, and /profile"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from . import output
from .options import STORE_FLAGS, Options, command

if TYPE_CHECKING:
    from ...memory import Entry, Memory, Overview


@command(*STORE_FLAGS)
def profile(
    options: Options,
    drop: Annotated[list[int] | None, Option("--drop", metavar="ID", help="Take it out. The memory stays.")] = None,
    keep: Annotated[list[int] | None, Option("--keep", metavar="ID", help="Confirm it, or undo a drop.")] = None,
) -> None:
    """Show your standing rules, and what camer takes to be true of you."""
    with options.open_store() as memory:
        for ids, kept in ((drop, False), (keep, True)):
            if ids:
                change(memory, ids, kept=kept)
        overview = memory.editor.standing.overview()
    options.emit(asdict(overview), lambda: show(overview, "camer memory profile --"))


def change(memory: "Memory", ids: Sequence[int], *, kept: bool) -> None:
    memory.editor.standing.set_kept(ids, kept=kept)
    listed = ", ".join(map(str, ids))
    output.note(f"Kept {listed}." if kept else f"Dropped {listed}. What was said stays in memory.")


def show(overview: "Overview", how: str) -> None:
    """`how` is what the user types before `drop` and `keep`."""
    output.table(
        ("id", "standing rule"), [(each.id, _text(each)) for each in overview.rules], empty="No standing rules."
    )
    output.say()
    rows = [(each.id, each.kind, _text(each)) for each in overview.profile]
    output.table(("id", "about", "you said"), rows, empty="Nothing in your profile yet.")
    if overview.unconfirmed:
        output.say(f"\nAn earlier camer did not note who gave these, or where. To make one a rule: {how}keep ID")
        output.table((), [(each.id, each.text) for each in overview.unconfirmed])
    if overview.rules or overview.profile:
        output.note(f"To take one out: {how}drop ID")


def _text(entry: "Entry") -> str:
    return entry.text + (f" (only in {entry.project})" if entry.project else "") + ("" if entry.sent else " (no room)")
