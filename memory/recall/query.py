"""A query as the search reads it: its meaning, its terms, whose words it asks for, and when."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..base.text import admit, clean, passages
from ..base.timestamps import in_users_zone
from ..base.words import STOP_WORDS, identifiers, terms
from ..method import Floats, Vectors
from ..records import ASSISTANT, QUOTED_SPEAKERS, TOOL, USER
from ..settings import MemorySettings
from ..understand.dates import Period, periods
from ..understand.encoders import Encoder
from ..understand.own_words import all_sentences
from ..understand.reader import Reading, skim

_MOST_TERMS = 200
_MOST_IDENTIFIERS = 60
_MOST_PERIODS = 40
# How much the exchange before a follow-up counts, beside the follow-up itself.
_CONTEXT_SHARE = 0.6
# From this many bytes on, a text may be a paste or a program's wrapper around the question, which then counts for more.
_LONG_FROM, _QUESTION_SHARE = 300, 0.8
_SEARCHED_AT_EACH_END = 10_000
_MOST_QUESTIONS, _NEARLY = 3, 0.8
_MARKUP = re.compile(
    r"""</?[\w-]+[^<>\n]{0,200}>|["“”]\s*[:,}\]]|[{\[:,]\s*["“”]|[|#*=_]{2,}|\\n|^\W*\w[\w ]{0,20}:\s""", re.M
)
_FOLLOW_UP_WORDS = 12


@dataclass(frozen=True)
class Situation:
    """What surrounds a query."""

    recent: Sequence[str] = ()
    """The conversation that is in the prompt already, oldest first."""
    goal: str | None = None
    place: str | None = None
    """Where the current goal is in its task's tree."""
    at: datetime | None = None
    also_in_view: Sequence[str] = ()
    """Other texts of the prompt, such as files and tools' results."""
    turns_in_view: Collection[int] = ()
    memories_in_view: Collection[int] = ()
    project: str | None = None
    """Whose rules hold beside those for everywhere, where no folder tells."""
    session: str | None = None
    """The conversation, if its prompts start with the profile."""
    folds: int = 0
    """How many of its exchanges have been folded."""
    explains_all: bool = False
    """Whether every memory that was looked at and left out is returned, and not only the best few."""


@dataclass(frozen=True)
class Query:
    text: str
    own_vector: Vectors
    """Of the text alone. The gate uses it, so that what the assistant said reinforces nothing."""
    vector: Vectors
    terms: dict[str, float]
    identifiers: list[str]
    """The terms that are names in code, paths, error codes or hashes."""
    speakers: frozenset[str]
    said_in: list[Period]
    about: list[Period]
    goal: Vectors | None
    place: str | None
    now: datetime
    reading: Reading
    """What it asks for, given what surrounds it."""
    project: str | None
    origin: Vectors | np.float32
    """What the embedder puts into every vector."""
    plain: Callable[[Vectors], Vectors]
    """Takes that out."""


class _Request(NamedTuple):
    parts: list[str]
    """The text, or its two ends if it is long."""
    questions: list[str]
    """The sentences of a long text that need the memory."""
    reading: Reading
    vectors: dict[str, Vectors]


