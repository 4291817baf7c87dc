"""The agent's own access to its memory. The caller supplies the wording of the results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ..memory import Exchange, Hits, InputError, Plan, Turn
from ..memory.base.text import clean, folded
from . import ToolError
from .approval import Approvals, Proposal
from .forget_preview import preview
from .threads import off_loop
from .tool import Tool, tool

NAMES = ("remember", "search_memory", "read_turn", "forget")

_PAGE = 6_000
_GLANCE = 1_000
_SEARCH_RESULTS, _PERIOD_RESULTS = 8, 20


@dataclass(frozen=True)
class Page:
    turn: Turn
    text: str
    end: int


class Wording(Protocol):
    def stored(self, ids: Sequence[int]) -> str: ...
    def found(self, hits: Hits) -> str: ...
    def forgotten(self) -> str: ...
    def pages(self, pages: Sequence[Page]) -> str: ...


class Search(Protocol):
    def __call__(self, query: str, k: int, *, since: str, until: str, offset: int) -> Hits: ...


def memory_tools(
    search: Search,
    note: Callable[[str, int | None], list[int]],
    around: Callable[[int], Exchange | None],
    wording: Wording,
) -> list[Tool]:
    def remember(text: str, replaces: int = 0) -> str:
        """Store a lasting fact, as one sentence that stands alone.

        If the user said that a memory is no longer true, give its # as `replaces`.
        """
        return wording.stored(note(text, replaces if 0 < replaces < 2**63 else None))

    def search_memory(query: str = "", since: str = "", until: str = "", offset: int = 0) -> str:
        """Search all earlier conversations, when the recalled memories are not enough. Dates alone list a period."""
        if not (query + since + until).strip():
            raise ToolError("give a query, or a date as `since` or `until`")
        try:
            k = _SEARCH_RESULTS if query.strip() else _PERIOD_RESULTS
            return wording.found(search(query, k, since=since, until=until, offset=offset))
        except InputError as error:
            raise ToolError(str(error)) from error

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


def forget_tool(
    plan_for: Callable[[str, Sequence[int]], Plan],
    carry_out: Callable[[Plan], list[str]],
    approvals: Approvals,
    wording: Wording,
) -> Tool:
    async def forget(containing: str = "", ids: tuple[int, ...] = ()) -> str:
        """If the user asks: erase all that holds a text, or memories by #. They confirm it."""
        if bool(folded(text := clean(containing))) == bool(ids):
            raise ToolError("give either `containing` or `ids`")
        plan = await off_loop(lambda: plan_for(text.strip(), ids))
        # Only the user sees the preview: it may show other scopes, and a result would be one more copy.
        detail = "\n".join(preview(plan, "This will erase"))
        await approvals.require(Proposal("forget", detail, caution="it cannot be undone", always_asks=True))
        caveats = await off_loop(lambda: carry_out(plan))
        return "\n".join([wording.forgotten(), *caveats])

    return tool(forget)
