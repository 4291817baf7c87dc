"""Memories that match a query well and say nothing new: a program's notices, and the same question asked before."""

import re
from collections import defaultdict

import numpy as np

from ..method import Floats
from ..store.rows import Row

_HAS_A_DIGIT = re.compile(r"\S*\d\S*")
# Fewer that differ only in their numbers are a person's readings or codes, and each counts.
_NOTICES_FROM = 6
_SAME_QUESTION = 0.6
_PLACES = 2


def notice_pattern(row: Row) -> str:
    """The same for texts that differ only in their numbers. Empty if it has none."""
    pattern, numbers = _HAS_A_DIGIT.subn("", row.terms)
    return " ".join((row.speaker, *pattern.split())) if numbers else ""


def surplus(rows: list[Row], score: Floats, cosine: Floats, query_terms: frozenset[str]) -> dict[int, str]:
    """The positions of those past the one or two places that each kind gets, with the reason."""
    alike: defaultdict[str, list[int]] = defaultdict(list)
    asked: list[int] = []
    for index in np.argsort(-score, kind="stable").tolist():
        row = rows[index]
        alike[notice_pattern(row)].append(index)
        if (
            row.question_share == 1
            and cosine[index] > _SAME_QUESTION
            and len(set(row.terms.split()) - query_terms) <= 2
        ):
            asked.append(index)
    found = dict.fromkeys(asked[_PLACES:], "the same question has been asked before")
    for pattern, (best, *rest) in alike.items():
        if pattern and len(rest) >= _NOTICES_FROM - 1:
            rest.remove(max(rest, key=lambda index: (rows[index].at, index)))
            found |= dict.fromkeys(rest, f"a notice like memory {rows[best].id}")
    return found
