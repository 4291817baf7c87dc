"""The helper's socket, who may share it, and how messages cross it."""

import fcntl
import marshal
import os
import socket
import struct
import sys
import time
import zlib
from contextlib import suppress

# The client imports this file, so it does without pathlib, which is slow to import.

_PROTOCOL = 2
_LENGTH = struct.Struct("!I")
_RIGHTS = ("Uid:", "Gid:", "Groups:", "CapEff:", "CapBnd:", "NoNewPrivs:", "Seccomp")
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS


class Address:
    def __init__(self, runtime: str | None = None) -> None:
        """Open the user's folder for sockets. Raise OSError if there is none that is the user's alone."""
        base = runtime or os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
        path = os.path.abspath(os.path.join(base, f"camer-helper-{os.geteuid()}"))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
        self.base, self._folder = os.path.dirname(path), os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        if (found := os.fstat(self._folder)).st_uid != os.geteuid() or found.st_mode & 0o077:
            self.close()
            raise PermissionError(f"{path} is not yours alone")
        # Through the descriptor, the folder that was checked is the one used, and no path is too long.
        folder = f"/proc/self/fd/{self._folder}" if sys.platform == "linux" else path
        installation = ascii([_PROTOCOL, sys.prefix, os.path.realpath(__file__), confinement(os.getpid())])
        name = f"{folder}/{zlib.crc32(installation.encode()):08x}"
        self.socket, self._lock = f"{name}.sock", f"{name}.lock"

    def close(self) -> None:
        os.close(self._folder)

    def claim(self) -> int:
        """Return a descriptor that the one helper holds from its start to its end. Raise OSError if it is taken."""
        lock = os.open(self._lock, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(lock)
            raise
        return lock

    def keep_for(self, seconds: float) -> None:
        """Set when the helper ends. That is kept as a file's time, so that its copies can change it."""
        with suppress(OSError, OverflowError):
            os.utime(self._lock, (end := time.time() + min(seconds, 10**9), end))

    def has_expired(self) -> bool:
        with suppress(OSError):
            return os.stat(self._lock).st_mtime < time.time() or not os.path.exists(self.socket)
        return True

    def withdraw(self) -> None:
        with suppress(OSError):
            os.unlink(self.socket)


def confinement(pid: int) -> list[str]:
    """Return what confines a process: root, namespaces, rights and labels. Raise OSError if it is in a sandbox."""
    if sys.platform != "linux":
        import ctypes

        if ctypes.CDLL(None).sandbox_check(pid, None, 0):
            raise PermissionError("this command runs in a sandbox")
        return []
    root, spaces = os.stat(f"/proc/{pid}/root"), os.listdir(f"/proc/{pid}/ns")
    namespaces = sorted(os.readlink(f"/proc/{pid}/ns/{each}") for each in spaces if "_for_" not in each)
    rights = [line for line in about(pid, "status").splitlines() if line.startswith(_RIGHTS)]
    if not rights or "NoNewPrivs:\t1" in rights:  # Landlock and seccomp need that, and /proc does not show their rules
        raise PermissionError("this command runs in a sandbox")
    return [f"{root.st_dev}:{root.st_ino}", *namespaces, *rights, about(pid, "attr/current")]


def about(pid: int, name: str) -> str:
    with suppress(OSError), open(f"/proc/{pid}/{name}", errors="replace") as file:
        return file.read()
    return ""


def checked_peer(connection: socket.socket) -> int:
    """Return the process at the other end. The helper must neither widen nor narrow what its caller can reach."""
    if sys.platform == "linux":
        pid = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
    else:
        pid = connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    if confinement(pid) != confinement(os.getpid()):
        raise PermissionError("another user's process, or one in a sandbox, is at the other end")
    return pid


def send(connection: socket.socket, message: dict[str, object] | str | int) -> None:
    content = marshal.dumps(message)  # pyright: ignore[reportArgumentType]
    connection.sendall(_LENGTH.pack(len(content)) + content)


def receive(connection: socket.socket) -> object:
    return marshal.loads(_exactly(connection, *_LENGTH.unpack(_exactly(connection, _LENGTH.size))))


def _exactly(connection: socket.socket, length: int) -> bytes:
    content = b""
    while len(content) < length:
        if not (more := connection.recv(length - len(content))):
            raise ConnectionResetError("the other side hung up")
        content += more
    return content
