"""One call, in a fork that ends with it. The caller's keys and text are nowhere else in the helper."""

import asyncio
import os
import select
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, NoReturn, cast

from pydantic import BaseModel

from ....memory import CamerError
from ..messages import Prompt
from ..model import Model
from ..reply import Reply
from .protocol import HEARTBEAT_SECONDS, STANDARD_STREAMS, Chunk, Ending, Heartbeat, Request, receive, send

Tell = Callable[[Heartbeat | Chunk | Ending], None]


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

    threading.Thread(target=_live_with_the_caller, args=(connection, tell), daemon=True).start()
    model, reply, error = Model(request.settings), Reply(), None
    model.adopt(request.knowledge)
    try:
        model.load()
        if request.prompt:
            # Not asyncio.run, which would wait for litellm's logging before the caller hears the end.
            asyncio.new_event_loop().run_until_complete(_stream(model, request.prompt, reply, tell))
    except CamerError as raised:
        error = raised
    sys.stdout.flush()
    tell(Ending(model.knowledge(), reply, error))


async def _stream(model: Model, prompt: Prompt, reply: Reply, tell: Tell) -> None:
    async for chunk, _ in model.stream(prompt, reply):
        tell(Chunk(SimpleNamespace(choices=_plain(chunk.choices))))


def _live_with_the_caller(connection: socket.socket, tell: Tell) -> NoReturn:
    """On a thread, so that a hang-up ends the call even while litellm blocks."""
    try:
        while not select.select([connection], [], [], HEARTBEAT_SECONDS)[0]:
            tell(Heartbeat())
    finally:
        os._exit(0)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return SimpleNamespace(**{name: _plain(each) for name, each in BaseModel.__iter__(value)})
    return list(map(_plain, cast(list[Any], value))) if isinstance(value, list) else value
