"""A provider's model whose calls run in the helper where they can, and in this process where they cannot."""

import os
import socket
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing, suppress
from pathlib import Path
from typing import Any

from ....memory.base.offline import keep_offline
from ....tools.threads import off_loop
from ...settings.fields import ModelSettings
from ..faults import Transient
from ..messages import Prompt
from ..model import Model, load_litellm
from ..reply import Reply
from .client import Contact, NotRunning, Unavailable, Unfit, connect, launch
from .protocol import HEARTBEAT_SECONDS, STANDARD_STREAMS, Chunk, Ending, Heartbeat, Request, receive, send
from .variables import inherited

_LONGEST_SILENCE = 10 * HEARTBEAT_SECONDS


class HelpedModel(Model):
    """All that lasts from one call to the next stays here, so either side can make the next one."""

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
                    if self._hand_over(contact, None) and isinstance(ending := _next(contact), Ending):
                        self._end(ending)
                        return self.connection
        return super()._connection()

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        # In two steps, so that nothing is sent after a Ctrl-C that came while waiting for the helper.
        if contact := await off_loop(self._contact):
            with closing(contact):  # which ends the child, and with it the provider's call
                if await off_loop(self._hand_over, contact, prompt):
                    while isinstance(message := await off_loop(self._hear, contact), Chunk):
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
        """Only now is a helper started: earlier, it would take a core from this command."""
        if self._has_called_here and isinstance(self._obstacle, NotRunning | Unfit):
            launch(self._inherited, self.settings.helper_minutes * 60, replacing=isinstance(self._obstacle, Unfit))

    def _contact(self) -> Contact | None:
        # Where litellm is here already, a tool module may have configured it.
        if self._obstacle or "litellm" in sys.modules or None in (sys.__stdin__, sys.__stdout__, sys.__stderr__):
            return None
        try:
            return connect()
        except Unavailable as obstacle:
            self._obstacle = obstacle
            return None

    def _hand_over(self, contact: Contact, prompt: Prompt | None) -> bool:
        """False if the child did not get all of the request, and so cannot have acted on it."""
        own = ModelSettings.model_construct(**{name: vars(self.settings)[name] for name in ModelSettings.model_fields})
        try:
            contact.connection.settimeout(_LONGEST_SILENCE)
            # Some providers sign in by printing a code, or by running a program that asks for one.
            socket.send_fds(contact.connection, [b"\0"], STANDARD_STREAMS)
            send(contact.connection, Request(dict(os.environ), str(Path.cwd()), own, self.knowledge(), prompt))
        except OSError:
            self._obstacle = Unfit("it hung up")
            return False
        return True

    def _hear(self, contact: Contact) -> Chunk | Ending:
        try:
            return _next(contact)
        except OSError as error:
            self._obstacle = Unfit("it broke off")
            raise Transient(f"The call to {self.name} broke off: camer's helper stopped.", "Try again.") from error

    def _end(self, ending: Ending) -> None:
        self.adopt(ending.knowledge)
        if ending.error:
            raise ending.error


def _next(contact: Contact) -> Chunk | Ending:
    while isinstance(message := receive(contact.connection), Heartbeat):
        pass
    return message
