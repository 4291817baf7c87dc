"""Where the user is working, as the model is told it."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..memory.base.git import checkout_of
from ..memory.base.text import ENCODINGS, clean, decoded

MOST_NOTES = 32_000
"""Characters of AGENTS.md, all files together."""


@dataclass(frozen=True)
class Notes:
    path: Path
    text: str
    notice: str


@dataclass(frozen=True)
class Workplace:
    folder: str
    system: str
    shell: str
    branch: str | None
    notes: tuple[Notes, ...]


def workplace(folder: Path, *, with_notes: bool) -> Workplace:
    checkout, folder = checkout_of(folder), folder.resolve()
    system = {"Darwin": "macOS"}.get(platform.system(), platform.system())
    shell = Path(os.environ.get("SHELL") or os.environ.get("COMSPEC") or "sh").name
    notes = tuple(_notes(checkout.root, folder)) if with_notes else ()
    return Workplace(clean(str(folder)), system, clean(shell), checkout.branch, notes)


def _notes(root: Path, folder: Path) -> Iterator[Notes]:
    """Yield each AGENTS.md from the repository's top down to the folder, so that the nearest comes last."""
    room = MOST_NOTES
    for each in reversed((folder, *folder.parents)):
        if each.is_relative_to(root) and os.path.lexists(path := each / "AGENTS.md"):
            yield (notes := _read(path, room))
            room -= len(notes.text)


def _read(path: Path, room: int) -> Notes:
    # A clone's link could point at any of the user's files, an untracked .env beside it included.
    if path.is_symlink() or not path.is_file():
        return Notes(path, "", f"Not using {path}: it is not an ordinary file.")
    try:
        with path.open("rb") as file:
            content = file.read(4 * MOST_NOTES)
            content += file.readline(MOST_NOTES)  # so that no character is cut in two
    except OSError as error:
        return Notes(path, "", f"Not using {path}: {error.strerror}.")
    if (text := decoded(content)) is None:
        return Notes(path, "", f"Not using {path}: it is not {ENCODINGS} text.")
    cut = f" Only its first {room:,} characters fit." if len(text) > room else ""
    return Notes(path, clean(text[:room]).strip(), f"Using {path}.{cut} (The setting agents_md turns this off.)")
