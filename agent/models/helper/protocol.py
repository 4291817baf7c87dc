"""What passes over the socket: the helper's greeting, one request, any number of chunks, and an ending.

The greeting is JSON, which any version can read. The rest is pickled, once each side has checked the other's user.
"""

import pickle
import socket
import struct
from dataclasses import dataclass
from typing import Any

from ....memory import CamerError
from ...settings.fields import ModelSettings
from ..messages import Prompt
from ..model import ModelState
from ..reply import Reply
from .preload import Values

STANDARD_STREAMS = (0, 1, 2)
HEARTBEAT_SECONDS = 1

_LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class Greeting:
    code_version: str
    fixed: Values
    """The variables that were read as litellm loaded, and their values then."""


@dataclass(frozen=True)
class Request:
    environment: dict[str, str]
    folder: str
    settings: ModelSettings
    state: ModelState
    prompt: Prompt | None
    """The prompt to answer. None asks only for `Model.load`."""


@dataclass(frozen=True)
class Heartbeat:
    """Sent while the provider is silent, so that the caller knows that the child is alive."""


@dataclass(frozen=True)
class Chunk:
    content: Any
    """A copy of litellm's chunk, in classes that need no import."""


@dataclass(frozen=True)
class Ending:
    state: ModelState
    reply: Reply
    error: CamerError | None


def send_frame(connection: socket.socket, content: bytes) -> None:
    connection.sendall(_LENGTH.pack(len(content)) + content)


def receive_frame(connection: socket.socket) -> bytearray:
    (length,) = _LENGTH.unpack(_exactly(connection, _LENGTH.size))
    return _exactly(connection, length)


def send(connection: socket.socket, message: Request | Heartbeat | Chunk | Ending) -> None:
    send_frame(connection, pickle.dumps(message))


def receive(connection: socket.socket) -> Any:
    return pickle.loads(receive_frame(connection))


def _exactly(connection: socket.socket, length: int) -> bytearray:
    content = bytearray()
    while len(content) < length:
        if not (more := connection.recv(min(length - len(content), 1 << 20))):
            raise ConnectionResetError("the other side hung up")
        content += more
    return content
