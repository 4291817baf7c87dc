"""Runs a model's tool calls. Whatever goes wrong becomes an observation, and the loop goes on."""

import inspect
import json
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from ..memory.text import clean, shorten
from ..prompts import phrase
from ..tools import ToolError
from ..tools.threads import off_loop
from ..tools.tool import Arguments, Tool
from .events import ToolReturned
from .messages import ToolCall


class Toolbox:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    @property
    def schemas(self) -> list[dict[str, Any]]:
        return [tool.schema for tool in self._tools.values()]

    async def run(self, call: ToolCall) -> ToolReturned:
        if (tool := self._tools.get(call.name)) is None:
            return _failure(call, "unknown_tool", name=shorten(call.name, 80), names=list(self._tools))
        try:
            arguments = tool.parse(call.arguments)
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
            return _failure(call, "bad_arguments", faults=shorten("; ".join(faults), 500))
        try:
            return ToolReturned(call, clean(await _invoke(tool, arguments)) or phrase("no_output"), failed=False)
        except Exception as error:
            reason = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
            return _failure(call, "tool_failed", reason=clean(reason))


async def _invoke(tool: Tool, arguments: Arguments) -> str:
    if inspect.iscoroutinefunction(tool.function):
        result = await tool.function(**arguments)
    else:
        result = await off_loop(lambda: tool.function(**arguments))
    if isinstance(result, str):
        return result
    return "" if result is None else json.dumps(result, ensure_ascii=False, default=str)


def _failure(call: ToolCall, wording: str, **values: object) -> ToolReturned:
    return ToolReturned(call, phrase(wording, **values), failed=True)
