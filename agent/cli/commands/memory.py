"""camer memory ..., and the parts of it that the chat's slash commands share."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ....memory import InputError, Record
from ....memory.base.secrets import MASKED, has_secret
from ....memory.base.text import shorten
from .. import output, views
from ..inputs import argument_or_stdin
from ..options import STORE_FLAGS, Options, command
from . import forget, import_export, maintenance, profile

if TYPE_CHECKING:
    from ....memory import Memory

app = typer.Typer(help="See and control what is remembered.", no_args_is_help=True)

_IDS = re.compile(r"[\s,#]*(\d{1,18}\b[\s,#]*)+")


@app.command()
@command(*STORE_FLAGS)
def add(options: Options, text: Annotated[list[str], Argument(help="The text, or - to read it from stdin.")]) -> None:
    """Store something without asking a model."""
    if not (content := argument_or_stdin(text)).strip():
        raise InputError("The text is empty. Say what to remember.")
    with options.settings.open_here() as memory:
        ids = add_text(memory, content)
    options.emit({"ids": ids}, lambda: show_added(ids))


@app.command("list")
@command(*STORE_FLAGS)
def list_memories(
    options: Options,
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only this many of the latest.")] = None,
    pinned: Annotated[bool, Option("--pinned", help="Only the pins.")] = False,
) -> None:
    """List memories, oldest first."""
    with options.open_store() as memory:
        records = memory.catalog.pinned() if pinned else memory.catalog.latest(limit)
    options.emit([asdict(record) for record in records], lambda: views.show_records(records, pins=pinned))


@app.command()
@command(*STORE_FLAGS)
def search(
    options: Options,
    query: Annotated[list[str] | None, Argument(help="What to look for. Leave it out to list a period.")] = None,
    limit: Annotated[int, Option("--limit", "-n", "-k", min=1, help="Most results.")] = 10,
    explain: Annotated[bool, Option("--explain", help="Show what a prompt would get, why, and what not.")] = False,
    since: Annotated[str | None, Option(metavar="WHEN", help="Said then or later: 2025-03-14, 'last week'.")] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Said then or earlier.")] = None,
    offset: Annotated[int, Option(min=0, help="Skip this many results.")] = 0,
) -> None:
    """Find memories, however faded. It changes nothing."""
    if not (query or since or until):
        raise InputError("Say what to look for, or give a period with --since or --until.")
    if explain and (since or until or offset):
        raise InputError("--explain shows what a prompt would get, so it takes no --since, --until or --offset.")
    text = " ".join(query or ())
    with options.settings.open_here(mode="no-save") as memory:
        if not explain:
            hits = memory.search(text, limit, since=since, until=until, offset=offset)
            options.emit([views.hit_json(hit) for hit in hits], lambda: views.show_hits(hits))
            if hits.next_offset is not None:
                output.note(f"There is more: --offset {hits.next_offset}")
            return
        recall = memory.recall(text, learn=False)
    groups = ((True, recall.hits[:limit]), (False, recall.left_out))
    explained = [views.hit_json(hit) | {"in_prompt": used} for used, group in groups for hit in group]
    options.emit(explained, lambda: views.show_reasons(recall.hits[:limit], recall.left_out))


@app.command()
@command(*STORE_FLAGS)
def pin(options: Options, what: Annotated[list[str], Argument(metavar="ID...|TEXT")]) -> None:
    """Send memories, or a new instruction, with every prompt."""
    with options.settings.open_here() as memory:
        records = pin_ids_or_text(memory, " ".join(what))
    options.emit({"pinned": [record.id for record in records]}, lambda: show_pinned(records))


@app.command()
@command(*STORE_FLAGS)
def unpin(options: Options, ids: Annotated[list[int], Argument(metavar="ID...")]) -> None:
    """Make pins ordinary memories again."""
    with options.open_store() as memory:
        records = unpin_ids(memory, ids)
    options.emit({"unpinned": [record.id for record in records]}, lambda: show_unpinned(records))


@app.command()
@command(*STORE_FLAGS)
def show(options: Options, memory_id: Annotated[int, Argument(metavar="ID")]) -> None:
    """Show one memory in full, with its history, source and links."""
    with options.settings.open_here(mode="no-save") as memory:
        record = memory.catalog.existing(memory_id)
        occasions = memory.catalog.occasions(record)
        history, linked = memory.catalog.history(record), memory.catalog.links(record)
    details = {
        "occasions": [asdict(each) | {"via": each.via.columns} for each in occasions],
        "history": [asdict(each) for each in history],
        "links": [{"id": each.id, "by": reason, "text": each.text} for each, reason in linked],
    }
    options.emit(asdict(record) | details, lambda: views.show_record(record, occasions, history, linked))


@app.command()
@command(*STORE_FLAGS)
def edit(
    options: Options,
    memory_id: Annotated[int, Argument(metavar="ID")],
    text: Annotated[list[str] | None, Argument(help="What is true now, or - to read it from stdin.")] = None,
    undo: Annotated[bool, Option("--undo", help="Make this superseded memory current again.")] = False,
) -> None:
    """Supersede a memory with a new text. The old one stays, as history."""
    if bool(text) == undo:
        raise InputError("Give the new text, or --undo alone.")
    with options.settings.open_here() as memory:
        old = memory.catalog.existing(memory_id)
        if undo:
            retired = memory.editor.undo(old)
            instead = f", and supersedes {', '.join(map(str, retired))}" if retired else ""
            result = {"ids": [old.id], "superseded": next(iter(retired), None)}
            options.emit(result, lambda: output.say(f"Memory {old.id} is current again{instead}."))
            return
        ids = memory.editor.edit(old, content := argument_or_stdin(text or []))
    tell_of_masking(content)
    done = f"Memory {ids[0]} supersedes {old.id}. To undo that: camer memory edit {old.id} --undo"
    options.emit({"ids": ids, "superseded": old.id}, lambda: output.say(done))


@app.command()
@command(*STORE_FLAGS)
def stats(options: Options) -> None:
    """Count what is stored."""
    with options.open_store() as memory:
        counted = memory.upkeep.stats() | {"store": options.settings.store_name}
    rows = [(name.replace("_", " "), "none yet" if value is None else value) for name, value in counted.items()]
    options.emit(counted, lambda: output.table((), rows))


app.command()(forget.forget)
app.command("import")(import_export.import_files)
app.command()(import_export.export)
app.command()(maintenance.tidy)
app.command()(maintenance.reindex)
app.command()(profile.profile)


def parse_ids(text: str) -> list[int]:
    if not _IDS.fullmatch(text):
        raise InputError(f"Expected the ids of memories, not '{shorten(text, 40)}'. /memories lists them.")
    return [int(number) for number in re.findall(r"\d+", text)]


def add_text(memory: "Memory", text: str) -> list[int]:
    ids = memory.editor.add(text)
    for line in memory.profile.news():
        output.note(line)
    tell_of_masking(text)
    return ids


def tell_of_masking(text: str) -> None:
    if has_secret(text):
        output.note(MASKED)


def pin_ids_or_text(memory: "Memory", ids_or_text: str) -> list[Record]:
    if _IDS.fullmatch(ids_or_text):
        ids = parse_ids(ids_or_text)
        memory.editor.pin([memory.catalog.existing(each) for each in ids])
    else:
        ids = memory.editor.pin_text(ids_or_text)
        tell_of_masking(ids_or_text)
    return [memory.catalog.existing(each) for each in sorted(set(ids))]


def unpin_ids(memory: "Memory", ids: Sequence[int]) -> list[Record]:
    memory.editor.unpin(records := [memory.catalog.existing(each) for each in dict.fromkeys(ids)])
    return records


def show_pinned(records: Sequence[Record]) -> None:
    for record in records:
        output.say(f"Pinned {record.id}: {shorten(record.text, 70)}")


def show_unpinned(records: Sequence[Record]) -> None:
    for record in records:
        output.say(
            f"Unpinned {record.id}: {shorten(record.text, 70)}" if record.pinned else f"{record.id} was not pinned."
        )


def show_added(ids: Sequence[int]) -> None:
    if ids:
        output.say(f"Remembered as {', '.join(map(str, ids)) if len(ids) < 6 else f'{len(ids)} passages'}.")
    else:
        output.say("Nothing was stored: the text says nothing worth keeping.")
