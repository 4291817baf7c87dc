"""Tells questions from statements, by a question mark or by English word order."""

import re
from functools import lru_cache

from ..base.words import words
from .reader import skim

_LONGEST_ANSWER, _ANSWER_WORDS = 200, 8

_SENTENCE = re.compile(r"(?:[^.!?;。！？\n]|\.(?=[a-z\d]))+[.!?;。！？]*")  # "app.py" and "3.5" end none
_LEAD_IN = re.compile(
    r"""(?:(?:hi|hey|hello|ok|okay|so|and|but|also|well|um|hm+|oh|sorry|btw|please|pls|just|now|again|thanks|camer
    | (?:quick\ )?question | i\ (?:forgot|forget|keep\ forgetting))[\s,:;-]+)*""",
    re.VERBOSE,
)
_AUXILIARY = r"(?:(?:is|are|was|were|do|does|did|has|have|had|could|should|would)(?:n'?t)?|am|can|can't|will|won't)"
_WH = "(?:what|which|who|whose|where|when|why|how)"
_SUBJECT = "(?:i|we|you|he|she|they|it|there|this|that|the|my|our|your|his|her|their)"
# A verb before its subject asks, whatever ends the sentence. "Did the dishes" and "do it" only leave theirs out.
_INVERTED = re.compile(
    rf"""(?!what's\ more|what(?:'s|\ is|\ was)\ (?:\w+\ ){{1,2}}(?:is|was)\b)(?:
      (?:what|who|where|when|why|how)(?:'?s|'re|'d|\ {_AUXILIARY})
    | (?:what|which|whose|how)\ (?!{_SUBJECT}\b|an?\b|\w+(?:s|ed)\ (?:me|us|most|is|was)\b)(?:[\w-]+\ ){{1,3}}
      {_AUXILIARY}\ {_SUBJECT}
    | (?!had|were\ (?:i|it)|should\ you)(?:{_AUXILIARY}|shall|may)\ (?:i|we|you|he|she|they|there|anyone)
    | (?:is|are|does|has|can|could|should|would|will)\ {_SUBJECT}
    | any\ (?:ideas?|clue|tips|thoughts|suggestions|advice|recommendations|chance)
    )(?![\w'])""",
    re.VERBOSE,
)
# "Who wrote Emma" asks. With a full stop or a second verb, such words open a statement: "What matters is the price".
_OPEN_ENDED = re.compile(
    rf"(?:what|which|who|whose|how(?= (?:to|many|much|long|about|come)\b)|(?:where|when)(?= to\b)) "
    rf"(?!(?:{_SUBJECT}|an?|means)\b|.*\w(?:s|ed) (?:me |us )?(?:most )?(?:is|was)\b)[^,]*[^.,:]$"
)
_REQUEST = re.compile(
    rf"""(?:
      (?:tell|show|give|find|help|teach|walk)\ (?:me|us) | remind\ (?:me|us)\ (?:again\ )?(?:{_WH}|of|if|whether)
    | explain | describe | summari[sz]e | recommend | suggest | translate | define | compare | look\ up
    | (?:list|write|draft|find)\ (?:me|an?|all|some|my|our)
    | i(?:\ wonder|(?:'m|\ am|\ was)\ wondering|\ (?:need|want)\ to\ know)\ (?:{_WH}|if|whether)
    )(?![\w'])""",
    re.VERBOSE,
)
# A request that is to hold is something to know about its speaker.
_LASTING = re.compile(r"\b(?:always|never|from now on|in (?:the )?future|going forward|whenever|every time)\b")


def last_question(text: str) -> str | None:
    """The last thing that the text asks, other than out of politeness."""
    sentences = _SENTENCE.findall(text)
    # Further up in a text, a question with no mark is mostly a heading.
    asked = (
        each.strip()
        for place, each in enumerate(reversed(sentences))
        if _has_question_mark(each) or (place == 0 and _is_worded_as_question(_opening(each)))
    )
    return next((each for each in asked if not is_courtesy(each)), None)


def could_be_an_answer(text: str) -> bool:
    """Tell whether a text is short and asks nothing, such as "yes, the blue one" or "around nine"."""
    return len(text) <= _LONGEST_ANSWER and 0 < len(words(text)) <= _ANSWER_WORDS and question_share(text) < 1


def is_courtesy(sentence: str) -> bool:
    return skim(sentence.strip()).courtesy > 0.5


def question_share(text: str) -> float:
    sentences = _SENTENCE.findall(text)
    return sum(len(each) for each in sentences if _is_question(each)) / max(sum(map(len, sentences)), 1)


@lru_cache(maxsize=1_024)
def statements(text: str) -> tuple[str, ...]:
    return tuple(each for each in _SENTENCE.findall(text) if not _is_question(each))


def _is_question(sentence: str) -> bool:
    """It asks or requests, and so states nothing."""
    if _has_question_mark(sentence):
        return True
    plain = _opening(sentence)
    return _is_worded_as_question(plain) or bool(_REQUEST.match(plain) and not _LASTING.search(plain))


def _has_question_mark(sentence: str) -> bool:
    return "?" in sentence or "？" in sentence


def _is_worded_as_question(plain: str) -> bool:
    return not plain.endswith("!") and bool(_INVERTED.match(plain) or _OPEN_ENDED.match(plain))


def _opening(sentence: str) -> str:
    return _LEAD_IN.sub("", sentence.strip().lower().replace("’", "'"), count=1)
