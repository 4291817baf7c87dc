"""The process that waits. It reads nothing that a caller sends, so it never holds a key or a prompt."""

import gc
import json
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NoReturn

from ....memory.base.offline import keep_offline
from ..model import load_litellm
from . import child
from .address import Address
from .confinement import CREDENTIALS, is_our_equal
from .identity import code_version
from .preload import preload
from .protocol import Greeting, send_frame
from .variables import watching_reads

_SECONDS_BETWEEN_CHECKS = 1


def main(address: Address, listener: socket.socket, inode: int, idle_seconds: float) -> NoReturn:
    def end(*_: object) -> NoReturn:
        with suppress(OSError):
            if address.inode() == inode:
                address.give_up()
        os._exit(0)

    # A handler that raised would be lost during a fork, whose hooks ignore exceptions.
    signal.signal(signal.SIGTERM, end)
    try:
        greeting, set_by_litellm = _get_ready()
        address.mark_ready()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that children leave no zombies
        for connection in _callers(address, inode, listener, idle_seconds):
            with connection, suppress(OSError):
                if is_our_equal(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)):
                    send_frame(connection, greeting)
                    if os.fork() == 0:
                        _become_child(listener, connection, set_by_litellm)
    finally:
        end()


def _get_ready() -> tuple[bytes, dict[str, str]]:
    version = code_version()  # first, so that a file that changes while loading counts as changed
    gc.disable()
    warnings.simplefilter("ignore")
    keep_offline()
    before = dict(os.environ)
    with watching_reads() as fixed:
        preload(**json.load(sys.stdin))
    load_litellm()
    if threading.active_count() > 1:
        raise RuntimeError("A library has started a thread, whose locks a fork would inherit.")
    gc.freeze()  # or a child's collections would copy every page
    gc.enable()
    set_by_litellm = {name: value for name, value in os.environ.items() if before.get(name) != value}
    return json.dumps(vars(Greeting(version, fixed))).encode(), set_by_litellm


def _callers(address: Address, inode: int, listener: socket.socket, idle: float) -> Iterator[socket.socket]:
    """Until none has come for `idle` seconds, or the socket is removed or replaced."""
    listener.settimeout(_SECONDS_BETWEEN_CHECKS)
    last = _now()
    while _now() - last < idle and address.inode() == inode:
        with suppress(TimeoutError):
            yield listener.accept()[0]
            last = _now()


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)  # a laptop's sleep counts as idle


def _become_child(listener: socket.socket, connection: socket.socket, set_by_litellm: Mapping[str, str]) -> NoReturn:
    try:
        listener.close()
        for number in (signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        child.serve(connection, set_by_litellm)
    finally:
        os._exit(0)


if __name__ == "__main__":
    folder, listening, own_inode = map(int, sys.argv[1:4])
    main(Address(folder), socket.socket(fileno=listening), own_inode, float(sys.argv[4]))
