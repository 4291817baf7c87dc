"""How a tool fails."""


class ToolError(Exception):
    """Raise it from a tool to tell the model what went wrong."""
