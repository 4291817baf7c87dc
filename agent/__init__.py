"""The agent: it recalls, thinks, acts, answers and remembers."""

from typing import TYPE_CHECKING

import lazy_loader

from .errors import GaveUp, LimitReached, ModelError

__all__ = ["Agent", "GaveUp", "LimitReached", "ModelError"]

if TYPE_CHECKING:
    from .agent import Agent
else:  # the command line lives in this package, and `camer --help` should not wait for the cycle's imports
    __getattr__ = lazy_loader.attach(__name__, submod_attrs={"agent": ["Agent"]})[0]
