"""Tools from MCP servers, over stdio or streamable HTTP. One that fails is reported, and the rest go on."""

import asyncio
import base64
import hashlib
import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import IO, Any, cast

from pydantic import TypeAdapter

from ..memory import InputError
from ..memory.base.errors import first_line
from ..memory.base.media import is_media
from . import ToolError
from .mcp_settings import McpServer
from .threads import off_loop
from .tool import Arguments, Illustrated, Tool, compact

_SECONDS_TO_START = 30
_DESCRIPTION_CHARACTERS = 600
_LONGEST_NAME = 64
_UNACCEPTED = re.compile(r"[^A-Za-z0-9_-]")


class McpConnection:
    """A connection to one server. It is one long task, as the SDK's contexts must be left by the task that entered."""

    def __init__(self, name: str, server: McpServer) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self._server = server
        self._holder: asyncio.Task[None] | None = None

    async def connect(self, timeout: float) -> str | None:
        """Connect unless that has been tried, and return what went wrong, if anything."""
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
        async def call(**arguments: Any) -> Illustrated:
            try:
                result = await client.call_tool(offered.name, arguments)
            except Exception as error:
                raise ToolError(f"the MCP server '{self.name}' failed: {_cause(error)}") from error
            given = await off_loop(_read_result, result)
            if result.is_error:
                raise ToolError(given.text)
            return given

        return Tool(
            name=f"{self.name}__{offered.name}",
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


def served_tools(servers: Iterable[McpConnection]) -> list[Tool]:
    """Return the servers' tools under names that providers accept. Names that would clash end in a digest."""
    offered = [
        (server.name, tool, _UNACCEPTED.sub("_", tool.name)[:_LONGEST_NAME])
        for server in servers
        for tool in server.tools
    ]
    uses = Counter(name for *_, name in offered)
    wholes = Counter(tool.name for _, tool, _ in offered)
    tools: list[Tool] = []
    for server, tool, name in offered:
        if uses[name] > 1 and (name != tool.name or wholes[name] > 1):
            digest = hashlib.sha256(f"{server}\0{tool.name}".encode(errors="replace")).hexdigest()[:8]
            name = f"{name[: _LONGEST_NAME - len(digest) - 1]}_{digest}"
        tools.append(replace(tool, name=name))
    return tools


def _expanded(values: dict[str, str]) -> dict[str, str]:
    return {name: os.path.expandvars(value) for name, value in values.items()}


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = cast(BaseExceptionGroup[BaseException], error).exceptions[0]
    return first_line(error)


def _read_result(result: Any) -> Illustrated:
    blocks = [_block(each) for each in result.content]
    text = "\n".join(each.text for each in blocks) or str(result.structured_content or "")
    return Illustrated(text, tuple(each for block in blocks for each in block.media))


def _block(block: Any) -> Illustrated:
    match block.type:
        case "text":
            return Illustrated(block.text)
        case "image":
            return _binary(block.data, "from the tool", block.mime_type)
        case "resource_link":
            about = "; ".join(filter(None, (block.title or block.name, block.mime_type, block.description)))
            return Illustrated(f"[Link to {block.uri} ({about})]")
        case "resource" if hasattr(block.resource, "text"):
            return Illustrated(block.resource.text)
        case "resource":
            return _binary(block.resource.blob, str(block.resource.uri), block.resource.mime_type)
        case _:
            return Illustrated(f"[{block.type}]")


def _binary(encoded: str, name: str, mime_type: str | None) -> Illustrated:
    """Decode an image or a PDF. One that cannot be read becomes a note, so the rest of the result still arrives."""
    try:
        if not is_media(content := base64.b64decode(encoded)):
            return Illustrated(f"[Not shown: {len(content):,} bytes of {mime_type or 'data'}, {name}]")
        return Illustrated.of_media(content, name)
    except (InputError, ValueError) as error:
        return Illustrated(f"[Not shown: {error}]")
