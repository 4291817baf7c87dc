"""Forgetting, as its callers see it: what else speaks of a memory, and removal that leaves no copy."""

from collections.abc import Sequence

from .records import Record
from .store import Store
from .store.erasure import Selection
from .text import folded
from .words import terms

_CANDIDATES = 50
# Another memory quotes this one if it has this share of its terms, or this many of them in a row.
_SHARE, _RUN = 0.7, 4


def forget(store: Store, selection: Selection, *, thorough: bool) -> bool:
    """False if another program's read keeps the old pages in the log for now."""
    store.erasure.erase(selection)
    return store.database.scrub(thorough=thorough)


def quoting(store: Store, records: Sequence[Record], going: Selection) -> list[Record]:
    """The memories that would still tell what these do."""
    found: dict[int, Record] = {}
    for record in records:
        own = terms(record.text)
        candidates = set(store.lexicon.matching(dict.fromkeys(own, 1.0), _CANDIDATES)) - going.memories
        found |= {each.id: each for each in store.memories.records(candidates) if _quotes(each.text, record.text, own)}
    return list(found.values())


def _quotes(text: str, original: str, wanted: list[str]) -> bool:
    own = terms(text)
    shared = set(wanted).intersection(own)
    if folded(original) in folded(text) or len(shared) >= _SHARE * len(set(wanted)):
        return True
    # A code or a number is often the very thing that was to be forgotten.
    if any(len(term) > 3 and any(each.isdigit() for each in term) for term in shared):
        return True
    return not _runs(wanted).isdisjoint(_runs(own))


def _runs(sequence: list[str]) -> set[tuple[str, ...]]:
    return {tuple(sequence[start : start + _RUN]) for start in range(len(sequence) - _RUN + 1)}
