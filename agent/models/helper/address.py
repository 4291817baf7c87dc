"""The helper's socket, in a folder that only the user can enter."""

import fcntl
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from .identity import installation

_LONGEST_START = 15


class Address:
    def __init__(self, folder: int) -> None:
        """By descriptor, so that the folder that was checked is the one used, and no path is too long for a socket."""
        self.folder = folder
        self.path = Path(f"/proc/self/fd/{folder}/{installation()}.sock")
        self._starting = self.path.with_suffix(".starting")

    @classmethod
    def open(cls, runtime: str | None = None) -> "Address":
        """Raises OSError if there is no folder that is the user's alone."""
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
        """A new listening socket. Raises OSError if another command was quicker."""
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
        """It changes when a new helper takes the address, and is 0 when none has it."""
        with suppress(OSError):
            return self.path.stat().st_ino
        return 0

    def time_left_to_start(self) -> float:
        """A helper that is still importing litellm will be done sooner than a command that begins to."""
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
