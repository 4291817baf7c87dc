"""What the agent can do. A tool is a typed function, and its schema comes from the signature."""

from .approval import Proposal, Refusal
from .errors import ToolError

__all__ = ["Proposal", "Refusal", "ToolError"]
