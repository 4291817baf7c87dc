"""Puts a backup in the store's place, without what was forgotten since."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import InputError, StoreError
from ..store import Store
from ..store.database import Caller
from ..store.sqlite.database import SqliteDatabase
from ..store.sqlite.restore import Forgotten, vacated
from .forgetting import erase_with_rules


@dataclass(frozen=True)
class Restored:
    kept: Path | None
    """Where the replaced store is, if there was one."""
    still_forgotten: int | None
    """How many of the backup's memories were left out. None if no old store could tell what was forgotten."""


def restore(backup: Path, store: Path, agree: Callable[[], None]) -> Restored:
    """`agree` is called once the checks have passed, and raises to call it off."""
    if not backup.is_file():
        raise InputError(f"There is no file {backup}. Name one that camer backup wrote.")
    if store.exists() and backup.samefile(store):
        raise InputError(f"{backup} is the store itself. Name a backup.")
    with closing(_checked(backup)) as database:
        with vacated(store):
            pass  # no one is asked in vain, and no one is locked out while the question waits
        agree()
        with vacated(store) as old:
            forgotten = Forgotten.read(old.db) if old.db else None
            erased = _forget_again(database, forgotten) if forgotten else None
            return Restored(old.replace_with(database), erased)


def _checked(backup: Path) -> SqliteDatabase:
    try:
        database = SqliteDatabase(backup, detached=True)
        try:
            if database.was_blank:
                raise StoreError("is empty")
            if faults := database.faults():
                raise StoreError(f"is damaged ({faults[0].splitlines()[-1]})")
        except BaseException:
            database.close()
            raise
    except StoreError as error:
        fault = str(error).removeprefix(f"{backup} ").partition(". ")[0]  # its advice is meant for a store
        raise StoreError(f"{backup} {fault}, so it was not restored. The store is unchanged.") from error
    return database


def _forget_again(database: SqliteDatabase, forgotten: Forgotten) -> int:
    forgotten.carry_over(database)
    erased = 0
    for name in forgotten.users:
        store = Store(database, Caller(name))
        erased_before = store.sync.erased(0, 2**62)
        found = forgotten.matches(database, name, store.owner.user)
        selection = store.copies.of_memories(found.memories)
        selection.exchanges |= found.exchanges
        selection.inputs |= found.inputs
        selection.variables |= found.variables
        selection.labels |= found.labels
        if selection:
            erase_with_rules(store.erasure, store.standing, selection)
            erased += len(selection.memories)
        # Hashes also match equal words on other occasions, so what they erased here must not travel.
        store.sync.start_afresh([*erased_before, *forgotten.identities(name)])
    database.rewrite()  # the backup's free space can hold forgotten text too
    return erased
