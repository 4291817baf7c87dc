"""A query as the search reads it: its meaning, its terms, whose words it asks for, and when."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from ..base.text import admit, clean, passages
from ..base.timestamps import in_users_zone
from ..base.words import STOP_WORDS, terms
from ..method import Floats, Vectors
from ..records import ASSISTANT, QUOTED_SPEAKERS, TOOL, USER
from ..settings import MemorySettings
from ..understand import speech
from ..understand.dates import Period, periods
from ..understand.embedder import Embedder
from ..understand.intent import Intent, intent_of

_MOST_TERMS = 200
_MOST_PERIODS = 40
# How much the exchange before a follow-up counts, beside the follow-up itself.
_CONTEXT_SHARE = 0.6
GOAL_WEIGHT = 0.5  # in a task, the whole goal counts half as much as the subtask in hand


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


@dataclass(frozen=True)
class Query:
    text: str
    own_vector: Vectors
    """Of the text alone. The gate uses it, so that what the assistant said reinforces nothing."""
    vector: Vectors
    terms: dict[str, float]
    speakers: frozenset[str]
    said_in: list[Period]
    about: list[Period]
    goal: Vectors | None
    place: str | None
    now: datetime
    intent: Intent
    project: str | None


def read_query(
    text: str,
    situation: Situation,
    speakers: Collection[str],
    project: str | None,
    embedder: Embedder,
    settings: MemorySettings,
) -> Query:
    """Embed and analyse a request. `speakers` are all who have memories, and `project` is where it is asked."""
    goal = situation.goal and admit(situation.goal)
    now = in_users_zone(situation.at or datetime.now().astimezone())
    today = now.date()
    parts = _ends(text, settings.passage_bytes) or [text]
    text = "\n".join(parts)
    named = _named(text, speakers) if settings.speaker_weight else {}
    if len(named) == 1:
        parts = [_in_first_person(part, *named.values()) for part in parts]
    before = []
    if settings.filters and speech.is_follow_up(text):
        before = [part for each in situation.recent[-2:] for part in _ends(clean(each), settings.passage_bytes)[:1]]

    vectors = embedder.embed([*parts, *before])
    own_vector = vector = _unit(vectors[: len(parts)].sum(axis=0))
    if before:
        vector = _unit((1 - _CONTEXT_SHARE) * own_vector + _CONTEXT_SHARE * _unit(vectors[len(parts) :].sum(axis=0)))
    weights = dict.fromkeys(terms(" ".join(before))[: _MOST_TERMS // 4], 1 - _CONTEXT_SHARE)
    weights |= dict.fromkeys(terms(" ".join(parts))[:_MOST_TERMS], 1.0)

    intent = intent_of(text)
    about = periods(text, today)[:_MOST_PERIODS] if settings.time_weight else []
    # "What shall I cook tonight?" does not ask for all that was said today.
    said_in = [
        each for each in about if each.last < today.toordinal() or speech.looks_back(text) or intent >= Intent.OWN_FACT
    ]
    aim = None
    if goal and goal.strip():
        aim = _unit(embedder.embed(_ends(goal.strip(), settings.passage_bytes)).sum(axis=0))
    wanted = frozenset(named or _implied(text, speakers, in_task=bool(goal)))
    least = Intent.PAST if named or said_in else Intent.PERSONAL if before or goal else Intent.IMPERSONAL
    intent = max(least, intent)
    return Query(text, own_vector, vector, weights, wanted, said_in, about, aim, situation.place, now, intent, project)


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


def _implied(text: str, speakers: Collection[str], *, in_task: bool) -> set[str]:
    """Return whose words are wanted: people's and their documents', unless the agent's own are asked for."""
    if speech.asks_what_the_assistant_said(text):
        return set(speakers)
    return set(speakers) - ({ASSISTANT} if in_task else {ASSISTANT, TOOL})


def _unit(vector: Vectors | Floats) -> Vectors:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