def read_query(
    text: str,
    situation: Situation,
    speakers: Collection[str],
    project: str | None,
    encoder: Encoder,
    settings: MemorySettings,
) -> Query:
    """Embed and analyse a request. `speakers` are all who have memories, and `project` is where it is asked."""
    goal = situation.goal and admit(situation.goal)
    now = in_users_zone(situation.at or datetime.now().astimezone())
    searched = _trimmed(text)
    parts, questions, reading, known = _request(text, encoder, settings)
    text = "\n".join([*parts, *(each for each in questions if not any(each in part for part in parts))])
    named = _named(text, speakers) if settings.filters else {}
    if len(named) == 1:
        parts, questions = ([_in_first_person(each, *named.values()) for each in own] for own in (parts, questions))
    recent = situation.recent[-2:] if reading.follow_up > 0.5 and len(text.split()) <= _FOLLOW_UP_WORDS else ()
    before = [part for each in recent for part in _ends(clean(each), settings.passage_bytes)[:1]]
    aim = _ends(goal.strip(), settings.passage_bytes) if goal and goal.strip() else []
    if unknown := [each for each in (*parts, *questions, *before, *aim) if each not in known]:
        known.update(zip(unknown, encoder.embedder.embed(unknown), strict=True))

    def mean(texts: Sequence[str]) -> Vectors:
        return _unit(np.sum([known[each] for each in texts], axis=0))

    own_vector = _mixed(mean(parts), mean(questions), _QUESTION_SHARE) if questions else mean(parts)
    vector = _mixed(own_vector, mean(before), _CONTEXT_SHARE) if before else own_vector
    weights = dict.fromkeys(terms(" ".join(before))[: _MOST_TERMS // 4], 1 - _CONTEXT_SHARE)
    weights |= dict.fromkeys(terms(" ".join(parts))[:_MOST_TERMS], (1 - _QUESTION_SHARE) ** 2 if questions else 1.0)
    weights |= dict.fromkeys(terms(" ".join(questions)), 1.0)

    about = periods(" ".join(questions) or text, now.date())[:_MOST_PERIODS]
    # "What shall I cook tonight?" does not ask for all that was said today.
    said_in = [each for each in about if each.last < now.toordinal() or reading.past > 0.5]
    wanted = frozenset(named or _implied(reading, speakers, in_task=bool(aim)))
    if named or said_in:
        reading = reading._replace(past=1, impersonal=0)
    elif aim or before:
        reading = reading._replace(past=max(reading.past, 0.6), impersonal=0, steering=0 if aim else reading.steering)
    return Query(
        text,
        own_vector,
        vector,
        weights,
        identifiers(searched)[:_MOST_IDENTIFIERS],
        wanted,
        said_in,
        about,
        mean(aim) if aim else None,
        situation.place,
        now,
        reading,
        project,
        encoder.reader.origin,
        encoder.reader.plain,
    )


def _request(text: str, encoder: Encoder, settings: MemorySettings) -> _Request:
    """Find what a text asks for. Its reading is that of the part which most needs the memory."""
    parts = _ends(text, settings.passage_bytes) or [text]
    sentences = _likely_questions(_trimmed(text)) if settings.filters else []
    vectors = dict(zip(texts := [*parts, *sentences], encoder.embedder.embed(texts), strict=True))
    if not settings.filters:
        return _Request(parts, [], Reading(), vectors)
    readings = dict(zip(texts, encoder.reader.read_all(texts, vectors), strict=True))
    least = max([0.5, *(_NEARLY * _needs_memory(readings[each]) for each in sentences)])
    questions = [each for each in sentences if _needs_memory(readings[each]) > least]
    considered = [readings[each] for each in (*parts, *questions)]
    reading = max(considered, key=_needs_memory)._replace(steering=min(each.steering for each in considered))
    return _Request(parts, questions if len(text.encode()) > _LONG_FROM else [], reading, vectors)


def _trimmed(text: str) -> str:
    end = _SEARCHED_AT_EACH_END
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"


def _likely_questions(text: str) -> list[str]:
    """Return the sentences that by their letters most need the memory, whatever markup is around them."""
    sentences = list(dict.fromkeys(all_sentences(_MARKUP.sub("\n", text))))
    if sentences == [text]:
        return []
    chances = {each: _needs_memory(skim(each)) + 0.2 * each.endswith(("?", "？")) for each in sentences}
    likely = sorted((each for each in sentences if chances[each] > 0.1), key=lambda each: -chances[each])
    return likely[:_MOST_QUESTIONS]


def _needs_memory(reading: Reading) -> float:
    return min(reading.past + reading.advice, 1)


def _mixed(first: Vectors, second: Vectors, share_of_second: float) -> Vectors:
    return _unit((1 - share_of_second) * first + share_of_second * second)


def _ends(text: str, passage_bytes: int) -> list[str]:
    """Return a long text's first and last passage. The model reads only so much, and a request may follow a paste."""
    if not passage_bytes:
        return [text]
    if len(text) > 2 * passage_bytes:
        return [
            *passages(text[:passage_bytes], passage_bytes)[:1],
            *passages(text[-passage_bytes:], passage_bytes)[-1:],
        ]
    return passages(text, passage_bytes)


def _named(text: str, speakers: Collection[str]) -> dict[str, str]:
    """Return the people whom the text names, each with the pattern that found them."""
    named: dict[str, str] = {}
    lowered = text.lower()
    for speaker in speakers:
        first_name = speaker.split()[0]
        if speaker not in (USER, ASSISTANT, *QUOTED_SPEAKERS) and first_name.lower() in lowered:
            # "Will" and "May" are names only with their capital.
            case = "" if first_name.lower() in STOP_WORDS else "(?i)"
            pattern = rf"{case}\b(?:{re.escape(speaker)}|{re.escape(first_name)})\b"
            if re.search(pattern, text):
                named[speaker] = pattern
    return named


def _in_first_person(text: str, name_pattern: str) -> str:
    """Put "I" for a name, as its bearer would have. A name turns up mostly in what others say to them."""
    return re.sub(name_pattern, "I", re.sub(f"{name_pattern}['’]s", "my", text))


def _implied(reading: Reading, speakers: Collection[str], *, in_task: bool) -> set[str]:
    """Return whose words are wanted: people's and their documents', unless the agent's own are asked for."""
    if reading.you_said > 0.5:
        return set(speakers)
    return set(speakers) - ({ASSISTANT} if in_task else {ASSISTANT, TOOL})


def _unit(vector: Vectors | Floats) -> Vectors:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
