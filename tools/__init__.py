"""What the agent can do. A tool is a typed function, and its schema comes from the signature."""

from .tool import ToolError

__all__ = ["ToolError"]
