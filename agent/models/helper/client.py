"""The command's side: it finds or starts the helper, and calls the model through it where it can."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import AsyncGenerator, Mapping
from contextlib import ExitStack, aclosing, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....memory.base.offline import keep_offline
from ....tools.threads import off_loop
from ...settings.fields import ModelSettings
from ..faults import Transient
from ..messages import Prompt
from ..model import Model, load_litellm
from ..reply import Reply
from .address import CREDENTIALS, Address, code_version, import_path, is_same_user_and_sandbox, is_sandboxed
from .preload import INHERITED, differing, inherited, loaded_here
from .protocol import (
    HEARTBEAT_SECONDS,
    STANDARD_STREAMS,
    Chunk,
    Ending,
    Greeting,
    Heartbeat,
    Request,
    receive,
    receive_frame,
    send,
)

_LONGEST_SILENCE = 10 * HEARTBEAT_SECONDS

_SECONDS_TO_ANSWER = 1.0


class Unavailable(Exception):
    """The call cannot go through the helper. Nothing has been sent."""


class NotRunning(Unavailable):
    """No helper is running, and starting one would help."""


class Unusable(Unavailable):
    """The helper that runs cannot serve this command, and replacing it would help."""


@dataclass(frozen=True)
class Contact:
    connection: socket.socket
    pid: int
    greeting: Greeting

    def close(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)  # wakes a thread that is reading
        self.connection.close()


class HelpedModel(Model):
    """A model that is called through the helper where it can be. Its state stays here, so either side can call."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        keep_offline()
        self._inherited = inherited()  # now, since litellm changes some as it loads
        self._obstacle: Unavailable | None = None
        self._has_called_here = False

    def _connection(self) -> dict[str, Any]:
        with suppress(OSError):  # loading asks no model, so it can be done again
            if contact := self._contact():
                with closing(contact):
                    if self._send_request(contact, None) and isinstance(ending := _next(contact), Ending):
                        self._end(ending)
                        return self.connection
        return super()._connection()

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        # In two steps, so that nothing is sent after a Ctrl-C that came while waiting for the helper.
        if contact := await off_loop(self._contact):
            with closing(contact):  # which ends the child, and with it the provider's call
                if await off_loop(self._send_request, contact, prompt):
                    while isinstance(message := await off_loop(self._receive, contact), Chunk):
                        yield message.content, reply.take_chunk(message.content)
                    vars(reply).update(vars(message.reply))
                    self._end(message)
                    return
        await off_loop(load_litellm)
        async with aclosing(super().stream(prompt, reply)) as chunks:
            async for chunk in chunks:
                self._has_called_here = True
                yield chunk

    def close(self) -> None:
        """Start a helper for later commands. Starting it earlier would take a core from this one."""
        if self._has_called_here and isinstance(self._obstacle, NotRunning | Unusable):
            launch(self._inherited, self.settings.helper_minutes * 60, replacing=isinstance(self._obstacle, Unusable))

    def _contact(self) -> Contact | None:
        # Where litellm is here already, a tool module may have configured it.
        if self._obstacle or "litellm" in sys.modules or None in (sys.__stdin__, sys.__stdout__, sys.__stderr__):
            return None
        try:
            return connect()
        except Unavailable as obstacle:
            self._obstacle = obstacle
            return None

    def _send_request(self, contact: Contact, prompt: Prompt | None) -> bool:
        """Send the request. Return False if the child did not get all of it, and so cannot have acted on it."""
        own = ModelSettings.model_construct(**{name: vars(self.settings)[name] for name in ModelSettings.model_fields})
        try:
            contact.connection.settimeout(_LONGEST_SILENCE)
            # Some providers sign in by printing a code, or by running a program that asks for one.
            socket.send_fds(contact.connection, [b"\0"], STANDARD_STREAMS)
            send(contact.connection, Request(dict(os.environ), str(Path.cwd()), own, self.state(), prompt))
        except OSError:
            self._obstacle = Unusable("it hung up")
            return False
        return True

    def _receive(self, contact: Contact) -> Chunk | Ending:
        try:
            return _next(contact)
        except OSError as error:
            self._obstacle = Unusable("it broke off")
            raise Transient(f"The call to {self.name} broke off: camer's helper stopped.", "Try again.") from error

    def _end(self, ending: Ending) -> None:
        self.adopt(ending.state)
        if ending.error:
            raise ending.error


def connect() -> Contact:
    """Connect to a helper in which a call would be the same as in this process. Raise `Unavailable` if none."""
    keep_offline()  # as the helper did, before it noted its variables
    with ExitStack() as on_failure:
        contact = on_failure.enter_context(closing(reach()))
        if contact.greeting.code_version != code_version():
            raise Unusable(f"process {contact.pid} runs other code")
        changed = differing(contact.greeting.fixed)
        if withheld := [name for name in changed if name not in INHERITED]:
            raise Unavailable(f"{withheld[0]} is set, which is read only as litellm loads")
        if changed:
            raise Unusable(f"process {contact.pid} has another {changed[0]}")
        on_failure.pop_all()
        return contact


def launch(environment: Mapping[str, str], idle_seconds: float, *, replacing: bool) -> None:
    """Start a helper and return at once. It will load what this process needed for its own call."""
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
            [sys.executable, "-P", "-m", f"{__package__}.server", *map(str, arguments)],
            stdin=loaded,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
            env={**environment, "PYTHONPATH": import_path()},
            cwd="/",
            umask=0o077,
            start_new_session=True,
        )


def _next(contact: Contact) -> Chunk | Ending:
    while isinstance(message := receive(contact.connection), Heartbeat):
        pass
    return message


def reach(runtime: str | None = None) -> Contact:
    """Connect to whichever helper is running. `runtime` stands in for XDG_RUNTIME_DIR."""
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
            raise Unusable("the one that runs does not answer") from error
        on_failure.pop_all()
        return contact


def _sender(connection: socket.socket) -> int:
    """Return the process that wrote the greeting. The socket's own credentials are of a command that has ended."""
    _, attached, _, _ = connection.recvmsg(1, socket.CMSG_SPACE(CREDENTIALS.size), socket.MSG_PEEK)
    for _, kind, credentials in attached:
        if kind == socket.SCM_CREDENTIALS and is_same_user_and_sandbox(credentials):
            return CREDENTIALS.unpack(credentials)[0]
    raise PermissionError("another user's process, or one in a sandbox, has the address")
