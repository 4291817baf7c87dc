"""Which memories bear on a request enough to be sent. The less it is about the user, the more that takes."""

import numpy as np

from ..method import Flags
from ..records import MACHINE_SPEAKERS
from ..settings import MemorySettings
from ..understand.intent import Intent, has_many_answers
from .candidates import Pool
from .evidence import Evidence
from .query import Query

# The centred cosine that makes any memory relevant, and one in which someone speaks of themselves.
_CLOSE = {Intent.IMPERSONAL: (0.5, 0.5), Intent.PERSONAL: (0.35, 0.25), Intent.ADVICE: (0.35, 0.17)}
_CLOSE_IF_LASTING = 0.08
# One word in common lifts the cosine. If that is still under this, the word has another sense there.
_CLOSE_WITH_ONE_WORD = 0.33
# Words alone do, if there are several, they are most of the query's, and the meaning is not far off.
_COVERAGE, _CLOSE_WITH_WORDS = 0.6, 0.25
# Meaning and words agree on the best memory of all.
_CLOSE_IF_BEST = 0.38
_MAY_ANSWER = 0.3
_GENERIC = 0.1
# How far a score may fall behind the best: for a question about the past, and beside a memory that is relevant.
_BEHIND, _BEHIND_ANOTHER, _SUPPORT_BESIDE_ANOTHER = 1.6, 0.6, 0.5


def relevant(pool: Pool, query: Query, evidence: Evidence, settings: MemorySettings) -> Flags:
    least, rows = settings.min_relevance, pool.found.rows
    support, behind = evidence.support, evidence.score.max() - evidence.score
    # Where most memories are on one topic, centring takes that topic out too.
    meaning = np.maximum(evidence.meaning, evidence.cosine - _GENERIC)
    if not least:
        return np.ones(len(rows), dtype=np.bool_)
    if query.goal is not None:
        return support >= least
    may_answer = max(meaning.max(), evidence.coverage.max() / 2) >= _MAY_ANSWER
    if query.intent >= Intent.PAST or (query.intent is Intent.OWN_FACT and may_answer):
        supported = support >= (np.where(pool.in_period, 0, 2 * least) if query.said_in else least / 2)
        if (
            has_many_answers(query.text) and not query.said_in
        ):  # the items of a list may resemble nothing in the question
            supported |= np.array([row.speaker not in MACHINE_SPEAKERS and row.question_share < 1 for row in rows])
        return supported & (behind <= _BEHIND)
    close, close_if_own = _CLOSE[min(query.intent, Intent.ADVICE)]
    is_own = np.array([row.personal for row in rows], dtype=np.bool_)
    own_bar = np.where(evidence.shared_terms == 1, max(close_if_own, _CLOSE_WITH_ONE_WORD), close_if_own)
    has_the_words = (evidence.shared_terms >= min(2, len(pool.idf))) & (evidence.coverage >= _COVERAGE)
    strong = (meaning >= np.where(is_own, own_bar, close)) | (has_the_words & (meaning >= _CLOSE_WITH_WORDS))
    strong |= pool.lasting & (
        meaning >= (_CLOSE_IF_LASTING if query.intent >= Intent.ADVICE else 2 * _CLOSE_IF_LASTING)
    )
    strong |= (behind == 0) & (evidence.shared_terms >= 1) & (meaning >= _CLOSE_IF_BEST)
    if strong.any():  # the request is about something that the memory knows
        strong |= (behind <= _BEHIND_ANOTHER) & (support >= _SUPPORT_BESIDE_ANOTHER)
    return strong & (support >= least)
