"""Offers a model its tools, and runs its calls. Whatever goes wrong becomes an observation, and the cycle goes on."""

import asyncio
import inspect
import json
from collections.abc import AsyncGenerator, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import ValidationError

from ...memory import SettingsError
from ...memory.base.secrets import MASK
from ...memory.base.text import clean, shorten
from ...memory.base.validation import suggest
from ...prompts import phrase
from ...tools import ToolError, memory_tools
from ...tools.approval import Approvals, Proposal, Refused, command_pattern
from ...tools.command_patterns import parse_pattern
from ...tools.fetch import fetch_tool
from ...tools.files import reading_tools, writing_tools
from ...tools.folder import Folder
from ...tools.live_output import CommandEvent, Watcher
from ...tools.mcp_servers import McpConnection, served_tools
from ...tools.shell import shell_tool
from ...tools.threads import off_loop
from ...tools.tool import Arguments, Illustrated, Tool, module_tools
from ..events import ToolReturned
from ..models.messages import ToolCall
from ..prompt.steps import clip
from ..settings.fields import ToolSettings
from .chat import ChatCycle

_STORED_CHARACTERS = 110_000
# Lets a tool with a limit of its own report what it had by then.
_GRACE_SECONDS = 1
_MAY_HOLD_A_MASK = ("remember", "search_memory", "split_task", "mark_done", "mark_failed")

# Each schema costs the embedded model seconds, and it chooses well only among a few.
_SMALL_MODELS_TASK_TOOLS = ("read_file", "write_file")


class AvailableTools:
    """The tools that a session has: built in, from the user's modules, and from MCP servers."""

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


class Actor:
    def __init__(self, available: AvailableTools, approvals: Approvals, timeout: float) -> None:
        self._available = available
        self._approvals = approvals
        self._timeout = timeout
        self._tools: dict[str, Tool] = {}
        self._news: asyncio.Queue[CommandEvent | None] = asyncio.Queue()

    async def get_ready(self, cycle: ChatCycle) -> list[str]:
        """Offer the cycle its tools. Returns a line for each MCP server that failed."""
        faults, small = await self._available.connect(), cycle.parts.profile.is_small
        tools = self._available.offered(
            cycle.memory_tools(self._approvals), cycle.folder, self._news.put_nowait, small=small, task=bool(cycle.goal)
        )
        self._tools = {tool.name: tool for tool in (*tools, *(() if small else cycle.own_tools()))}
        cycle.parts.tools = [tool.schema for tool in self._tools.values()]
        return faults

    def has_effects(self, name: str) -> bool:
        return name in self._tools and self._tools[name].has_effects

    async def act(self, call: ToolCall) -> AsyncGenerator[CommandEvent | ToolReturned]:
        """Run a call. Yield what it reports as it runs, and last its result."""

        async def run() -> ToolReturned | KeyboardInterrupt:
            try:
                return await self._result(call)
            except KeyboardInterrupt as interrupt:  # at a question. Out of a task, it would stop the loop at once
                return interrupt

        running = asyncio.create_task(run())
        running.add_done_callback(lambda _: self._news.put_nowait(None))
        try:
            while event := await self._news.get():
                yield event
        finally:
            running.cancel()
            await asyncio.wait([running])
        if isinstance(result := running.result(), KeyboardInterrupt):
            raise result
        yield result

    async def _result(self, call: ToolCall) -> ToolReturned:
        if (tool := self._tools.get(call.name)) is None:
            return _failure(call, "unknown_tool", name=shorten(call.name, 80), names=list(self._tools))
        try:
            arguments = tool.parse(call.arguments)
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
            return _failure(call, "bad_arguments", faults=shorten("; ".join(faults), 500))
        if tool.name not in _MAY_HOLD_A_MASK and MASK[1:-1] in str(arguments).lower():
            return _failure(call, "holds_a_mask", mask=MASK)
        try:
            if tool.asks_first:
                await self._approvals.require(
                    Proposal(tool.name, json.dumps(arguments, ensure_ascii=False, default=str))
                )
            async with self._approvals.time_limit(self._timeout + _GRACE_SECONDS):
                result = await _invoke(tool, arguments)
            return ToolReturned(call, _bounded(result.text) or phrase("no_output"), failed=False, media=result.media)
        except Refused as refusal:
            return _failure(call, "refused", reason=_bounded(refusal.reason))
        except TimeoutError:
            return _failure(call, "timed_out", seconds=self._timeout)
        except (Exception, SystemExit) as error:
            reason = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
            return _failure(call, "tool_failed", reason=_bounded(reason))


async def _invoke(tool: Tool, arguments: Arguments) -> Illustrated:
    if inspect.iscoroutinefunction(tool.function):
        result = await tool.function(**arguments)
    else:
        result = await off_loop(lambda: tool.function(**arguments))
    if isinstance(result, Illustrated):
        return result
    if isinstance(result, str | None):
        return Illustrated(result or "")
    return Illustrated(json.dumps(result, ensure_ascii=False, default=str))


def _bounded(text: str) -> str:
    return clean(clip(text, _STORED_CHARACTERS, None))


def _failure(call: ToolCall, wording: str, **values: object) -> ToolReturned:
    return ToolReturned(call, phrase(wording, **values), failed=True)
