"""The standing lane: the rules that the user gave in passing, and their profile when a request is about them."""

from ..core import Core
from ..records import Hit
from .query import Query, Situation


def standing_hits(core: Core, query: Query | None, situation: Situation) -> list[Hit]:
    """Small talk has no query."""
    return []
