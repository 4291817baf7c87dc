"""Which memories bear on a request enough to be sent. The less it is about the user, the more that takes."""

import numpy as np

from ..method import Flags
from ..settings import MemorySettings
from ..text.intent import Intent
from .candidates import Pool
from .evidence import Evidence
from .query import Query

P = dict(past=0.5, spread=1.0, strong=0.5, cover=0.6, covermean=0.25, own=0.15, other=0.35, pspread=0.6, anch=0.5)


def relevant(pool: Pool, query: Query, evidence: Evidence, settings: MemorySettings) -> Flags:
    least, rows = settings.min_relevance, pool.found.rows
    if not least:
        return np.ones(len(rows), dtype=np.bool_)
    support, meaning, behind = evidence.support, evidence.meaning, evidence.score.max() - evidence.score
    if query.intent >= Intent.PAST:
        return (support >= least * P["past"]) & (behind <= P["spread"])
    several_words = (evidence.shared_terms >= min(2, len(pool.idf))) & (evidence.coverage >= P["cover"])
    strong = (meaning >= P["strong"]) | (several_words & (meaning >= P["covermean"]))
    if query.goal is not None:
        return support >= least
    if query.intent is Intent.PERSONAL:
        is_own = np.array([row.personal for row in rows], dtype=np.bool_)
        strong |= meaning >= np.where(is_own, P["own"], P["other"])
    if strong.any():
        strong |= (behind <= P["pspread"]) & (support >= P["anch"])
    return strong & (support >= least)
