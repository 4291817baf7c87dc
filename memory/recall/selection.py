"""One turn over a scored pool: the gate, the weights as they then stand, and the contenders for the lanes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import method
from ..method import Flags, Floats
from ..records import ASSISTANT, USER, Hit, Recall
from ..understand.reader import skim
from .episodes import chore_reports
from .evidence import centred_cosine
from .lanes import NO_ROOM, Contender, Lanes
from .query import Situation
from .ranking import Scored
from .redundancy import notices, repeated_questions
from .relevance import not_worth_sending, rough_tokens

# The weighted lane chooses among this many times as many memories as it takes.
_SPARES = 3
_STEERING = "only steering"
_YES_IS_NEEDED = 0.02  # the chance that a bare "yes" needs: by its few tokens it would go with any request
_MOST_IN_VIEW = 60
# Weight decides between memories that fit about as well. It does not lift one that is further behind in score.
_BEHIND_FOR_WEIGHT = 4
_TAU_CENTRED = 0.12  # the gate's threshold once what is generic is taken out, which lowers every cosine
_ARCHIVE_MARGIN = 0.1  # added to tau for an archived memory, so that only a clear match restores it
_FOR_ANOTHER_PASSAGE = 0.1  # what is left of a passage's chance, for each better passage of the same text


def select(found: Scored, keywords: set[str], fixed: Sequence[Hit], situation: Situation) -> Recall:
    """Choose a prompt's memories. `keywords` are the query's, and `fixed` are the pins and the standing lane."""
    settings, rows, turn = found.settings, found.pool.found, found.pool.found.clock + 1
    gate, activated = _gate(found, keywords)
    strengths = rows.strengths.updated(activated, method.reinforce(rows.strengths, turn, settings))
    weight, cosine = strengths.at(turn), found.evidence.cosine
    score = found.ranking(weight)

    objections, are_notices = _objections(found, score)
    order = found.best_first(_priority(found, score)).tolist()
    fit = [index for index in order if index not in objections]
    weighable = _weighable(found, fit, activated)
    spares = len(fixed) + likely_in_view(situation)
    by_weight = weighable[method.rank(weight[weighable], cosine[weighable])][
        : _SPARES * settings.top_k + spares
    ].tolist()
    wanted = {*fit[: settings.max_memories + spares], *by_weight, *order[: settings.top_k + _SPARES]}

    contenders: list[Contender] = []
    for index, hit in found.hits((index for index in order if index in wanted), score).items():
        tier, activations = "long" if strengths.long_term[index] else "short", int(strengths.activations[index])
        record = replace(hit.record, weight=float(weight[index]), activations=activations, tier=tier)
        shared = tuple(word for word in record.keywords if word in keywords)
        contenders.append(
            Contender(
                Hit(record, "deep", hit.score, hit.cosine, float(gate[index]), shared, hit.signals),
                found.pool.plain[index],
                origin=rows.rows[index].origin or record.id,
                weighted_score=record.weight * hit.cosine if index in by_weight else None,
                is_notice=index in are_notices,
            )
        )
    lanes = Lanes(fixed, found.related(each.hit for each in contenders), found.query, situation, settings)
    unfit = {rows.rows[index].id: why for index, why in objections.items()}
    if settings.filters:  # but a request that names its hash does ask for the report of a commit
        unnamed = [each.hit.record for each in contenders if not each.hit.signals.get("identifier")]
        unfit |= dict.fromkeys(chore_reports(found.index.memories, unnamed), _STEERING)
        doubtful = (
            each.hit.record
            for each in contenders
            if each.hit.score < _YES_IS_NEEDED and each.hit.record.speaker == USER
        )
        unfit |= {each.id: _STEERING for each in doubtful if each.question and skim(each.text).steering > 0.5}
    chosen, left_out = lanes.fill(contenders, unfit)
    if situation.explains_all:
        sent = {hit.record.id for hit in chosen}
        rest = found.hits((index for index in order if index not in wanted), score).values()
        left_out += (replace(hit, note=unfit.get(hit.record.id, NO_ROOM)) for hit in rest if hit.record.id not in sent)
    return Recall(chosen, rows.ids[activated].tolist(), left_out)


def likely_in_view(situation: Situation) -> int:
    """Estimate how many of the best memories may turn out to be in the prompt already."""
    return min(2 * len(situation.recent) + len(situation.memories_in_view), _MOST_IN_VIEW)


def _gate(found: Scored, keywords: set[str]) -> tuple[Floats, Flags]:
    """Return the paper's gate, and which memories pass both it and the same gate without what is generic."""
    pool, query, settings = found.pool, found.query, found.settings
    overlap = method.jaccard((row.keywords.split() for row in pool.found.rows), keywords)
    gate = method.hybrid_gate((pool.plain @ query.plain(query.own_vector)).astype(np.float64), overlap, settings.alpha)
    specific = method.hybrid_gate(centred_cosine(pool.vectors, query.own_vector, pool.mean), overlap, settings.alpha)
    tau = settings.tau + _ARCHIVE_MARGIN * np.array([row.archived for row in pool.found.rows])
    activated = (gate > tau) & (specific > min(settings.tau, _TAU_CENTRED))
    if query.reading.steering > 0.5:
        activated[:] = False
    return gate, method.strongest(activated, specific, settings.max_activations)


def _objections(found: Scored, score: Floats) -> tuple[dict[int, str], set[int]]:
    """Return why memories are unfit, by position, and which are a program's notices."""
    rows, settings = found.pool.found.rows, found.settings
    objections = not_worth_sending(found.pool, found.query.reading, found.evidence, settings)
    order = found.best_first(score).tolist()
    if not settings.filters:
        return objections, set()
    # Between people, "yes, let's do it" is an agreement and steers nothing.
    steering = (index for index, row in enumerate(rows) if row.steering > 0.5 and row.speaker in (USER, ASSISTANT))
    objections |= dict.fromkeys(steering, _STEERING)
    asked_before = repeated_questions(rows, order, found.evidence.cosine, frozenset(found.query.terms))
    objections |= dict.fromkeys(asked_before, "the same question has been asked before")
    for best, *rest in (runs := notices(rows, order)):
        latest = max(rest, key=lambda index: (rows[index].at, index))
        objections |= {index: f"a notice like memory {rows[best].id}" for index in rest if index != latest}
    return objections, {index for run in runs for index in run}


def _weighable(found: Scored, fit: Sequence[int], activated: Flags) -> method.Ints:
    settings, rows, score = found.settings, found.pool.found.rows, found.evidence.score
    least = score.max() - _BEHIND_FOR_WEIGHT if settings.min_chance else -np.inf
    awake = (index for index in fit[: settings.weighted_among or None] if activated[index] or not rows[index].archived)
    return np.array([index for index in awake if score[index] >= least], dtype=np.int64)


def _priority(found: Scored, score: Floats) -> Floats:
    """Return the order in which to fill the prompt: by chance for each token, and with many texts before all of one."""
    if found.settings.ranking != "evidence":
        return score
    rows, priority, passages = found.pool.found.rows, score / rough_tokens(found.pool), Counter[int]()
    order: list[int] = np.argsort(-priority, kind="stable").tolist()
    for index in order:
        priority[index] *= _FOR_ANOTHER_PASSAGE ** passages[text := rows[index].origin or rows[index].id]
        passages[text] += 1
    return priority
