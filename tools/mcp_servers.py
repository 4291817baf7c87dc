"""Tools from MCP servers, over stdio or streamable HTTP. One that fails is reported, and the rest go on."""

import asyncio
import logging
import os
import re
import tempfile
from contextlib import AsyncExitStack
from typing import IO, Any, cast

from pydantic import TypeAdapter

from ..memory import first_line
from .errors import ToolError
from .mcp_settings import McpServer
from .tool import Arguments, Tool, compact

_SECONDS_TO_START = 30
_DESCRIPTION_CHARACTERS = 600


class McpConnection:
    """The SDK's contexts must be left by the task that entered them, so each connection is one long task."""

    def __init__(self, name: str, server: McpServer) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self._server = server
        self._holder: asyncio.Task[None] | None = None

    async def connect(self, timeout: float) -> str | None:
        """Once. Returns what went wrong."""
        if self._holder and not self._holder.cancelled():
            return None
        logging.getLogger("mcp").setLevel(logging.CRITICAL)
        outcome: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(outcome, min(timeout, _SECONDS_TO_START)))
        return await asyncio.shield(outcome)

    async def _hold(self, outcome: asyncio.Future[str | None], timeout: float) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(None) as timer, AsyncExitStack() as stack:
                    from mcp import Client

                    timer.reschedule(asyncio.get_running_loop().time() + timeout)
                    client = await stack.enter_async_context(Client(await self._transport(stack, log)))
                    self.tools = [self._tool(client, each) for each in await _listed(client)]
                    timer.reschedule(None)
                    outcome.set_result(None)
                    await asyncio.Event().wait()
            except Exception as error:
                if not outcome.done():
                    log.seek(0)
                    said = "".join(f" It said: {line[:200]}" for line in log.read().strip().splitlines()[-1:])
                    cause = f"no answer in {timeout:g} s" if isinstance(error, TimeoutError) else _cause(error)
                    outcome.set_result(f"{cause}.{said}")

    async def _transport(self, stack: AsyncExitStack, log: IO[str]) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        if server.url:
            http = httpx2.AsyncClient(headers=_expanded(server.headers), timeout=httpx2.Timeout(30, read=None))
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        command = os.path.expanduser(server.command or "")  # noqa: PTH111
        launch = StdioServerParameters(command=command, args=list(server.args), env=_expanded(server.env))
        return stdio_client(launch, errlog=cast(Any, log))

    def _tool(self, client: Any, offered: Any) -> Tool:
        async def call(**arguments: Any) -> str:
            try:
                result = await client.call_tool(offered.name, arguments)
            except Exception as error:
                raise ToolError(f"the MCP server '{self.name}' failed: {_cause(error)}") from error
            text = "\n".join(_text_of(block) for block in result.content) or str(result.structured_content or "")
            if result.is_error:
                raise ToolError(text)
            return text

        return Tool(
            name=re.sub(r"[^A-Za-z0-9_-]", "_", f"{self.name}__{offered.name}")[:64],  # what providers accept
            description=" ".join((offered.description or "").split())[:_DESCRIPTION_CHARACTERS],
            parameters={"properties": {}, **compact(offered.input_schema)},
            parse=TypeAdapter(Arguments).validate_json,
            function=call,
            asks_first=True,
        )


async def _listed(client: Any) -> list[Any]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _text_of(block: Any) -> str:
    return getattr(getattr(block, "resource", block), "text", None) or f"[{block.type}]"


def _expanded(values: dict[str, str]) -> dict[str, str]:
    return {name: os.path.expandvars(value) for name, value in values.items()}


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = cast(BaseExceptionGroup[BaseException], error).exceptions[0]
    return first_line(error)
