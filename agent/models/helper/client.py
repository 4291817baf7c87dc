"""Finding and starting the helper."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

from ....memory.base.offline import keep_offline
from .address import Address
from .confinement import CREDENTIALS, is_our_equal, is_sandboxed
from .identity import code_version, import_path
from .preload import loaded_here
from .protocol import Greeting, receive_frame
from .variables import INHERITED, differing

_SECONDS_TO_ANSWER = 1.0


class Unavailable(Exception):
    """Why a call cannot go through the helper. Nothing has been sent."""


class NotRunning(Unavailable):
    """Starting one would help."""


class Unfit(Unavailable):
    """Replacing the one that runs would help."""


@dataclass(frozen=True)
class Contact:
    connection: socket.socket
    pid: int
    greeting: Greeting

    def close(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)  # wakes a thread that is reading
        self.connection.close()


def connect() -> Contact:
    """To a helper in which a call would be the same as in this process. Raises `Unavailable`."""
    keep_offline()  # as the helper did, before it noted its variables
    with ExitStack() as on_failure:
        contact = on_failure.enter_context(closing(_reach()))
        if contact.greeting.code_version != code_version():
            raise Unfit(f"process {contact.pid} runs other code")
        changed = differing(contact.greeting.fixed)
        if withheld := [name for name in changed if name not in INHERITED]:
            raise Unavailable(f"{withheld[0]} is set, which is read only as litellm loads")
        if changed:
            raise Unfit(f"process {contact.pid} has another {changed[0]}")
        on_failure.pop_all()
        return contact


def launch(environment: Mapping[str, str], idle_seconds: float, *, replacing: bool) -> None:
    """Returns at once. The helper will load what this process needed for its own call."""
    with (
        suppress(OSError),
        closing(Address.open()) as address,
        address.claim(replacing=replacing) as listener,
        os.fdopen(os.memfd_create("loaded"), "w+") as loaded,
    ):
        json.dump(loaded_here(), loaded)
        loaded.seek(0)
        descriptors = (address.folder, listener.fileno())
        arguments = (*descriptors, address.inode(), idle_seconds)
        subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.parent", *map(str, arguments)],
            stdin=loaded,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
            env={**environment, "PYTHONPATH": import_path()},
            cwd="/",
            umask=0o077,
            start_new_session=True,
        )


def running(runtime: str) -> int | None:
    """The helper's process, once it is ready. `runtime` stands in for XDG_RUNTIME_DIR."""
    with suppress(Unavailable), closing(_reach(runtime)) as contact:
        return contact.pid
    return None


def _reach(runtime: str | None = None) -> Contact:
    try:
        if is_sandboxed():
            raise Unavailable("this command runs in a sandbox")
        address = Address.open(runtime)
    except OSError as error:
        raise Unavailable(str(error)) from error
    with closing(address), ExitStack() as on_failure:
        try:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
            connection.settimeout(max(_SECONDS_TO_ANSWER, address.time_left_to_start()))
            connection.connect(str(address.path))
            contact = Contact(connection, _sender(connection), Greeting(**json.loads(receive_frame(connection))))
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning("none is running") from None
        except (OSError, ValueError, TypeError) as error:
            raise Unfit("the one that runs does not answer") from error
        on_failure.pop_all()
        return contact


def _sender(connection: socket.socket) -> int:
    """Who wrote the greeting. The socket's own credentials are those of the command that made it, which has ended."""
    _, attached, _, _ = connection.recvmsg(1, socket.CMSG_SPACE(CREDENTIALS.size), socket.MSG_PEEK)
    for _, kind, credentials in attached:
        if kind == socket.SCM_CREDENTIALS and is_our_equal(credentials):
            return CREDENTIALS.unpack(credentials)[0]
    raise PermissionError("another user's process, or one in a sandbox, has the address")
