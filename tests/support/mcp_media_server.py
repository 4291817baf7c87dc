"""A real MCP server whose tools return more than text, or have awkward names."""

import base64

from mcp.server import MCPServer
from mcp.types import ImageContent, ResourceLink, TextContent
from media_files import picture

server = MCPServer("media")


@server.tool(structured_output=False)
def screenshot():
    return [
        TextContent(type="text", text="The login page."),
        ImageContent(type="image", data=base64.b64encode(picture()).decode(), mime_type="image/png"),
        ImageContent(type="image", data=base64.b64encode(b"\x89PNG cut").decode(), mime_type="image/png"),
        ResourceLink(type="resource_link", uri="file:///logs/login.har", name="trace", description="Its requests"),
    ]


def _answering(name):
    return lambda: f"ran {name}"


for each in ("a" * 70 + "_one", "a" * 70 + "_two", "b" * 70, "get.page", "get_page", "list.pages"):
    server.add_tool(_answering(each), name=each)

server.run()
