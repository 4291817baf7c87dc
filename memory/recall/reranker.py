"""An optional third stage: a cross-encoder reads the query beside each of the best memories."""

import threading
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..base.downloads import fetch_weights
from ..store.memories import MemoryTable
from ..understand.embedder import load_pretrained
from .candidates import Pool
from .query import Query
from .relevance import Evidence

_RERANKED = 30
# Its logits span about 20, as do the other signals together.
_WEIGHT = 0.4

_lock = threading.Lock()


def rerank(model: str, memories: MemoryTable, query: Query, pool: Pool, evidence: Evidence) -> Evidence:
    best = pool.found.ids[np.argsort(-evidence.score, kind="stable")[:_RERANKED]]
    if not (records := memories.records(best)):
        return evidence
    pairs = [(query.text, f"{record.speaker}: {record.question or ''} {record.text}") for record in records]
    with _lock:
        logits = _model(model).predict(pairs, activation_fn=_unchanged, show_progress_bar=False)
    signal = np.zeros_like(evidence.score)
    signal[np.searchsorted(pool.found.ids, [record.id for record in records])] = _WEIGHT * (logits - logits.min())
    return replace(evidence, shares=evidence.shares | {"reranker": signal}, score=evidence.score + signal)


def _unchanged(logits: Any) -> Any:
    return logits


@cache
def _model(name: str) -> Any:
    def load(local_files_only: bool) -> Any:
        from sentence_transformers import CrossEncoder
        from transformers.utils import logging

        logging.disable_progress_bar()
        if not local_files_only:
            fetch_weights(name)
        return CrossEncoder(name, local_files_only=local_files_only)

    return load_pretrained(load, f"the reranker {name}", "Check memory.reranker, or unset it.")
