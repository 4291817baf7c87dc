"""What differs between models, as data."""

from dataclasses import dataclass

from ...memory import Rates


@dataclass(frozen=True)
class Profile:
    window: int | None = None
    rates: Rates | None = None
    takes_tools: bool = True
    is_small: bool = False
    """It needs a short prompt in simple words, and chooses well only among a few tools."""
    recent_tokens: int | None = None
    """As much of the session as it can read quickly, if that is less than its window."""
    uses_transformers: bool = False
