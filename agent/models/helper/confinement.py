"""Who a process is and what holds it in. The helper must neither widen nor narrow what its caller can reach."""

import os
import struct
from pathlib import Path

CREDENTIALS = struct.Struct("iII")
"""A process, its user and its group, as the kernel reports the other end of a socket."""

_RIGHTS = ("Uid:", "Gid:", "Groups:", "CapEff:", "CapBnd:", "NoNewPrivs:", "Seccomp")


def confinement(pid: int | str = "self") -> list[str]:
    """Raises OSError for a process that is gone, or that this one may not look at."""
    process = Path("/proc", str(pid))
    root = (process / "root").stat()
    namespaces = sorted(str(each.readlink()) for each in (process / "ns").iterdir() if "_for_" not in each.name)
    status = (process / "status").read_text(errors="replace").splitlines()
    rights = [line for line in status if line.startswith(_RIGHTS)]
    labels = [_if_present(process / name) for name in ("cgroup", "attr/current")]
    return [f"{root.st_dev}:{root.st_ino}", *namespaces, *rights, *labels]


def is_sandboxed() -> bool:
    """Landlock and a process's own seccomp filter both need this flag, and /proc does not show their rules."""
    return "NoNewPrivs:\t1" in confinement()


def is_our_equal(credentials: bytes) -> bool:
    pid, user, _ = CREDENTIALS.unpack(credentials)
    try:
        return user == os.geteuid() and confinement(pid) == confinement()
    except OSError:
        return False


def _if_present(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # a kernel with no security module has no label to read
        return ""
