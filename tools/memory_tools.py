"""The agent's own access to its memory. The caller supplies the wording of the results."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from ..memory import Entry, Exchange, Hits, InputError, Plan, Turn
from ..memory.base.text import clean, folded
from ..memory.base.words import content_words, terms
from . import ToolError
from .approval import Approvals, Proposal
from .forget_preview import preview
from .threads import off_loop
from .tool import Tool, tool

NAMES = ("remember", "update_profile", "search_memory", "read_turn", "forget")

Change = Literal["done", "end", "move", "add"]

_PAGE = 6_000
_GLANCE = 1_000
_SEARCH_RESULTS, _PERIOD_RESULTS = 8, 20
_ENTRIES_LISTED = 8


@dataclass(frozen=True)
class Page:
    turn: Turn
    text: str
    end: int


class Wording(Protocol):
    def stored(self, ids: Sequence[int]) -> str: ...
    def found(self, hits: Hits) -> str: ...
    def forgotten(self) -> str: ...
    def changed(self, change: Change, entry: Entry) -> str: ...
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


def profile_tool(apply: Callable[[Change, str, str], Entry], wording: Wording) -> Tool:
    def update_profile(change: Change, words: str, due: str = "") -> str:
        """When the user says so: an open item is done, a rule or fact ends, or an item moves to `due`.

        `words` quote that entry. Or add a lasting fact or dated item, quoting their message.
        """
        if change == "move" and not due.strip():
            raise ToolError("give the new day as `due`, such as 2027-01-31")
        try:
            return wording.changed(change, apply(change, clean(words), clean(due)))
        except InputError as error:
            raise ToolError(str(error)) from error

    return tool(update_profile, has_effects=False)


def entry_meant(entries: Sequence[Entry], change: Change, words: str) -> Entry:
    """Return the one entry that has all these words, or raise an error that says how to name it."""
    wanted = [forms for word in content_words(words) if (forms := set(terms(word)))]

    def shared(entry: Entry) -> int:
        return sum(not forms.isdisjoint(terms(entry.text)) for forms in wanted)

    noun = "entry of the profile" if change == "end" else "open item"
    entries = [each for each in entries if change == "end" or each.kind == "open"]
    whole = [each for each in entries if folded(each.text).rstrip(".!") == folded(words).rstrip(".!")]
    found = whole or [each for each in entries if wanted and shared(each) == len(wanted)]
    if not found:
        near = [each for each in entries if each.sent and (change != "end" or shared(each))]
        hint = f"If one of these is meant, quote it:{_listed(near)}" if near else "Pins are the user's to change"
        raise ToolError(f"no {noun} has those words. {hint}")
    if len(found) > 1 and not whole:
        raise ToolError(f"several have those words. Quote the one that is meant, or ask the user:{_listed(found)}")
    if found[0].kind == "safety" and not whole:  # "I live in York and take warfarin" must not go with the town
        raise ToolError(f"this bears on safety. Only if none of it holds any more, quote it whole:{_listed(found)}")
    return found[0]


def _listed(entries: Sequence[Entry]) -> str:
    return "".join(f"\n- {json.dumps(each.text, ensure_ascii=False)}" for each in entries[:_ENTRIES_LISTED])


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
