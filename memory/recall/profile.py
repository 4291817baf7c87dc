"""What the user has lastingly said of themselves, and is still so."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from ..core import Core
from ..store.standing import Marked
from ..text import facets
from ..text.tokens import count_tokens
from ..text.values import give_rival_values
from .later_statements import later_statements

PROFILE_TOKENS = 500

_LOOKED_AT = 30
# As in a search: the mean of a few memories is not what is generic.
_BLANK_MEMORIES = 30
_TOKENS_AROUND_AN_ENTRY = 14
# In the others, a second statement is far more often a second fact: another allergy, another child.
_CHANGEABLE = ("home", "work", "tools")


def current(core: Core, wanted: Sequence[str]) -> list[Marked]:
    """The facets take turns, each with its heaviest entry first, so that none crowds out the rest."""
    said = core.store.standing.latest(wanted, "", _LOOKED_AT)
    groups = [_not_ended([each for each in said if each.kind == facet]) for facet in wanted]
    groups = [_not_contradicted(core, group) for group in groups]
    rows = core.store.memories.rows({each.memory for group in groups for each in group})
    weight = dict(zip(rows.ids.tolist(), rows.strengths.at(rows.clock).tolist(), strict=True))
    ranked = [sorted(group, key=lambda each: weight.get(each.memory, 0))[::-1] for group in groups]
    return [each for turn in zip_longest(*ranked) for each in turn if each and each.state == "kept"]


def within_cap(entries: Sequence[Marked]) -> list[Marked]:
    left, taken = PROFILE_TOKENS, list[Marked]()
    for entry in entries:
        if (left := left - count_tokens(entry.text) - _TOKENS_AROUND_AN_ENTRY) < 0:
            break
        taken.append(entry)
    return taken


def _not_ended(entries: Sequence[Marked]) -> list[Marked]:
    distinct = list({each.text: each for each in entries}.values())
    distinct.sort(key=lambda each: (each.at, each.id))
    return [
        each
        for index, each in enumerate(distinct)
        if not any(
            later.memory != each.memory and facets.ends(later.text, each.text) for later in distinct[index + 1 :]
        )
    ]


def _not_contradicted(core: Core, entries: list[Marked]) -> list[Marked]:
    if len(entries) < 2 or entries[0].kind not in _CHANGEABLE:
        return entries
    changes = {each.memory for each in entries[1:] if not facets.adds_to(each.text)}
    if not changes or (totals := core.store.lexicon.totals()) is None:
        return entries
    mean = (core.settings.centring * totals.vector_sum / (totals.memories + _BLANK_MEMORIES)).astype(np.float32)
    with core.store.database.read():
        records = core.store.memories.records({each.memory for each in entries})
        later = later_statements(core, records, np.array([each.id for each in records], dtype=np.int64), mean)

    def is_replaced(entry: Marked) -> bool:
        following = (record for record in later.get(entry.memory, ()) if record.id in changes)
        return any(give_rival_values(entry.text, record.text) for record in following)

    return [each for each in entries if not is_replaced(each)]
