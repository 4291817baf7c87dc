"""The agent: it recalls, thinks, acts, answers and remembers."""

from typing import TYPE_CHECKING

from .errors import GaveUp, LimitReached, ModelError

if TYPE_CHECKING:
    from .agent import Agent

__all__ = ["Agent", "GaveUp", "LimitReached", "ModelError"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # The command line lives in this package, and `camer --help` should not wait for the loop's imports.
        if name == "Agent":
            from .agent import Agent

            return Agent
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
