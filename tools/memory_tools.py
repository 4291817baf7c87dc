"""The agent's own access to its memory. The caller supplies the wording of the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..memory import Exchange, Record, Turn
from .errors import ToolError
from .tool import Tool, tool

NAMES = ("remember", "search_memory", "read_turn")

_PAGE = 6_000
_GLANCE = 1_000
_SEARCH_RESULTS = 8


@dataclass(frozen=True)
class Page:
    turn: Turn
    text: str
    end: int


class Wording(Protocol):
    def stored(self, ids: Sequence[int]) -> str: ...
    def records(self, records: Sequence[Record]) -> str: ...
    def pages(self, pages: Sequence[Page]) -> str: ...


def memory_tools(
    search: Callable[[str, int], Sequence[Record]],
    note: Callable[[str, int | None], list[int]],
    around: Callable[[int], Exchange | None],
    wording: Wording,
) -> list[Tool]:
    def remember(text: str, replaces: int = 0) -> str:
        """Store a lasting fact, as one sentence that stands alone.

        If the user said that a memory is no longer true, give its # as `replaces`.
        """
        return wording.stored(note(text, replaces if 0 < replaces < 2**63 else None))

    def search_memory(query: str) -> str:
        """Search all earlier conversations, when the recalled memories are not enough."""
        return wording.records(search(query, _SEARCH_RESULTS))

    def read_turn(turn: int, offset: int = 0) -> str:
        """Read an earlier turn whole, by its number, with the exchange around it."""
        if (exchange := around(turn) if 0 < turn < 2**63 else None) is None:
            raise ToolError(f"there is no turn {turn}")
        pages: list[Page] = []
        for each in exchange.turns:
            if each.id == turn:
                start = max(offset, 0)
                pages.append(Page(each, each.text[start : start + _PAGE], start + _PAGE))
            elif not offset and each.speaker != "tool" and (each is exchange.turns[-1] or each.speaker != "assistant"):
                pages.append(Page(each, each.text[:_GLANCE], _GLANCE))
        return wording.pages(pages)

    return [tool(each, has_effects=False) for each in (remember, search_memory, read_turn)]
