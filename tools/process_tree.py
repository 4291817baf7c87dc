"""Ends all that a command started, wherever it has gone."""

import os
import secrets
import signal
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

# A process that cannot be stopped, as under sudo, could go on starting others for ever.
_MOST_SWEEPS = 20


class ProcessTree:
    """`timeout` leaves the process group, `setsid` the session, and a daemon its parent. Each keeps its environment."""

    def __init__(self) -> None:
        self.marker = f"_CAMER_COMMAND_{secrets.token_hex(8)}"
        """A variable to set for the command."""
        self.leader: int | None = None
        """The shell, once it runs. It must lead a session of its own."""

    def kill(self) -> None:
        import psutil

        # All are stopped first, so that none starts another, or loses its parent, while the rest are looked for.
        stopped: set[Process] = set()
        try:
            for _ in range(_MOST_SWEEPS):
                if not (found := self._members() - stopped):
                    break
                stopped |= found
                for process in found:
                    with suppress(psutil.Error):
                        process.suspend()
        finally:
            for process in stopped:
                with suppress(psutil.Error):
                    process.kill()
            if self.leader:
                with suppress(OSError):
                    os.killpg(self.leader, signal.SIGKILL)

    def _members(self) -> set["Process"]:
        import psutil

        members: set[Process] = set()
        our_start = psutil.Process().create_time()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process in members or process.create_time() < our_start:
                    continue
                if os.getsid(process.pid) == self.leader or self.marker in process.environ():
                    members.update((process, *process.children(recursive=True)))
        return members
