"""The memory for other programs: an OpenAI-compatible proxy, and an MCP server."""
