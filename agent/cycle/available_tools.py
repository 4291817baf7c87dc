"""The tools that a session has: built in, from the user's modules, and from MCP servers."""

import asyncio
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ...memory import SettingsError
from ...memory.base.validation import suggest
from ...tools import memory_tools
from ...tools.approval import Approvals, command_pattern
from ...tools.command_patterns import parse_pattern
from ...tools.fetch import fetch_tool
from ...tools.files import reading_tools, writing_tools
from ...tools.folder import Folder
from ...tools.live_output import Watcher
from ...tools.mcp_servers import McpConnection, served_tools
from ...tools.shell import shell_tool
from ...tools.tool import Tool, module_tools
from ..settings.fields import ToolSettings

# Each schema costs the embedded model seconds, and it chooses well only among a few.
_SMALL_MODELS_TASK_TOOLS = ("read_file", "write_file")


class AvailableTools:
    def __init__(self, settings: ToolSettings, approvals: Approvals, own_files: Sequence[Path]) -> None:
        self._settings = settings
        self._approvals = approvals
        self._own_files = (*own_files, *map(Path, settings.tool_modules))
        self._own = [each for name in settings.tool_modules for each in module_tools(name)]
        self._servers = [McpConnection(name, server) for name, server in settings.mcp_servers.items()]
        self._names = [*memory_tools.NAMES, *(each.name for each in (*self._built_in(Path()), *self._own))]
        if twice := next((name for name in self._names if self._names.count(name) > 1), None):
            raise SettingsError(f"Two tools are called '{twice}'. Rename the one in 'tool_modules'.")
        self.check(settings.tools or (), "'tools'")
        self.check(settings.allow, "'allow'")

    def check(self, names: Iterable[str], where: str) -> None:
        for each in names:
            name, pattern = each.partition(":")[0], command_pattern(each)
            if pattern and not parse_pattern(pattern):
                raise SettingsError(
                    f"'{each}' in {where} is not one simple command.\n"
                    "Give each command a pattern of its own, such as 'shell:git status *'."
                )
            served = any(name.startswith(f"{server.name}__") for server in self._servers)
            if not served and not any(fnmatchcase(known, name) for known in self._names):
                raise SettingsError(f"Unknown tool '{name}' in {where}.{suggest(name, self._names)}")

    async def connect(self) -> list[str]:
        """Start the MCP servers that are not running yet. Returns a line for each that failed."""
        faults = await asyncio.gather(*(server.connect(self._settings.tool_timeout) for server in self._servers))
        return [
            f"Going on without the MCP server '{server.name}': {fault}"
            for server, fault in zip(self._servers, faults, strict=True)
            if fault
        ]

    def offered(
        self, remembering: Sequence[Tool], folder: Path, watcher: Watcher, *, small: bool, task: bool
    ) -> list[Tool]:
        patterns = self._settings.tools
        if patterns is None and small:
            allowed = (grant.partition(":")[0] for grant in self._approvals.allowed)
            patterns = [*(_SMALL_MODELS_TASK_TOOLS if task else ()), *(name for name in allowed if name != "*")]
        tools = [*remembering, *self._built_in(folder, watcher), *self._own, *served_tools(self._servers)]
        return [each for each in tools if patterns is None or any(fnmatchcase(each.name, name) for name in patterns)]

    def _built_in(self, root: Path, watcher: Watcher = lambda _: None) -> list[Tool]:
        settings, approvals = self._settings, self._approvals
        folder = Folder(root.resolve(), [path.resolve() for path in self._own_files])
        return [
            *reading_tools(folder, approvals),
            *writing_tools(folder, approvals),
            shell_tool(folder, approvals, settings.tool_timeout, settings.shell_env, watcher),
            fetch_tool(approvals),
        ]
