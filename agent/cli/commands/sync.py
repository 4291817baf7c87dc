"""camer sync"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ....memory import CamerError, InputError
from .. import output
from ..keyboard import confirm, has_terminal, require_yes
from ..options import STORE_FLAGS, Options, command

if TYPE_CHECKING:
    from ....memory import Memory

_NOUNS = {
    "memories": ("memory", "memories"),
    "exchanges": ("exchange", "exchanges"),
    "messages": ("message", "messages"),
    "changed": ("change to a memory", "changes to memories"),
    "to compare": ("memory to compare", "memories to compare"),
    "calls": ("paid call", "paid calls"),
}


@command("yes", *STORE_FLAGS)
def sync(
    options: Options,
    target: Annotated[str, Argument(metavar="TARGET", help="A store's path, a postgresql:// URL or ssh://HOST.")] = "",
    is_dry: Annotated[bool, Option("--dry-run", help="Say what would move, and change nothing.")] = False,
    only_project: Annotated[
        bool, Option("--project", help="Only what was said in the project that you are in.")
    ] = False,
    program: Annotated[str, Option("--remote-camer", metavar="PATH", help="Where camer is, over ssh.")] = "camer",
    serves: Annotated[bool, Option("--serve-on-stdio", hidden=True)] = False,
) -> None:
    """Merge your memory with another store, both ways. With --scope, only that scope's own."""
    from ....memory import Sync, over_ssh, serve_sync
    from ....memory.base.git import checkout_of
    from ....memory.base.locations import without_password

    with ExitStack() as stack:

        def own() -> "Memory":
            memory = stack.enter_context(options.settings.open_memory(embeds=False)).view(None)
            if not is_dry:
                memory.read_again()  # or each store would go on to read, and so change, what it was sent
                memory.replica.note_paused([checkout_of(each) for each in options.loaded.paused_folders()])
            return memory

        if serves:
            return serve_sync(lambda: own().replica, sys.stdin.buffer, sys.stdout.buffer)
        if not target.strip():
            raise InputError("Name the other store: a path, a postgresql:// URL or ssh://HOST.")
        name, memory = without_password(target), own()
        if target.startswith("ssh://"):
            flags = [*([f"--user={options.settings.user}"] if options.flags["user"] else []), *["--dry-run"] * is_dry]
            there = stack.enter_context(over_ssh(target, program, flags))
        else:
            there = _opened(options, target, memory, stack, is_dry=is_dry).replica

        def agree(*sides: Any) -> None:
            _ask(dict(zip(("this store", name), sides, strict=True)), agreed=options.yes)
            advance[0] = stack.enter_context(output.progress("Syncing", None))

        project = memory.replica.describe(checkout_of(Path())) if only_project else None
        advance: list[Any] = [bool]
        job = Sync(name, options.flags["scope"], project, is_dry)
        sides = job.run(memory.replica, there, agree, lambda count: advance[0](count))
        memory.profile.news()  # they were announced where they were said
    told = {"here": sides[0], "there": sides[1]}
    options.emit({key: vars(side) for key, side in told.items()}, lambda: _show(told, name, is_dry=is_dry))
    for caveat in dict.fromkeys(each for side in sides for each in side.caveats):
        output.note(caveat)
    return None


def _opened(options: Options, target: str, own: "Memory", stack: ExitStack, *, is_dry: bool) -> "Memory":
    """Open the other store with its own embedding model. A new one gets this store's, so nothing is embedded again."""
    import tempfile

    from ....memory.base.locations import is_url

    settings = options.settings
    if is_url(target):
        is_same = target == settings.location
    else:
        path = Path(target).expanduser()
        path = path / "memory.db" if path.is_dir() else path
        is_same = path.exists() and not is_url(settings.location) and path.samefile(settings.store_path)
        if not path.absolute().parent.is_dir():
            raise InputError(f"There is no folder {path.parent}. If it is on a drive, is that plugged in?")
        if not path.exists() and is_dry:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "memory.db")
        elif not (path.exists() or options.yes):
            require_yes(f"There is no store at {path}. Create one, with a copy of your memory?", "Nothing was changed")
        target = str(path)
    if is_same:
        raise InputError("That is this very store. Name another one.")
    theirs = settings.model_copy(update={"store": target, "memory": settings.memory.with_model(own.embedder.name)})
    memory = stack.enter_context(theirs.open_memory(embeds=False)).view(None)
    if not is_dry:
        memory.read_again()
    return memory


def _ask(sides: dict[str, Any], *, agreed: bool) -> None:
    losing = [f"{_listed(side.erased)} from {name}" for name, side in sides.items() if any(side.erased.values())]
    warning = f"What was forgotten or undone in one store is erased in both. This erases {' and '.join(losing)}."
    if most := [name for name, side in sides.items() if side.loses_most]:
        output.note(f"{warning}\nThat is most of {most[0]}, so --yes is not enough.")
        if not confirm("Erase it?"):
            raise (CamerError if has_terminal() else InputError)(
                "Nothing was changed. To agree, run this at a terminal."
            )
    elif losing and not agreed:
        output.note(warning)
        require_yes("Go on?", "Nothing was changed")


def _show(sides: dict[str, Any], name: str, *, is_dry: bool) -> None:
    got, erased = ("would get", "would erase") if is_dry else ("got", "erased")
    for store, side in zip(("This store", name), sides.values(), strict=True):
        loss = f", and {erased} {_listed(side.erased)}" if any(side.erased.values()) else ""
        output.say(f"{store} {got} {_listed(side.added) or 'nothing new'}{loss}.")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(output.count(counts[key], *nouns) for key, nouns in _NOUNS.items() if counts.get(key))
