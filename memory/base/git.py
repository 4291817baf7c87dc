"""Finds a folder's project, and the aliases by which it is known after a rename or in a new clone.

A project is a git repository, which all its worktrees share, or else the folder itself.
"""

import hashlib
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from .text import storable

_LONGEST_POINTER = 4_096
_LONGEST_CONFIG = 1_000_000
_GIT_SECONDS = 2
_REMOTE = re.compile(r'^[ \t]*\[remote[ \t]+"(?P<name>[^"]*)"\](?P<settings>(?:(?!\n[ \t]*\[).)*)', re.I | re.M | re.S)
_URL = re.compile(r'^[ \t]*url[ \t]*=[ \t]*"?([^"\n]*[^"\s])', re.I | re.M)
# Both https://user:token@host:443/team/app.git and git@host:team/app. A colon after one letter is a drive's.
_ADDRESS = re.compile(r"(?:[\w+]+://(?:.*@)?([^/:]+)(?::\d*)?|(?:[^/]*@)?([^/:]{2,}):(?!//))(.*)")
_WORKTREE_OF = re.compile(r"gitdir: (.+?)(?:/\.git)?/worktrees/[^/]+")
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@dataclass(frozen=True)
class Checkout:
    project: str
    """The path of the repository's main folder, or of the folder where there is no repository."""
    root: Path
    """The top of this worktree, or the folder where there is no repository."""
    branch: str | None = None
    git: Path | None = None
    """The repository's own files, which its worktrees share."""

    @property
    def is_repository(self) -> bool:
        """Tell whether it is a git repository. One that holds the whole home folder counts as a plain folder."""
        return self.git is not None and not Path(os.path.expanduser("~")).resolve().is_relative_to(self.root)  # noqa: PTH111

    @property
    def aliases(self) -> list[str]:
        """Return hashes of all that tells this repository from others, the surest first. A plain folder has none."""
        return [*self.own_aliases, *([self.shared_alias] if self.shared_alias else [])]

    @cached_property
    def own_aliases(self) -> list[str]:
        """Return the aliases that last through a rename or a move, and that no other clone has."""
        with suppress(OSError):
            if self.git and self.is_repository:
                made = (self.git / "description").stat()  # git writes this file once, with the repository
                # A move to another disk keeps the time alone, which two repositories can share.
                marks = filter(None, (made.st_ino, self.shared_alias))
                return [alias("made", f"{made.st_mtime_ns} {mark}") for mark in marks]
        return []

    @cached_property
    def shared_alias(self) -> str | None:
        """Return the alias that all its clones have."""
        if not (self.git and self.is_repository):
            return None
        remotes = {each["name"]: each["settings"] for each in _REMOTE.finditer(_text(self.git / "config"))}
        if url := _URL.search(remotes.get("origin", "")):
            return _origin_alias(url[1], Path(self.project))
        return None if remotes or (self.git / "shallow").exists() else _first_commit_alias(self.git)


def checkout_of(folder: Path) -> Checkout:
    """Find a folder's checkout by reading git's files, which works where git is missing or distrusts the owner."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        pointer = _line(root / ".git")
        git = root / pointer.removeprefix("gitdir: ") if pointer else root / ".git"
        if head := _line(git / "HEAD"):
            shared = (git / common).resolve() if (common := _line(git / "commondir")) else None
            project = root if shared is None else shared.parent if shared.name == ".git" else shared
            branch = head.removeprefix("ref: refs/heads/")
            return Checkout(
                storable(str(project)), root, None if branch in (head, ".invalid") else branch, shared or git
            )
    return Checkout(storable(str(folder)), folder)


def checkouts_around(folder: Path) -> list[Checkout]:
    """Return the folder's checkout, then those that it lies in, as a submodule does.

    Renaming a repository cuts its worktrees off until git repairs them. Such a one is listed under the old name.
    """
    folder = folder.resolve()
    found = [checkout_of(folder)]
    for root in (folder, *folder.parents):
        if os.path.lexists(root / ".git"):
            if (checkout := checkout_of(root)).git and checkout.root == root:
                found.append(checkout)
            elif main := _WORKTREE_OF.fullmatch(_line(root / ".git")):
                found.append(Checkout(storable(os.path.normpath(root / main[1])), root))
    return list(dict.fromkeys(found))


def alias(kind: str, value: str) -> str:
    """Return the hash that is stored in place of a path, a remote or a commit."""
    return hashlib.blake2b(f"{kind}\0{value}".encode(errors="replace"), digest_size=16).hexdigest()


def name_from(project: str | None, here: str | None) -> str | None:
    """Return a project's short name as it is shown in the project `here`, or None if it is that one."""
    if not project or project == here:
        return None
    path = PurePath(project)
    return f"{path.parent.name}/{path.name}" if here and path.name == PurePath(here).name else path.name or project


def _origin_alias(url: str, project: Path) -> str:
    """Return a remote's alias, the same by ssh and https. Credentials are left out, since they change."""
    if address := _ADDRESS.fullmatch(url):
        path = address[3].partition("?")[0].strip("/").removesuffix(".git")
        return alias("origin", f"{address[1] or address[2]}/{path}".lower())
    source = Path(os.path.realpath(project / url.removeprefix("file://").replace("\0", "")))
    return alias("path", storable(str(source.parent if source.name == ".git" else source)))


def _first_commit_alias(git: Path) -> str | None:
    command = ["git", "--git-dir", str(git), "rev-list", "--max-parents=0", "--first-parent", "--format=%T", "HEAD"]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS, check=True)
        # A script can give many repositories the same empty first commit.
        if _EMPTY_TREE not in (first := done.stdout.decode(errors="replace")):
            return alias("commit", first)
    return None


def _line(file: Path) -> str:
    return _text(file, _LONGEST_POINTER).partition("\n")[0].strip()


def _text(file: Path, most: int = _LONGEST_CONFIG) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open(encoding="utf-8", errors="replace") as text:
                return text.read(most)
    return ""
