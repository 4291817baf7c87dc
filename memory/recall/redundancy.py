"""Memories that would add nothing to a prompt: near-copies, a program's notices, and repeated questions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from ..base.words import stems, words
from ..method import Floats
from ..records import ASSISTANT, QUOTED_SPEAKERS, Record
from ..store.rows import Row
from ..understand.own_words import all_sentences
from ..understand.speech import is_courtesy, statements

# Closer than this, two memories are compared word by word.
WORTH_COMPARING = 0.7

_FILLER = frozenset(
    """a an the i i'm i've my me you you're you've your am is are that so and just really very always ok okay
    sure btw by way actually well""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset(
    "no not never none nor without cannot longer anymore dont doesnt didnt cant isnt wont 不 没".split()  # noqa: SIM905
)
# In a long text, one word in this many may differ.
_WORDS_PER_DIFFERENCE = 20

_LONGEST_COURTESY = 30

_DIGIT = re.compile("[0-9]")
# Fewer that differ only in their numbers are a person's readings or codes, and each counts.
_NOTICES_FROM = 6
_SAME_QUESTION, _OTHER_TERMS = 0.6, 2
_PLACES = 2


# Similarity cannot tell a near-copy: a sentence and its negation are close, and so are two PINs.
def adds_nothing(copy: Record, kept: Record) -> bool:
    """Whether a prompt that holds `kept` loses nothing without `copy`."""
    same_voice = copy.speaker == kept.speaker
    if copy.question != kept.question or not (same_voice or copy.speaker in (ASSISTANT, *QUOTED_SPEAKERS)):
        return False
    if same_voice and (copy.at, copy.id) > (kept.at, kept.id):
        return False  # its date is news: after Berlin and Lisbon, Berlin again
    # "Is the gate locked?" has every word of "The gate is locked", and does not say it.
    stated, also_stated = _stated(copy.text), _stated(kept.text)
    return is_within(copy.text, kept.text) and (not stated or (bool(also_stated) and is_within(stated, also_stated)))


def is_within(text: str, other: str) -> bool:
    """Whether `other` has the same words in the same order, and changes no number and negates nothing."""
    own, others = _gist(text), _gist(other)
    allowed = len(own) // _WORDS_PER_DIFFERENCE
    if len(set(own).difference(others)) > allowed:
        return False
    missing: list[str] = []
    added: list[str] = []
    for change, start, end, other_start, other_end in SequenceMatcher(None, own, others, autojunk=False).get_opcodes():
        if change != "equal":
            missing += own[start:end]
            added += others[other_start:other_end]
    if any(_changes_meaning(word) for word in missing + added):
        return False
    return len(missing) <= allowed


@lru_cache(maxsize=256)
def _stated(text: str) -> str:
    return " ".join(statements(text)).strip()


@lru_cache(maxsize=256)
def _gist(text: str) -> tuple[str, ...]:
    said = " ".join(each for each in all_sentences(text) if len(each) > _LONGEST_COURTESY or not is_courtesy(each))
    return tuple(stems([word for word in words(said) if word not in _FILLER]))


def _changes_meaning(word: str) -> bool:
    return word in _NEGATIONS or word.endswith("n't") or any(each.isdigit() or each in "不没" for each in word)


def notice_pattern(row: Row) -> str:
    """Return a key that is the same for texts which differ only in their numbers, and empty for one with none."""
    if not _DIGIT.search(row.terms):
        return ""
    return " ".join([row.speaker, *filter(str.isalpha, row.terms.split())])


def notices(rows: Sequence[Row], order: Sequence[int]) -> list[list[int]]:
    """Return the positions of each run of notices, in the order given."""
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for index in order:
        alike[notice_pattern(rows[index])].append(index)
    return [run for pattern, run in alike.items() if pattern and len(run) >= _NOTICES_FROM]


def repeated_questions(rows: Sequence[Row], order: Sequence[int], cosine: Floats, terms: frozenset[str]) -> list[int]:
    """Return the positions of those that only ask what the query asks, but for the first two."""
    questions = (index for index in order if rows[index].question_share == 1 and cosine[index] > _SAME_QUESTION)
    return [index for index in questions if len(set(rows[index].terms.split()) - terms) <= _OTHER_TERMS][_PLACES:]
