"""Forgetting, as its callers see it: what else speaks of a memory, and removal that leaves no copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..base.errors import CamerError, InputError
from ..base.text import folded
from ..base.words import terms
from ..profile import rules
from ..records import ASSISTANT, TOOL, Record
from ..store.copies import Copies
from ..store.database import Database
from ..store.erasure import Erasure, Selection
from ..store.indexes import Lexicon
from ..store.memories import MemoryTable
from ..store.standing import StandingTable
from ..understand.needle import Needle
from ..understand.values import values
from .notes import ForgottenNotes

_PREVIEWED = 20
_ECHOING = (ASSISTANT, TOOL)
_RARE_NAME = 10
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
    """What would still tell it, and stays."""
    longer_words: Mapping[int, str] = field(default_factory=dict[int, str])
    """The memories that hold the text only inside a longer word, each with that word."""
    only_in_paths: int = 0
    pins: Sequence[int] = ()
    """Those of its memories that are pinned."""
    history: Sequence[int] = ()
    """The memories that its memories superseded. They stay, and stay superseded."""
    needle: Needle | None = None
    """The text that the user named, if they did."""
    of_deleted_notes: bool = False

    @property
    def echoes(self) -> list[Record]:
        return [record for record in self.quoting if record.speaker in _ECHOING]


class Forgetting:
    def __init__(
        self,
        copies: Copies,
        erasure: Erasure,
        memories: MemoryTable,
        lexicon: Lexicon,
        standing: StandingTable,
        notes: ForgottenNotes,
        database: Database,
    ) -> None:
        self._copies, self._erasure, self._memories, self._lexicon = copies, erasure, memories, lexicon
        self._standing, self._notes, self._database = standing, notes, database

    def of_memories(self, records: Sequence[Record], *, echoes: bool = False) -> Plan:
        """Plan to forget these memories, and with `echoes` also where the assistant or a tool repeated them."""
        ids, copies = [record.id for record in records], self._copies
        plan = self._plan(selection := copies.of_memories(ids), self._quoting(records, selection))
        if not echoes:
            return plan
        selection = copies.of_memories(ids, [record.id for record in plan.echoes])
        return self._plan(selection, [record for record in plan.quoting if record.id not in selection.memories])

    def of_deleted_notes(self, records: Sequence[Record]) -> Plan:
        """Plan to forget the passages of files that are gone. They are imported again if the files come back."""
        return replace(self._plan(self._copies.of_memories(each.id for each in records)), of_deleted_notes=True)

    def containing(self, text: str, *, whole_words: bool = False, paths: bool = False) -> Plan:
        selection, only_in_paths = self._copies.containing(needle := Needle(text, whole_words=whole_words), paths=paths)
        texts = self._erasure.texts(selection, len(selection.memories))
        longer = {memory: word for memory, text in texts if (word := needle.longer_word(text))}
        # The doubtful ones are shown first.
        preview = sorted(texts, key=lambda pair: pair[0] not in longer)[:_PREVIEWED]
        return replace(
            self._plan(selection), preview=preview, longer_words=longer, only_in_paths=only_in_paths, needle=needle
        )

    def of_session(self, session: str) -> Plan:
        """Plan to forget a session of this scope's. With no scope it may be another's, if only one has that name."""
        scopes, own = self._copies.scopes_of_session(session), self._copies.owner.scope
        if not scopes:
            raise CamerError(f"There is no session '{session}' for this user and scope. See: camer sessions")
        if own not in scopes and len(scopes) > 1:
            raise InputError(
                f"The scopes {', '.join(sorted(scopes))} each have a session '{session}'. Choose one with --scope."
            )
        return self._plan(self._copies.of_session(session, own if own in scopes else min(scopes)))

    def of_everything(self) -> Plan:
        return self._plan(self._copies.of_everything())

    def carry_out(self, plan: Plan) -> list[str]:
        """Erase, and rewrite the file. Returns what the user should know of places that it could not reach."""
        self.erase(plan)
        return self.scrub(has_erased=bool(plan.selection))

    def scrub(self, *, has_erased: bool = True) -> list[str]:
        caveats = [undone] if (undone := self._database.scrub(thorough=True)) else []
        copies = self._database.kept_copies() if has_erased else ()
        return caveats + [f"{copy} may still hold it. Delete that copy if you can." for copy in copies]

    def carry_out_in_batch(self, plan: Plan) -> None:
        """Erase at once, and leave the slow rewrite of the file until the calls pause or the store is closed."""
        self.erase(plan)
        self._database.scrub(thorough=False)

    def erase(self, plan: Plan) -> None:
        with self._database.write():
            if plan.of_deleted_notes:
                self._notes.allow_back(plan.selection.memories)
            else:
                self._notes.keep_out(plan.selection.memories, plan.needle)
            erase_with_rules(self._erasure, self._standing, plan.selection)
            self._database.scrub_soon()

    def _plan(self, selection: Selection, quoting: Sequence[Record] = ()) -> Plan:
        erasure = self._erasure
        preview = erasure.texts(selection, _PREVIEWED)
        return Plan(
            selection, preview, quoting, pins=erasure.pins(selection), history=erasure.left_without_successor(selection)
        )

    def _quoting(self, records: Sequence[Record], going: Selection) -> list[Record]:
        """Return the other memories that would still tell what these do."""
        found: dict[int, Record] = {}
        for record in records:
            own = terms(record.text)
            named = self._lexicon.frequencies(terms(" ".join(values(record.text).get("name", ()))))
            names = {name for name, memories in named.items() if memories <= _RARE_NAME}
            candidates = set(self._lexicon.matching(dict.fromkeys(own, 1.0), _CANDIDATES)) - going.memories
            found |= {
                each.id: each
                for each in self._memories.records(candidates)
                if _quotes(each.text, record.text, own)
                or (each.speaker in _ECHOING and names.intersection(terms(each.text)))
            }
        return list(found.values())


def erase_with_rules(erasure: Erasure, standing: StandingTable, selection: Selection) -> None:
    """Erase a selection. A rule that it had replaced or revoked is dropped, so that it does not hold again."""
    with erasure.writing():
        if not erasure.has_rules(selection):
            erasure.erase(selection)
            return
        held = {(each.scope, each.project, each.text) for each in rules.in_force_where_given(standing)}
        erasure.erase(selection)
        now = rules.in_force_where_given(standing)
        standing.drop(each.id for each in now if (each.scope, each.project, each.text) not in held)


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
