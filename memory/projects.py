"""Which project a folder is part of: its git repository, which all worktrees share, or else the folder itself."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from .text.cleaning import storable

_LONGEST_POINTER = 4_096


@dataclass(frozen=True)
class Checkout:
    project: str
    root: Path
    """The top of this worktree, or the folder where there is no repository."""
    branch: str | None = None


def checkout_of(folder: Path) -> Checkout:
    """By git's own files (gitrepository-layout), so it works where git is missing or distrusts the owner."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        pointer = _line(root / ".git")
        git = root / pointer.removeprefix("gitdir: ") if pointer else root / ".git"
        if head := _line(git / "HEAD"):
            project = (git / common).resolve() if (common := _line(git / "commondir")) else root
            project = project.parent if project.name == ".git" else project
            branch = head.removeprefix("ref: refs/heads/")
            return Checkout(storable(str(project)), root, None if branch in (head, ".invalid") else branch)
    return Checkout(storable(str(folder)), folder)


def name_from(project: str | None, here: str | None) -> str | None:
    """What to call a project in another one. None if there is no other to tell it from."""
    if not project or project == here:
        return None
    path = PurePath(project)
    return f"{path.parent.name}/{path.name}" if here and path.name == PurePath(here).name else path.name or project


def _line(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open(encoding="utf-8", errors="replace") as text:
                return text.readline(_LONGEST_POINTER).strip()
    return ""
