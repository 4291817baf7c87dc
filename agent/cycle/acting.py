"""Runs a model's tool calls. Whatever goes wrong becomes a bounded observation, and the loop goes on."""

import asyncio
import inspect
import json
from collections.abc import AsyncGenerator

from pydantic import ValidationError

from ...memory.base.secrets import MASK
from ...memory.base.text import clean, shorten
from ...prompts import phrase
from ...tools import ToolError
from ...tools.approval import Approvals, Proposal, Refused
from ...tools.live_output import CommandEvent
from ...tools.threads import off_loop
from ...tools.tool import Arguments, Illustrated, Tool
from ..events import ToolReturned
from ..models.messages import ToolCall
from ..prompt.steps import clip
from .available_tools import AvailableTools
from .chat import ChatCycle

_STORED_CHARACTERS = 110_000
# Lets a tool with a limit of its own report what it had by then.
_GRACE_SECONDS = 1
_TAKE_ONLY_WORDS = ("remember", "search_memory", "split_task", "mark_done", "mark_failed")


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
        """What the call reports as it runs, and last its result."""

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
        if tool.name not in _TAKE_ONLY_WORDS and MASK[1:-1] in str(arguments).lower():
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
