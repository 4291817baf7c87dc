"""camer backup and camer restore"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...memory import CamerError, InputError
from ...memory.base.locations import is_url
from . import output
from .approver import confirm, has_terminal
from .options import Options, command


@command("store", "config", "json")
def backup(options: Options, file: Annotated[Path, Argument(help="camer restore puts it back.")]) -> None:
    """Copy the whole store, also while it is in use."""
    if not (is_url(options.settings.location) or options.settings.store_path.exists()):
        raise CamerError(f"There is no store at {options.settings.store_path} yet.")
    with options.open_store() as memory:
        memory.maintenance.back_up(file)
    options.emit({"file": file, "bytes": file.stat().st_size}, lambda: output.say(f"Copied the store to {file}."))


@command("store", "config", "json")
def restore(
    options: Options,
    file: Annotated[Path, Argument(help="A file that camer backup wrote. It is not changed.")],
    agreed: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Put a backup in the store's place, for every user. What was forgotten since stays forgotten."""
    from ...memory import restore

    if is_url(options.settings.location):
        raise CamerError("camer restores only a store that is a file. For PostgreSQL, use pg_restore: docs/postgres.md")
    store = options.settings.store_path

    def agree() -> None:
        if agreed:
            return
        if not has_terminal():
            raise InputError("Nothing was restored: there is no terminal to ask on. Give --yes to agree.")
        output.note(f"{file} is sound. It will take the place of {store}, for every user.")
        if not confirm("The present store is kept beside it. Go on?" if store.exists() else "Go on?"):
            raise CamerError("Nothing was restored.")

    done = restore(file, store, agree)
    if done.still_forgotten is None:
        output.error(
            "Warning: there was no readable store to tell what was forgotten since this backup. "
            "Any such text is back: forget it again."
        )

    def show() -> None:
        output.say(f"Restored {store} from {file}.")
        if done.still_forgotten:
            output.say(f"Left out {output.count(done.still_forgotten, 'memory', 'memories')} forgotten since.")
        if done.kept:
            output.say(
                f"The replaced store is kept as {done.kept}. Forgetting does not reach it, so delete it when done."
            )

    options.emit({"file": file, "store": store, **vars(done)}, show)
