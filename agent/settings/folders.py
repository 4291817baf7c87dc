"""Which entry of `paused` or `scopes` covers a folder. An entry follows its repository through worktrees and renames.

The config names paths, so a small file beside the store notes where each covered repository has been. It is this
machine's alone, and works where the store cannot be reached.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ...memory.base.git import Checkout, checkout_of, checkouts_around
from ...tools.atomic import replacing
from .fields import folders_path


class _Notes(BaseModel, defer_build=True):
    repositories: dict[str, list[str]] = {}
    """The paths that a repository has had, by each of its aliases."""


def resolved(entries: Iterable[str], base: Path) -> dict[Path, str]:
    return {(base / Path(entry).expanduser()).resolve(): entry for entry in entries}


def covering(entries: dict[Path, str], folder: Path, *, with_clones: bool) -> str | None:
    """Return the entry that is closest above the folder, here or where its repository is or was.

    Any folder can claim a remote, so only `with_clones` does the same origin count as the same repository.
    """
    if not entries:
        return None
    _note_repositories(entries, around := checkouts_around(folder))
    above = (
        (steps, rank, entries[each])
        for rank, place in enumerate(_places(folder, around, with_clones=with_clones))
        for steps, each in enumerate((place, *place.parents))
        if each in entries
    )
    return min(above, default=(0, 0, None))[2]


def same_places(folder: Path) -> list[Path]:
    """Return the folder, then its place in the repository's main folder and in those that the repository has had."""
    return _places(folder, checkouts_around(folder), with_clones=True)


def drop_former_places(folder: Path) -> None:
    notes = _read()
    if noted := notes.repositories.keys() & checkout_of(folder).aliases:
        notes.repositories = {alias: paths for alias, paths in notes.repositories.items() if alias not in noted}
        _write(notes)


def _places(folder: Path, around: Sequence[Checkout], *, with_clones: bool) -> list[Path]:
    known, places = _read().repositories, list[Path]()
    for checkout in around:
        aliases = checkout.aliases if with_clones else checkout.own_aliases
        roots = (checkout.root, checkout.project, *(path for each in aliases for path in known.get(each, ())))
        places += [Path(root) / folder.resolve().relative_to(checkout.root) for root in roots]
    return list(dict.fromkeys(places))


def _note_repositories(entries: dict[Path, str], around: Sequence[Checkout]) -> None:
    """Note those that an entry names, before they can be renamed, and those `around` that lie under an entry."""
    notes, is_changed = _read(), False
    noted = {path for paths in notes.repositories.values() for path in paths}
    checkouts = [each for each in map(checkout_of, filter(Path.is_dir, entries)) if each.project not in noted]
    for here in around:
        if any(Path(here.project).is_relative_to(each) or each.is_relative_to(here.project) for each in entries):
            checkouts.append(here)
    for checkout in checkouts:
        for alias in checkout.aliases:
            if checkout.project not in (paths := notes.repositories.setdefault(alias, [])):
                paths.append(checkout.project)
                is_changed = True
    if is_changed:
        _write(notes)


def _read() -> _Notes:
    with suppress(OSError, ValueError):
        return _Notes.model_validate(json.loads(folders_path().read_bytes()))
    return _Notes()


def _write(notes: _Notes) -> None:
    """If two processes write at once, the note that is lost is made again on the next visit."""
    with suppress(OSError):
        folders_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folders_path(), 0o600) as file:
            file.write(json.dumps(notes.model_dump()).encode())
