"""Forgetting, as its callers see it: what else speaks of a memory, and removal that leaves no copy."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import CamerError
from ..records import Record
from ..store import Store
from ..store.erasure import Selection
from ..text.cleaning import folded
from ..text.words import terms

_PREVIEWED = 20
_CANDIDATES = 50
# Another memory quotes this one if it has this share of its terms, or this many of them in a row.
_SHARE, _RUN = 0.7, 4


@dataclass(frozen=True)
class Plan:
    """What is to go, for the user to see first."""

    selection: Selection
    preview: Sequence[tuple[int, str]]
    """The ids and texts of its first memories."""
    quoting: Sequence[Record] = ()


class Forgetting:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of_memories(self, records: Sequence[Record]) -> Plan:
        selection = self._store.erasure.of_memories(record.id for record in records)
        return self._plan(selection, _quoting(self._store, records, selection))

    def containing(self, text: str) -> Plan:
        return self._plan(self._store.erasure.containing(text))

    def of_session(self, session: str | None) -> Plan:
        """None is every session, and all else."""
        return self._plan(self._store.erasure.of_session(session) if session else self._store.erasure.of_everything())

    def carry_out(self, plan: Plan) -> None:
        self._store.erasure.erase(plan.selection)
        if not self._store.database.scrub(thorough=True):
            raise CamerError(
                "It is forgotten, but another program is reading the store, so old pages are still in its files.\n"
                "Close that program, and run: camer memory tidy"
            )

    def _plan(self, selection: Selection, quoting: Sequence[Record] = ()) -> Plan:
        return Plan(selection, self._store.erasure.texts(selection, _PREVIEWED), quoting)


def _quoting(store: Store, records: Sequence[Record], going: Selection) -> list[Record]:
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
