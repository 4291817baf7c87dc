"""The helper's process. It waits for callers, and forks a copy of itself for each.

It reads nothing that a caller sends, so only the copy, which ends with its command, holds a key or any text. Where a
fork is not safe, it runs one command itself, and starts the next helper.
"""

import fcntl
import gc
import io
import locale
import os
import re
import resource
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, Protocol, cast

import psutil

from . import caller
from .address import Address, about, checked_peer, receive, send
from .client import OTHER_CODE

_SECONDS_TO_ASK = 1
_LOGIN_SESSION = re.compile(r"/user\.slice/user-\d+\.slice/session-[^/]+\.scope")


class Program(Protocol):
    """What the helper has loaded. It is asked in the caller's folder and environment."""

    def is_outdated(self) -> bool: ...
    def minutes_or_obstacle(self) -> float | str:
        """Return how long the helper is to stay after this command, or why the command must run by itself."""
        ...

    def run(self) -> int: ...


def serve(address: Address, minutes: float, program: Program, launch_next: Callable[[], None]) -> NoReturn:
    """Serve until no command has come for a while. The standard input is the lock that `Address.claim` gave."""

    def end(*_: object) -> NoReturn:
        address.withdraw()
        os._exit(0)

    # A thread's locks would stay locked in a copy. On macOS, a copy may crash in the system's own libraries.
    forks = sys.platform == "linux" and psutil.Process().num_threads() == 1
    gc.freeze()  # or a copy's collections would touch every page
    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that copies leave no zombies
    address.withdraw()
    address.keep_for(60 * minutes)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address.socket)
    listener.listen()
    listener.settimeout(1)
    while not address.has_expired():
        with suppress(OSError), listener.accept()[0] as connection:
            pid = checked_peer(connection)
            send(connection, "")
            if not forks:
                connection.settimeout(_SECONDS_TO_ASK)
                if not connection.recv(1, socket.MSG_PEEK):
                    continue  # it only looked whether we are ready
                connection.settimeout(None)
                address.withdraw()
            if not forks or os.fork() == 0:
                try:
                    listener.close()
                    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                    for number in (signal.SIGTERM, signal.SIGCHLD):
                        signal.signal(number, signal.SIG_DFL)
                    (os.setsid if forks else launch_next)()
                    _take(connection, pid, address, program)
                finally:
                    os._exit(0)
    end()


def _take(connection: socket.socket, pid: int, address: Address, program: Program) -> None:
    request = cast(dict[str, Any], receive(connection))
    if program.is_outdated():
        address.withdraw()  # the helper ends within a second
        return send(connection, OTHER_CODE)
    try:
        _adopt(request, pid)
        minutes = program.minutes_or_obstacle()
    except (OSError, ValueError) as error:
        minutes = f"it cannot run as this command does ({error})"
    send(connection, minutes if isinstance(minutes, str) else os.getpid())
    *streams, lifeline = socket.recv_fds(connection, 1, 4)[1]
    _attach(streams, request["encodings"][1])
    _end_with(lifeline)
    address.keep_for(60 * float(minutes))
    caller.pid, caller.wait_for_terminal = pid, lambda: (send(connection, ""), receive(connection))
    code = program.run()
    os.closerange(0, 3)  # whoever reads our output need not wait for this large process to be torn down
    return send(connection, code)


def _adopt(request: Mapping[str, Any], pid: int) -> None:
    """Take on all that a process inherits from the one that starts it. Limits come from the kernel, not the caller."""
    if request["encodings"][0] != sys.getfilesystemencoding():
        raise ValueError("file names have another encoding")
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv, sys.path[:], tempfile.tempdir = request["arguments"], request["path"], None
    os.chdir(request["folder"])
    os.umask(request["umask"])
    time.tzset()
    with suppress(locale.Error):
        locale.setlocale(locale.LC_CTYPE, "")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    for number in request["ignored"]:
        signal.signal(number, signal.SIG_IGN)
    os.setpriority(os.PRIO_PROCESS, 0, os.getpriority(os.PRIO_PROCESS, pid))
    if sys.platform == "linux":
        os.sched_setaffinity(0, os.sched_getaffinity(pid))
        for limit in (getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")):
            resource.setrlimit(limit, resource.prlimit(pid, limit))
        _join_control_group(pid)


def _join_control_group(pid: int) -> None:
    """Each terminal and editor has its own group, and a group can limit what its processes do."""
    for line in set(about(pid, "cgroup").splitlines()) - set(about(os.getpid(), "cgroup").splitlines()):
        _, controllers, group = line.split(":", 2)
        try:
            Path("/sys/fs/cgroup", controllers.removeprefix("name="), group[1:], "cgroup.procs").write_text("0")
        except OSError:
            if not _LOGIN_SESSION.fullmatch(group):  # that one is root's, and is no sandbox
                raise


def _attach(streams: list[int], encoding: str) -> None:
    for number, (name, theirs) in enumerate(zip(("stdin", "stdout", "stderr"), streams, strict=True)):
        os.dup2(theirs, number)
        os.close(theirs)
        raw = io.FileIO(number, "w" if number else "r", closefd=False)
        by_line = number == 2 or raw.isatty() or bool(os.environ.get("PYTHONUNBUFFERED"))
        buffer: Any = io.BufferedWriter(raw) if number else io.BufferedReader(raw)
        stream = io.TextIOWrapper(buffer, encoding, newline="\n", line_buffering=by_line)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _end_with(lifeline: int) -> None:
    """End this process when the caller's has ended, however that came about."""
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":  # this also works while Ctrl-Z has stopped us
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=lambda: (os.read(lifeline, 1), os._exit(1)), daemon=True).start()


@contextmanager
def watching_reads() -> Generator[set[str]]:
    """Collect the name of each variable that is looked up. litellm reads some 400 as it loads."""
    read: set[str] = set()
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def watched(environment: object, name: str | bytes) -> object:
        read.add(os.fsdecode(name))
        return look_up(environment, name)

    kind.__getitem__ = watched
    try:
        yield read
    finally:
        kind.__getitem__ = look_up
