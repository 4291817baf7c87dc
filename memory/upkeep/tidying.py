"""The work that is done in batches, after a reply: it updates the registry and archives. It deletes no memory."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ..core import Core
from ..records import MACHINE_SPEAKERS
from . import registry, retention
from .summaries import LONG_FROM, summarise

_LAST_MEMORIES = 10
_ALL = 2**62
_ARCHIVE_SHARE = 0.2  # archived at once, so that the ranking is not done again for each new memory


@dataclass
class Tidied:
    archived: list[int] = field(default_factory=list[int])
    summarised: int = 0
    keywords_added: int = 0
    keywords_pruned: int = 0


def tidy_if_due(core: Core) -> None:
    table, batch = core.store.keywords, core.settings.upkeep_every
    if batch and len(table.used_since(table.progress().counted, batch)) == batch:
        tidy(core)


def tidy(core: Core, *, dry_run: bool = False) -> Tidied:
    tidied = Tidied()
    weights = _update_registry(core, tidied, dry_run)
    tidied.archived = _lowest(core, weights)
    long = [
        each for each in core.store.memories.records(tidied.archived) if len(each.text) > LONG_FROM and not each.summary
    ]
    tidied.summarised = len(long)
    if tidied.archived and not dry_run:
        summaries = {record.id: summarise(record.text, record.keywords) for record in long}
        with core.store.database.write():
            core.store.revisions.archive(tidied.archived)
            for memory, summary in summaries.items():
                core.store.revisions.update(memory, summary=summary)
    return tidied


def _update_registry(core: Core, tidied: Tidied, dry_run: bool) -> dict[str, float]:
    """Only what people say counts as a use. Returns the weights as they then stand."""
    store = core.store
    with store.database.write():
        counted, turn = store.keywords.progress().counted, store.memories.clock()
        known, said = store.keywords.of_scope(store.owner.scope), store.keywords.used_since(counted, _ALL)
        uses = Counter(
            word for _, speaker, keywords in said if speaker not in MACHINE_SPEAKERS for word in keywords.split()
        )
        changed = registry.after_uses(known, uses, turn)
        entries = known | changed
        pruned = registry.to_prune(entries, turn)
        changed = {word: entry for word, entry in changed.items() if word not in pruned}
        if not dry_run:
            store.keywords.save(changed, pruned, said[-1][0] if said else counted, turn)
    tidied.keywords_added, tidied.keywords_pruned = len(changed.keys() - known), len(pruned.intersection(known))
    return registry.weights_of({word: entries[word] for word in entries.keys() - pruned}, turn) | core.registry.core


def _lowest(core: Core, weights: dict[str, float]) -> list[int]:
    """Past the limit, the share of the active memories with the lowest retention score."""
    store, settings = core.store, core.settings
    if not settings.active_limit or len(store.revisions.active()) <= settings.active_limit:
        return []
    task = store.tasks.latest_open(None)
    exchange = task and store.transcript.around(task.turn)
    goal = core.embedder.embed([exchange.text_of("user")])[0] if exchange else None
    with store.database.read():
        found = store.memories.rows(store.revisions.active())
        vectors, pins = store.stored_vectors(found.ids), [record.id for record in store.memories.pinned()]
    focus = vectors[-_LAST_MEMORIES:].sum(axis=0) if goal is None else goal
    cosine = (vectors @ focus / (np.linalg.norm(focus) or 1)).astype(np.float64)
    now, place = datetime.now().astimezone(), task and str(task.id)
    relevance = retention.goal_relevance(found.rows, None if goal is None else cosine, place, now)
    ranked = found.ids[
        np.argsort(retention.retention(cosine, retention.importance(found, weights), relevance), kind="stable")
    ]
    # After a large import, one share would not bring it under the limit.
    staying = int(min(len(ranked), settings.active_limit) * (1 - _ARCHIVE_SHARE))
    return ranked[~np.isin(ranked, pins)][: len(ranked) - staying].tolist()
