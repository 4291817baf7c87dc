"""The helper's socket, and who may share it: one user's processes, with the same code and the same sandbox."""

import fcntl
import hashlib
import os
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .... import memory, tools

_LONGEST_START = 15

_AGENT = Path(__file__).parents[2]

CREDENTIALS = struct.Struct("iII")
"""A process, its user and its group, as the kernel reports the other end of a socket."""

_RIGHTS = ("Uid:", "Gid:", "Groups:", "CapEff:", "CapBnd:", "NoNewPrivs:", "Seccomp")


class Address:
    def __init__(self, folder: int) -> None:
        """`folder` is a descriptor, so the folder that was checked is the one used, and no path is too long."""
        self.folder = folder
        self.path = Path(f"/proc/self/fd/{folder}/{installation()}.sock")
        self._starting = self.path.with_suffix(".starting")

    @classmethod
    def open(cls, runtime: str | None = None) -> "Address":
        """Open the user's folder for sockets. Raise OSError if there is none that is the user's alone."""
        base = runtime or os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
        path = Path(base, f"camer-helper-{os.geteuid()}")
        with suppress(FileExistsError):
            path.mkdir(mode=0o700)
        found = os.fstat(folder := os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))
        if found.st_uid != os.geteuid() or found.st_mode & 0o077:
            os.close(folder)
            raise PermissionError(f"{path} is not yours alone")
        return cls(folder)

    def close(self) -> None:
        os.close(self.folder)

    def claim(self, *, replacing: bool) -> socket.socket:
        """Return a new listening socket at this address. Raise OSError if another command was quicker."""
        fcntl.flock(self.folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            if not replacing and self._is_listening():
                raise FileExistsError(self.path)
            self.path.unlink(missing_ok=True)
            self._starting.touch(0o600)
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(str(self.path))
            self.path.chmod(0o600)
            listener.listen()
            return listener
        finally:
            fcntl.flock(self.folder, fcntl.LOCK_UN)

    def inode(self) -> int:
        """Return the socket's inode, which changes when a new helper takes the address. 0 if none has it."""
        with suppress(OSError):
            return self.path.stat().st_ino
        return 0

    def time_left_to_start(self) -> float:
        """Return how long to wait for a helper that is starting. It will have litellm sooner than we would."""
        with suppress(OSError):
            return min(_LONGEST_START, self._starting.stat().st_mtime + _LONGEST_START - time.time())
        return 0

    def mark_ready(self) -> None:
        self._starting.unlink(missing_ok=True)

    def give_up(self) -> None:
        self.mark_ready()
        self.path.unlink(missing_ok=True)

    def _is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            return probe.connect_ex(str(self.path)) == 0


def installation() -> str:
    """Return a digest of the installation and sandbox. Commands with the same one share a helper."""
    # A helper inherits these, and a background job's must not slow the user's own commands.
    pace = [os.nice(0), sorted(os.sched_getaffinity(0))]
    return _digest([sys.prefix, str(_AGENT.resolve()), *confinement(), str(pace)])[:16]


@cache
def code_version() -> str:
    """Return a digest of the code's files. An editable install changes without a new version number."""
    litellm = find_spec("litellm")
    entry = Path(litellm.origin if litellm and litellm.origin else sys.executable)
    packages = (_AGENT, Path(memory.__file__).parent, Path(tools.__file__).parent)
    # Installing or removing any package changes the folder that holds litellm.
    files = [sys.executable, entry, entry.parents[1], *(file for each in packages for file in _sources(each))]
    stamps = sorted(f"{each.st_ino} {each.st_size} {each.st_mtime_ns}" for each in map(os.stat, files))
    return _digest([sys.version, import_path(), *stamps])


def import_path() -> str:
    """Return PYTHONPATH with absolute paths, so that it means the same in any folder."""
    written = os.environ.get("PYTHONPATH")
    return os.pathsep.join(map(os.path.abspath, written.split(os.pathsep))) if written else ""


def _sources(package: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(package):
        inner[:] = [name for name in inner if name != "__pycache__"]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def confinement(pid: int | str = "self") -> list[str]:
    """Return what confines a process: root, namespaces, rights and labels. Raise OSError if it cannot be read."""
    process = Path("/proc", str(pid))
    root = (process / "root").stat()
    namespaces = sorted(str(each.readlink()) for each in (process / "ns").iterdir() if "_for_" not in each.name)
    status = (process / "status").read_text(errors="replace").splitlines()
    rights = [line for line in status if line.startswith(_RIGHTS)]
    labels = [_read_or_empty(process / name) for name in ("cgroup", "attr/current")]
    return [f"{root.st_dev}:{root.st_ino}", *namespaces, *rights, *labels]


def is_sandboxed() -> bool:
    """Return whether NoNewPrivs is set. Landlock and seccomp need it, and /proc does not show their rules."""
    return "NoNewPrivs:\t1" in confinement()


def is_same_user_and_sandbox(credentials: bytes) -> bool:
    """Check a socket's other end. The helper must neither widen nor narrow what its caller can reach."""
    pid, user, _ = CREDENTIALS.unpack(credentials)
    try:
        return user == os.geteuid() and confinement(pid) == confinement()
    except OSError:
        return False


def _read_or_empty(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # a kernel with no security module has no label to read
        return ""
