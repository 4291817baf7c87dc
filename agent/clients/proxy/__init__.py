"""The HTTP server: a proxy for the OpenAI and Anthropic APIs, the memory's own routes, and MCP."""
