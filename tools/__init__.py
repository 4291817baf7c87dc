"""What the agent can do. A tool is a typed function, and its schema comes from the signature."""

from .approval import Proposal, Refusal

__all__ = ["Proposal", "Refusal", "ToolError"]


class ToolError(Exception):
    """Raise it from a tool to tell the model what went wrong."""
