"""Later statements on the same matter. They go wherever the earlier one goes, true or stale."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from .. import speech
from ..core import Core
from ..method import Ints, Vectors
from ..records import ASSISTANT, MACHINE_SPEAKERS, QUOTED_SPEAKERS, Record
from .supersession import successors

_NEAREST, _RIVALS = 6, 1
_MOST = 2
# A statement that tells of a change ("moved", "no longer") needs only this share of the similarity.
_WITH_A_CHANGE = 0.5


def later_statements(core: Core, records: Sequence[Record], among: Ints, mean: Vectors) -> dict[int, list[Record]]:
    """For each record, in order of date. `among` has the ids to look through, the records' own included."""
    found = {record.id: successors(core, record)[-_MOST:] for record in records}
    anchors = [record for record in records if record.speaker not in QUOTED_SPEAKERS and speech.statements(record.text)]
    if not (threshold := core.settings.same_matter) or not anchors:
        return found
    vectors = core.store.vectors(among) - mean
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    places = np.searchsorted(among, [record.id for record in anchors])
    near = [{int(among[index]): value for index, value in _mutual(vectors, place, threshold * _WITH_A_CHANGE)} for place in places]
    known = {each.id: each for each in core.store.memories.records({memory for close in near for memory in close})}
    for anchor, close in zip(anchors, near, strict=True):
        same = [
            known[memory]
            for memory in close
            if memory in known and _follows(anchor, known[memory], close[memory] >= threshold)
        ]
        latest = sorted(same, key=_when)[-_MOST:]
        chosen = {
            each.id: each
            for each in (
                *found[anchor.id],
                *(successors(core, each)[-1] if each.superseded_by else each for each in latest),
            )
        }
        chosen.pop(anchor.id, None)
        found[anchor.id] = sorted(chosen.values(), key=_when)
    return found


def _mutual(vectors: Vectors, place: int, least: float) -> list[tuple[int, float]]:
    """Its nearest neighbours that are also near to little else. The rest only share a broad topic with it."""
    similarity = vectors @ vectors[place]
    nearest = np.argsort(-similarity)[: _NEAREST + 1]
    nearest = nearest[similarity[nearest] >= least]
    rivals = (vectors[nearest] @ vectors.T > similarity[nearest, None] + 1e-6).sum(axis=1) - 1
    return [(int(index), float(similarity[index])) for index in nearest[rivals <= _RIVALS]]


def _follows(earlier: Record, later: Record, is_close: bool) -> bool:
    if _when(later) <= _when(earlier) or later.speaker in MACHINE_SPEAKERS or not speech.statements(later.text):
        return False
    changes = speech.tells_of_a_change(later.text)
    if earlier.speaker == ASSISTANT:
        return is_close and changes
    return later.speaker == earlier.speaker and (is_close or changes)


def _when(record: Record) -> tuple[datetime, int]:
    return record.at, record.id
