"""The memory in other programs: the proxy, MCP, coding agents' hooks, and connecting to them."""
