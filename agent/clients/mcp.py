"""The memory as an MCP server."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from ...memory import CamerError, Memory, Via
from ...memory.base.secrets import MASKED, has_secret
from ...memory.base.tokens import count_tokens
from ...prompts import phrase, render
from ..prompt.memories import ToolWording, render_hits
from .known import via_mcp


def memory_server(memory_for: Callable[[Context, Via], Memory]) -> MCPServer:
    """Build the MCP server. It asks `memory_for` on each call, since over HTTP each has its own user and scope."""

    def memory_of(context: Context) -> Memory:
        hello = context.session.client_params
        return memory_for(context, via_mcp(hello.client_info.name if hello else None))

    server = MCPServer("camer", instructions=phrase("mcp_instructions"), log_level="WARNING")

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    def remember(context: Context, text: str, speaker: Literal["user", "assistant", "document"] = "user") -> str:  # pyright: ignore[reportUnusedFunction]
        """Store a lasting fact, as a sentence that stands alone. `speaker` is whom it comes from."""
        with _reported():
            ids = memory_of(context).editor.add(text, speaker, relayed=True)
        return " ".join([phrase("remembered", ids=ids), *(f"#{each}" for each in ids), *[MASKED] * has_secret(text)])

    @server.tool(annotations=ToolAnnotations(destructive_hint=False), structured_output=False)
    def recall(context: Context, query: str) -> str:  # pyright: ignore[reportUnusedFunction]
        """Get the memories that bear on the user's message, and reinforce them. Call it once for each message."""
        with _reported():
            hits = (memory := memory_of(context)).recall(query).hits
        pins, memories = render_hits(hits)
        return _booked(memory, f"{pins}\n\n{memories}".strip() or phrase("nothing_found"))

    @server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    def search(  # pyright: ignore[reportUnusedFunction]
        context: Context,
        query: str = "",
        k: Annotated[int, Field(ge=1, le=100)] = 10,
        since: str = "",
        until: str = "",
        offset: int = 0,
    ) -> str:
        """Search all memories, however faded. Dates alone list a period. It changes nothing."""
        with _reported():
            memory = memory_of(context)
            hits = memory.search(query, k, since=since, until=until, offset=offset, with_later=True)
            # Whatever the query was, or the line itself would tell what the user has talked about.
            withheld = [phrase("withheld")] * memory.catalog.withholds()
        return _booked(memory, "\n".join([ToolWording().found(hits), *withheld]))

    @server.tool(annotations=ToolAnnotations(destructive_hint=True), structured_output=False)
    def forget(context: Context, id: int, echoes: bool = False) -> str:  # pyright: ignore[reportUnusedFunction]
        """Erase a memory by its #, with the exchange that it came from. Do it only if the user asks.

        `echoes` also erases where the assistant repeated it.
        """
        with _reported():
            found = (memory := memory_of(context)).echoes(id)
            if (record := memory.get(id)) is None:
                raise CamerError(f"There is no memory {id}.")
            memory.forgetting.carry_out_in_batch(plan := memory.forgetting.of_memories([record], echoes=echoes))
        return render("forgotten", echoes=found, taken=echoes, pins=plan.pins, history=plan.history)

    return server


def paused_server() -> MCPServer:
    """Build a server with no tools. One that refused to start would be reported as broken in every session."""
    return MCPServer("camer", log_level="WARNING")


def _booked(memory: Memory, text: str) -> str:
    memory.ledger.note_supplied(count_tokens(text))
    return text


@contextmanager
def _reported() -> Generator[None]:
    try:
        yield
    except CamerError as error:
        raise ToolError(str(error)) from error
