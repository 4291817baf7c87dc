"""What the user has lastingly said of themselves. Statements that disagree all stay, and are sent with their dates."""

from collections.abc import Sequence
from itertools import zip_longest

from ..base.tokens import count_tokens
from ..core import Core
from ..store.standing import Marked

PROFILE_TOKENS = 500

_LOOKED_AT = 30
_TOKENS_AROUND_AN_ENTRY = 14


def current(core: Core, wanted: Sequence[str]) -> list[Marked]:
    """The facets take turns, each with its heaviest entry first, so that none crowds out the rest."""
    said = core.store.standing.latest(wanted, "", _LOOKED_AT)
    groups = [list({each.text: each for each in said if each.kind == facet}.values()) for facet in wanted]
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
