"""The standing lane: the rules that the user gave in passing, and their profile when a request is about them."""

from collections.abc import Sequence
from dataclasses import replace

from ..core import Core
from ..profile.noticing import catch_up
from ..records import PROFILE, RULE, Hit, Record
from ..store.standing import RULE_KIND, Marked
from ..understand import facets
from ..understand.own_words import own_sentences
from . import profile, rules
from .query import Query, Situation

_FOR_ADVICE = 5


def standing_hits(core: Core, query: Query | None, situation: Situation) -> list[Hit]:
    """Small talk has no query. A pin is left out, since it is sent anyway."""
    if not core.settings.filters:
        return []
    catch_up(core.store)
    chosen = rules.within_cap(
        rules.in_force(rules.given(core.store, situation.project or core.store.owner.project or ""))
    )
    if query:
        chosen += _profile_for(core, query.text)
    hits = as_hits(core, chosen)
    return [hit for hit in hits if hit.note == RULE or hit.record.turn not in situation.turns_in_view]


def as_hits(core: Core, marks: Sequence[Marked]) -> list[Hit]:
    """One for the rules of a memory, and one for its part of the profile."""
    sentences: dict[tuple[int, str], list[Marked]] = {}
    for each in marks:
        sentences.setdefault((each.memory, RULE if each.kind == RULE_KIND else PROFILE), []).append(each)
    records: dict[tuple[int, str], Record] = {}
    for note, read in ((RULE, core.store.memories.records_or_rules), (PROFILE, core.store.memories.records)):
        if ids := {memory for memory, of in sentences if of == note}:
            records |= {(record.id, note): record for record in read(ids) if not record.pinned}
    return [
        Hit(replace(record, text=_joined(own, record.text), question=None, said=()), "standing", 1.0, 0.0, note=note)
        for (memory, note), own in sentences.items()
        if (record := records.get((memory, note)))
    ]


def _joined(marks: Sequence[Marked], whole: str) -> str:
    return " ".join(sorted((each.text for each in marks), key=whole.find))


def _profile_for(core: Core, text: str) -> list[Marked]:
    request = " ".join(each.plain for each in own_sentences(text))
    if facets.is_about_the_user(request):
        return profile.within_cap(profile.current(core, facets.FACETS))
    if not (wanted := facets.bearing_on(request)):
        return []
    entries = profile.current(core, wanted)
    # No allergy is left out for the sake of being brief.
    return profile.within_cap(
        [each for rank, each in enumerate(entries) if rank < _FOR_ADVICE or each.kind == "allergy"]
    )
