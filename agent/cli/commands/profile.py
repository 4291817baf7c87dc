"""`camer memory profile`, and what the chat's /profile shares with it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from ....memory import InputError
from .. import output
from ..options import STORE_FLAGS, Options, command

if TYPE_CHECKING:
    from ....memory import Entry, Memory, Overview

Decision = Literal["keep", "drop", "done", "private", "public"]
Names = list[str] | None

OUTCOMES: dict[Decision, str] = {
    "keep": "Kept {}.",
    "drop": "Dropped {}. What was said stays in memory.",
    "done": "Closed {}.",
    "private": "Coding agents will not get {}.",
    "public": "Coding agents may get {}, by the usual rules.",
}


@command(*STORE_FLAGS)
def profile(
    options: Options,
    drop: Annotated[Names, Option("--drop", metavar="ID", help="Take it out. The memory stays.")] = None,
    keep: Annotated[Names, Option("--keep", metavar="ID", help="Confirm it, or undo a drop or --done.")] = None,
    done: Annotated[Names, Option("--done", metavar="ID", help="Close an open item.")] = None,
    private: Annotated[Names, Option("--private", metavar="ID", help="Keep it from coding agents.")] = None,
    public: Annotated[Names, Option("--public", metavar="ID", help="Say that it is not private.")] = None,
    add: Annotated[str | None, Option(metavar="TEXT", help="Add an open item.")] = None,
    edit: Annotated[str | None, Option(metavar="ID", help="Give it a new --text, or a new --due.")] = None,
    text: Annotated[str | None, Option(help="With --edit: what holds now.")] = None,
    due: Annotated[str | None, Option(metavar="DATE", help="With --add or --edit: its day. Empty for none.")] = None,
) -> None:
    """Show and change your rules, your open items, and what camer takes to be true of you."""
    changes_one = text is not None or due is not None
    if (edit is not None and not changes_one) or (edit is None and (text or (due is not None and add is None))):
        raise InputError("Use it like this: --edit ID --text TEXT, --edit ID --due DATE or --add TEXT --due DATE")
    decisions: dict[Decision, Names] = {"drop": drop, "keep": keep, "done": done, "private": private, "public": public}
    with options.settings.open_here() if add is not None or text else options.open_store() as memory:
        for decision, names in decisions.items():
            if names:
                decide(memory, names, decision)
        if add is not None:
            show_changed("Added", memory.editor.add_open_item(add, due))
        if edit is not None:
            entry = memory.editor.edit_entry(edit, text) if text else memory.profile.entry(edit)
            show_changed("Now", entry if due is None else memory.profile.set_due(entry.name, due))
        overview = memory.profile.overview()
    options.emit(asdict(overview), lambda: show_profile(overview, "camer memory profile --"))


def decide(memory: "Memory", names: Sequence[str], decision: Decision) -> None:
    output.note(OUTCOMES[decision].format(", ".join(each.name for each in memory.profile.decide(names, decision))))


def show_changed(verb: str, entry: "Entry") -> None:
    output.note(f"{verb} {entry.name}: {entry.text}" + (f" (due {entry.due})" if entry.due else ""))


def show_profile(overview: "Overview", how: str) -> None:
    """Print the entries. `how` is what the user types before `drop`, `keep` and `done`."""

    def table(heading: str, entries: Sequence["Entry"], empty: str = "") -> None:
        if entries or empty:
            rows = [(each.name, each.said, each.kind, str(each)) for each in entries]
            output.table(("id", "said", "kind", heading), rows, empty=empty)
            output.say()

    table("standing rule", overview.rules, "No standing rules.")
    table("about you", overview.profile, "Nothing in your profile yet.")
    table("open item", overview.open)
    table(f"suggestion, not sent until you {how}keep it", overview.unconfirmed)
    if overview.ended:
        output.note(f"No longer held: {', '.join(each.name for each in overview.ended[-10:])}. Undo: {how}keep ID")
    if overview.rules or overview.profile or overview.open:
        output.note(f"To take one out: {how}drop ID" + (f". To close one: {how}done ID" if overview.open else ""))
