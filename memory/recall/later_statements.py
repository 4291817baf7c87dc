"""Later statements on the same matter. They go wherever the earlier one goes, true or stale."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..core import Core
from ..method import Ints, Vectors
from ..records import ASSISTANT, QUOTED_SPEAKERS, Record
from ..understand import speech
from ..understand.values import give_rival_values
from ..write.supersession import successors

_NEAREST = 4
_MOST = 2
# What is added to the centred cosine of two statements, before it is held against `same_matter`.
_MUTUAL, _RIVAL_VALUES = 0.1, 0.2
_EACH_NEARER, _SAME_SESSION = -0.05, -0.1
# Only the best needs no more than the threshold: a second mostly shares just the topic.
_SECOND_NEEDS = 0.1


class _Near(NamedTuple):
    id: int
    closeness: float


def later_statements(core: Core, records: Sequence[Record], among: Ints, mean: Vectors) -> dict[int, list[Record]]:
    """For each record, in order of date. `among` has the ids to look through, in order."""
    threshold = core.settings.same_matter
    anchors = [
        each for each in records if threshold and each.speaker not in QUOTED_SPEAKERS and speech.statements(each.text)
    ]
    scored = _scored(core, anchors, among, mean) if anchors else {}
    found: dict[int, list[Record]] = {}
    for record in records:
        best = sorted(scored.get(record.id, ()), key=lambda pair: -pair[0])[:_MOST]
        same = [later for place, (score, later) in enumerate(best) if score >= threshold + place * _SECOND_NEEDS]
        current = [[each, *successors(core, each)][-1] for each in same]
        chosen = {each.id: each for each in (*successors(core, record)[-_MOST:], *current) if each.id != record.id}
        found[record.id] = sorted(chosen.values(), key=_when)
    return found


def _scored(core: Core, anchors: Sequence[Record], among: Ints, mean: Vectors) -> dict[int, list[tuple[float, Record]]]:
    """The statements that may follow each anchor, and how surely they are about its matter."""
    near = _nearest_statements(core, anchors, among, mean)
    known = {each.id: each for each in core.store.memories.records({each.id for close in near for each in close})}
    return {
        anchor.id: [
            (closeness + _bonus(anchor, known[memory]), known[memory])
            for memory, closeness in close
            if _may_follow(anchor, known[memory])
        ]
        for anchor, close in zip(anchors, near, strict=True)
    }


def _bonus(earlier: Record, later: Record) -> float:
    # Two turns of one conversation are alike for that reason alone.
    in_one_session = earlier.session is not None and earlier.session == later.session
    return _RIVAL_VALUES * give_rival_values(earlier.text, later.text) + _SAME_SESSION * in_one_session


def _nearest_statements(core: Core, anchors: Sequence[Record], among: Ints, mean: Vectors) -> list[list[_Near]]:
    """What people have stated that is most like each anchor, as far as it could still reach the threshold."""
    stated = np.array(sorted(core.store.memories.statements(among.tolist())), dtype=np.int64)
    if not len(stated):
        return [[] for _ in anchors]
    own = np.array([each.id for each in anchors])
    vectors = _centred(core, stated, mean)
    similarities = np.where(own[:, None] == stated, -1, _centred(core, own, mean) @ vectors.T)
    nearest = np.argsort(-similarities, axis=1)[:, :_NEAREST]
    similarity = np.take_along_axis(similarities, nearest, axis=1)

    # It is mutual if, of all that was stored before the other statement, nothing is more like that than the anchor.
    others, position = np.unique(nearest, return_inverse=True)
    best_before = np.where(stated < stated[others, None], vectors[others] @ vectors.T, -1).max(axis=1)
    mutual = np.greater_equal(similarity, best_before[position.reshape(nearest.shape)] - 1e-4)
    closeness = np.array(similarity, dtype=np.float64)
    closeness += np.arange(nearest.shape[1], dtype=np.float64) * _EACH_NEARER
    closeness[mutual] += _MUTUAL
    least = core.settings.same_matter - _RIVAL_VALUES
    return [
        [_Near(memory, value) for memory, value in zip(ids, values, strict=True) if value >= least]
        for ids, values in zip(stated[nearest].tolist(), closeness.tolist(), strict=True)
    ]


def _centred(core: Core, ids: Ints, mean: Vectors) -> Vectors:
    vectors = core.store.vectors(ids) - mean
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _may_follow(earlier: Record, later: Record) -> bool:
    if _when(later) <= _when(earlier):
        return False
    # A reply may repeat a fact that its user has changed since. Mostly they only went on talking.
    return (
        give_rival_values(earlier.text, later.text)
        if earlier.speaker == ASSISTANT
        else later.speaker == earlier.speaker
    )


def _when(record: Record) -> tuple[datetime, int]:
    return record.at, record.id
