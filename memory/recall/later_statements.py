"""Later statements on the same matter. They go wherever the earlier one goes, true or stale."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from ..core import Core
from ..method import Ints, Vectors
from ..records import ASSISTANT, QUOTED_SPEAKERS, Record
from ..text import speech
from ..write.supersession import successors

_LOOKED_AT = 16
_MOST = 2
# A later statement must be among the earlier one's few nearest, or it only shares a broad topic with it.
_NEAREST = 2
# One that tells of a change ("moved", "no longer") may be further down, and needs only a share of the similarity.
_NEAREST_WITH_A_CHANGE, _SHARE_WITH_A_CHANGE = 6, 0.5


def later_statements(core: Core, records: Sequence[Record], among: Ints, mean: Vectors) -> dict[int, list[Record]]:
    """For each record, in order of date. `among` has the ids to look through, in order."""
    threshold = core.settings.same_matter
    anchors = [
        each for each in records if threshold and each.speaker not in QUOTED_SPEAKERS and speech.statements(each.text)
    ]
    near = dict(zip((each.id for each in anchors), _nearest_statements(core, anchors, among, mean), strict=True))
    known = {
        each.id: each for each in core.store.memories.records({memory for close in near.values() for memory in close})
    }
    found: dict[int, list[Record]] = {}
    for record in records:
        same = [
            known[memory]
            for rank, (memory, similarity) in enumerate(near.get(record.id, {}).items())
            if _follows(record, known[memory], is_close=rank < _NEAREST and similarity >= threshold)
        ]
        current = [[each, *successors(core, each)][-1] for each in sorted(same, key=_when)[-_MOST:]]
        chosen = {each.id: each for each in (*successors(core, record)[-_MOST:], *current) if each.id != record.id}
        found[record.id] = sorted(chosen.values(), key=_when)
    return found


def _nearest_statements(core: Core, anchors: Sequence[Record], among: Ints, mean: Vectors) -> list[dict[int, float]]:
    """What people have stated that is most like each anchor, the nearest first."""
    if not anchors:
        return []
    vectors = core.store.vectors(among) - mean
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    least = core.settings.same_matter * _SHARE_WITH_A_CHANGE
    similarities = vectors[np.searchsorted(among, [record.id for record in anchors])] @ vectors.T
    nearest = [
        {
            int(among[index]): float(row[index])
            for index in np.argsort(-row)[:_LOOKED_AT]
            if row[index] >= least and among[index] != anchor.id
        }
        for anchor, row in zip(anchors, similarities, strict=True)
    ]
    stated = core.store.memories.statements({memory for close in nearest for memory in close})
    return [dict([pair for pair in close.items() if pair[0] in stated][:_NEAREST_WITH_A_CHANGE]) for close in nearest]


def _follows(earlier: Record, later: Record, *, is_close: bool) -> bool:
    if _when(later) <= _when(earlier):
        return False
    if earlier.speaker == ASSISTANT:
        return is_close and speech.tells_of_a_change(later.text)
    return later.speaker == earlier.speaker and (is_close or speech.tells_of_a_change(later.text))


def _when(record: Record) -> tuple[datetime, int]:
    return record.at, record.id
