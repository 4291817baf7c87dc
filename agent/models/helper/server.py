"""The helper's process. It waits for callers, and forks a child for each call.

The parent reads nothing that a caller sends, so only the child, which ends with its call, holds a key or a prompt.
"""

import asyncio
import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NoReturn, cast

from pydantic import BaseModel

from ....memory import CamerError
from ....memory.base.offline import keep_offline
from ..messages import Prompt
from ..model import Model, load_litellm
from ..reply import Reply
from .address import CREDENTIALS, Address, code_version, is_same_user_and_sandbox
from .preload import preload, watching_reads
from .protocol import (
    HEARTBEAT_SECONDS,
    STANDARD_STREAMS,
    Chunk,
    Ending,
    Greeting,
    Heartbeat,
    Request,
    receive,
    send,
    send_frame,
)

_SECONDS_BETWEEN_CHECKS = 1

Tell = Callable[[Heartbeat | Chunk | Ending], None]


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
                caller = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
                if is_same_user_and_sandbox(caller):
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
    """Yield connections until none has come for `idle` seconds, or the socket is removed or replaced."""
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
        serve(connection, set_by_litellm)
    finally:
        os._exit(0)


def serve(connection: socket.socket, set_by_litellm: Mapping[str, str]) -> None:
    _, streams, _, _ = socket.recv_fds(connection, 1, len(STANDARD_STREAMS))
    request: Request = receive(connection)
    for theirs, ours in zip(streams, STANDARD_STREAMS, strict=True):
        os.dup2(theirs, ours)
        os.close(theirs)
    os.environ.clear()
    os.environ.update(request.environment | dict(set_by_litellm))
    os.chdir(request.folder)
    sending = threading.Lock()

    def tell(message: Heartbeat | Chunk | Ending) -> None:
        with sending:
            send(connection, message)

    threading.Thread(target=_exit_with_caller, args=(connection, tell), daemon=True).start()
    model, reply, error = Model(request.settings), Reply(), None
    model.adopt(request.state)
    try:
        model.load()
        if request.prompt:
            # Not asyncio.run, which would wait for litellm's logging before the caller hears the end.
            asyncio.new_event_loop().run_until_complete(_stream(model, request.prompt, reply, tell))
    except CamerError as raised:
        error = raised
    sys.stdout.flush()
    tell(Ending(model.state(), reply, error))


async def _stream(model: Model, prompt: Prompt, reply: Reply, tell: Tell) -> None:
    async for chunk, _ in model.stream(prompt, reply):
        tell(Chunk(SimpleNamespace(choices=_plain(chunk.choices))))


def _exit_with_caller(connection: socket.socket, tell: Tell) -> NoReturn:
    """Send heartbeats, and exit when the caller hangs up. On a thread, so that it works while litellm blocks."""
    try:
        while not select.select([connection], [], [], HEARTBEAT_SECONDS)[0]:
            tell(Heartbeat())
    finally:
        os._exit(0)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return SimpleNamespace(**{name: _plain(each) for name, each in BaseModel.__iter__(value)})
    return list(map(_plain, cast(list[Any], value))) if isinstance(value, list) else value


if __name__ == "__main__":
    folder, listening, own_inode = map(int, sys.argv[1:4])
    main(Address(folder), socket.socket(fileno=listening), own_inode, float(sys.argv[4]))
