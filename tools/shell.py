"""The shell tool. It is no sandbox: an approved command can do all that the user can."""

import asyncio
import os
import re
import secrets
import shutil
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from . import ToolError
from .approval import SHELL, Approvals, Proposal
from .files import is_binary
from .folder import Folder
from .live_output import CommandExited, LiveOutput, Watcher
from .tool import Tool, tool

if TYPE_CHECKING:
    from psutil import Process

_KEPT_BYTES = 50_000
_SECRET_NAME = re.compile(
    r"API_?KEY|SECRET|PASSWORD|CREDENTIALS|ACCESS_KEY|(?:^|_)(?:KEY|TOKEN|PAT|JWT)$|^CAMER_(?!HOME)"
)

# A process that cannot be stopped, as under sudo, could go on starting others for ever.
_MOST_SWEEPS = 20


def shell_tool(
    folder: Folder, approvals: Approvals, timeout: float, passed: Collection[str], watcher: Watcher = lambda _: None
) -> Tool:
    async def shell(command: str) -> str:
        """Run a shell command in the working folder. It gets no input."""
        if sys.platform == "win32":
            raise ToolError("camer cannot run commands on Windows. Run camer in WSL for that")
        await approvals.require(Proposal(SHELL, command), folder)
        environment = {
            name: value for name, value in os.environ.items() if name in passed or not _SECRET_NAME.search(name.upper())
        }
        return await _run(command, folder.root, environment, timeout, watcher)

    return tool(shell)


class _Output:
    """Keeps the start and the end of what a command prints, however much that is."""

    def __init__(self, pipe: int, live: LiveOutput) -> None:
        self._pipe = pipe
        self._live = live
        self._head = self._tail = b""
        self._length = 0

    def read(self) -> bool:
        try:
            data = os.read(self._pipe, 1 << 20)
        except BlockingIOError:
            return False
        if not data:
            asyncio.get_running_loop().remove_reader(self._pipe)
        room = _KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_BYTES:]
        self._length += len(data)
        if not is_binary(self._head):
            self._live.add(data)
        return bool(data)

    def __str__(self) -> str:
        if is_binary(self._head):
            return f"[{self._length:,} bytes of binary output]"
        left_out = self._length - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace").rstrip()


async def _run(command: str, folder: Path, environment: dict[str, str], timeout: float, watcher: Watcher) -> str:
    # A pipe of our own: with asyncio's, waiting would last until every background child had closed it.
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    loop, tree, live = asyncio.get_running_loop(), _ProcessTree(), LiveOutput(watcher)
    output = _Output(reader, live)
    loop.add_reader(reader, output.read)
    try:
        process = await asyncio.create_subprocess_shell(
            command,
            executable=shutil.which("bash"),
            cwd=folder,
            env=environment | {tree.marker: "1"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=writer,
            stderr=writer,
            start_new_session=True,  # also leaves it no terminal to ask for a password on
        )
        tree.leader = process.pid
        code = await asyncio.wait_for(process.wait(), timeout)
        output.read()  # one read takes all that a pipe holds
    except BaseException as error:
        tree.kill()
        if isinstance(error, TimeoutError):
            raise ToolError(f"timed out after {timeout:g} s, and was ended\n{output}") from None
        raise
    finally:
        loop.remove_reader(reader)
        os.close(reader)
        os.close(writer)
        live.close()
    watcher(CommandExited(code))
    return f"{output}\n[exit code {code}]".lstrip() if code else str(output)


class _ProcessTree:
    """Finds and ends all that a command started, by a marker in the environment.

    `timeout` leaves the process group, `setsid` the session, and a daemon its parent, but each keeps its environment.
    """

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
