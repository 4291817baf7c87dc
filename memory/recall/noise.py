"""Memories that match a query well and say nothing new: a program's notices, and the same question asked before."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ..method import Floats
from ..store.rows import Row

_DIGIT = re.compile("[0-9]")
# Fewer that differ only in their numbers are a person's readings or codes, and each counts.
_NOTICES_FROM = 6
_SAME_QUESTION, _OTHER_TERMS = 0.6, 2
_PLACES = 2


def notice_pattern(row: Row) -> str:
    """The same for texts that differ only in their numbers. Empty if it has none."""
    if not _DIGIT.search(row.terms):
        return ""
    return " ".join([row.speaker, *filter(str.isalpha, row.terms.split())])


def notices(rows: Sequence[Row], order: Sequence[int]) -> list[list[int]]:
    """The positions of each run of notices, in the order given."""
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for index in order:
        alike[notice_pattern(rows[index])].append(index)
    return [run for pattern, run in alike.items() if pattern and len(run) >= _NOTICES_FROM]


def repeated_questions(rows: Sequence[Row], order: Sequence[int], cosine: Floats, terms: frozenset[str]) -> list[int]:
    """The positions of those that only ask what the query asks, but for the first two."""
    questions = (index for index in order if rows[index].question_share == 1 and cosine[index] > _SAME_QUESTION)
    return [index for index in questions if len(set(rows[index].terms.split()) - terms) <= _OTHER_TERMS][_PLACES:]
