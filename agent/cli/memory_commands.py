"""camer memory ..."""

from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from ...memory import InputError
from . import memory_actions, output, views
from .inputs import argument_or_stdin
from .options import STORE_FLAGS, Options, command

app = typer.Typer(help="See and control what is remembered.", no_args_is_help=True)


@app.command()
@command(*STORE_FLAGS)
def add(options: Options, text: Annotated[list[str], Argument(help="The text, or - to read it from stdin.")]) -> None:
    """Store something without asking a model."""
    if not (content := argument_or_stdin(text)).strip():
        raise InputError("The text is empty. Say what to remember.")
    with options.open_memory() as memory:
        ids = memory.add(content)
    options.emit({"ids": ids}, lambda: memory_actions.show_added(ids))


@app.command("list")
@command(*STORE_FLAGS)
def list_memories(
    options: Options,
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only this many of the latest.")] = None,
    pinned: Annotated[bool, Option("--pinned", help="Only the pins.")] = False,
) -> None:
    """List memories, oldest first."""
    with options.open_store() as store:
        records = store.memories.pinned() if pinned else memory_actions.latest(store, limit)
    show = memory_actions.show_pins if pinned else memory_actions.show_list
    options.emit([asdict(record) for record in records], lambda: show(records))


@app.command()
@command(*STORE_FLAGS)
def search(
    options: Options,
    query: Annotated[list[str], Argument(help="What to look for.")],
    limit: Annotated[int, Option("--limit", "-n", "-k", min=1, help="Most results.")] = 10,
    explain: Annotated[bool, Option("--explain", help="Show what a prompt would get, why, and what not.")] = False,
) -> None:
    """Find memories, however faded. It changes nothing."""
    with options.open_memory() as memory:
        if not explain:
            hits = memory.search(" ".join(query), k=limit)
            options.emit([views.hit_json(hit) for hit in hits], lambda: memory_actions.show_search(hits))
            return
        recall = memory.recall(" ".join(query), learn=False)
    groups = ((True, recall.hits[:limit]), (False, recall.left_out))
    explained = [views.hit_json(hit) | {"in_prompt": used} for used, group in groups for hit in group]
    options.emit(explained, lambda: views.show_reasons(recall.hits[:limit], recall.left_out))


@app.command()
@command(*STORE_FLAGS)
def pin(options: Options, what: Annotated[list[str], Argument(metavar="ID...|TEXT")]) -> None:
    """Send memories, or a new instruction, with every prompt."""
    with options.settings.open_core() as core:
        records = memory_actions.pin(core, " ".join(what))
    options.emit({"pinned": [record.id for record in records]}, lambda: memory_actions.show_pinned(records))


@app.command()
@command(*STORE_FLAGS)
def unpin(options: Options, ids: Annotated[list[int], Argument(metavar="ID...")]) -> None:
    """Make pins ordinary memories again."""
    with options.open_memory() as memory:
        records = memory_actions.unpin(memory, ids)
    options.emit({"unpinned": [record.id for record in records]}, lambda: memory_actions.show_unpinned(records))


@app.command()
@command(*STORE_FLAGS)
def show(options: Options, memory_id: Annotated[int, Argument(metavar="ID")]) -> None:
    """Show one memory in full."""
    with options.open_memory() as memory:
        record = memory_actions.existing(memory, memory_id)
    shown = {"at": views.when(record.at), "keywords": ", ".join(record.keywords), "weight": f"{record.weight:.3f}"}
    rows = [(name, value) for name, value in (asdict(record) | shown).items() if value is not None]
    options.emit(asdict(record), lambda: output.table((), rows))


@app.command()
@command(*STORE_FLAGS)
def forget(options: Options, ids: Annotated[list[int], Argument(metavar="ID...")]) -> None:
    """Remove memories. The transcript stays."""
    with options.open_memory() as memory:
        records = memory_actions.forget(memory, ids)
    options.emit({"forgotten": [record.id for record in records]}, lambda: memory_actions.show_forgotten(records))


@app.command()
@command(*STORE_FLAGS)
def stats(options: Options) -> None:
    """Count what is stored."""
    with options.open_store() as store:
        counted = asdict(store.memories.stats())
    path = options.settings.store_path
    counted |= {"store": str(path), "bytes": path.stat().st_size}
    rows = [(name.replace("_", " "), "none yet" if value is None else value) for name, value in counted.items()]
    options.emit(counted, lambda: output.table((), rows))
