"""A real MCP server to connect to: on stdio, or over HTTP on the port that is given."""

import os
import sys
import time

from mcp.server import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> str:
    """Add two numbers."""
    return f"{a + b} from process {os.getpid()}"


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
def hang() -> str:
    time.sleep(600)
    return ""


server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
