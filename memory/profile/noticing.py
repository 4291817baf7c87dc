"""Notices rules and lasting statements in the user's words, as they are written or in an older store."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby, pairwise

from ..base.errors import StoreError
from ..records import HIGH
from ..store.standing import REVOCATION, RULE_KIND, Mark, StandingTable, Unread
from ..understand import facets, rules
from ..understand.own_words import own_sentences

_PAGE = 2_000
_RELAYED_SESSIONS = ("proxy", "langchain", "llamaindex")


def find_rules_and_facts(text: str, *, gives_rules: bool = True) -> list[Mark]:
    """Return the sentences of a user's message that give or end a rule, or state a lasting fact."""
    sentences = list(own_sentences(text))
    kinds = {each.start: kind for each, kind in rules.find(sentences)}
    marks: list[Mark] = []
    for start, stop, plain, whole_stop in sentences:
        if start in kinds:
            if gives_rules and whole_stop:
                marks.append(Mark(kinds[start], start, whole_stop))
        elif facet := facets.facet_of(lasting := facets.without_request(text[start:stop]), plain[: len(lasting)]):
            marks.append(Mark(facet, start, start + len(lasting)))
    # What is a rule or a fact by itself is not the rest of the rule before it.
    for index, (mark, following) in enumerate(pairwise(marks)):
        marks[index] = mark._replace(stop=mark.start + len(text[mark.start : min(mark.stop, following.start)].rstrip()))
    return marks


def by_passage(text: str, passages: Sequence[str], marks: Sequence[Mark]) -> list[list[Mark]]:
    """Share a text's marks out among its passages. A passage alone would not show that it lies in a quotation."""
    found: list[list[Mark]] = []
    end = 0
    for passage in passages:
        start = text.index(passage, end) if marks else 0
        end = start + len(passage)
        inside = (mark for mark in marks if start <= mark.start and mark.stop <= end)
        found.append([mark._replace(start=mark.start - start, stop=mark.stop - start) for mark in inside])
    return found


def catch_up(table: StandingTable) -> None:
    """Look through what an earlier release stored, once. A store that cannot be written goes without."""
    with suppress(StoreError):
        while through := table.unread_through():
            table.require_writable()  # first, or every recall would read a page in vain
            after = max(table.start_of_text(through - _PAGE) - 1, 0)
            found = _old_marks(table.said_by_the_user(after, through))
            with table.writing():
                if table.unread_through() == through:  # or another process got here first
                    _save(table, found)
                    table.set_unread_through(after)


def catch_up_on_import(table: StandingTable, ids: Sequence[int]) -> None:
    """Find the rules and facts in memories that came from an export which did not list them."""
    if wanted := set(ids):
        unread = table.said_by_the_user(min(ids) - 1, max(ids))
        found = _old_marks(each for each in unread if each.id in wanted)
        with table.writing():
            _save(table, found)


def _save(table: StandingTable, found: dict[int, list[Mark]]) -> None:
    said_again = {memory for memory, *_ in table.of_memories(found)}
    for memory in sorted(found.keys() - said_again):
        table.add(memory, found[memory])


def _old_marks(memories: Iterable[Unread]) -> dict[int, list[Mark]]:
    found: dict[int, list[Mark]] = {}
    for origin, group in groupby(memories, key=lambda each: each.origin):
        parts = list(group)
        if parts[0].id != origin:
            continue  # without its start, there is no telling whose words these are
        texts = [each.text for each in parts]
        marks = find_rules_and_facts(whole := "\n".join(texts))
        if _is_doubtful(parts[0]):
            marks = [
                each._replace(state="unconfirmed") if each.kind in (RULE_KIND, REVOCATION) else each for each in marks
            ]
        found |= {each.id: own for each, own in zip(parts, by_passage(whole, texts, marks), strict=True) if own}
    return found


def _is_doubtful(memory: Unread) -> bool:
    """The first release stored MCP's words just as `memory add`'s, and a coding agent's as any other client's."""
    added_by_command_or_mcp = not (memory.session or memory.ref) and memory.importance >= HIGH
    return (
        added_by_command_or_mcp
        or memory.session_kind in _RELAYED_SESSIONS
        or (memory.session or "").startswith(_RELAYED_SESSIONS)
    )
