"""From what was said to memories. All the slow work happens before the store is locked."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from . import speech
from .core import Core
from .errors import InputError
from .lifecycle.retention import base_importance
from .masking import mask
from .method import Vectors
from .moments import FIRST_YEAR, LAST_YEAR
from .passages import passages
from .periods import Period, mentions
from .records import ASSISTANT, QUOTED_SPEAKERS, USER
from .store.writer import Draft
from .text import admit, clean, storable
from .words import terms


@dataclass(frozen=True)
class Said:
    """One turn of a conversation, or one document."""

    text: str
    speaker: str = USER
    at: datetime | None = None
    session: str | None = None
    ref: str | None = None
    source: str | None = None
    turn: int | None = None
    importance: float | None = None
    """By rule, unless it is given."""
    place: str | None = None


@dataclass
class Batch:
    """Drafts, ready to be stored in one transaction."""

    drafts: list[Draft] = field(default_factory=list[Draft])
    vectors: Sequence[Vectors] = ()
    keywords: Sequence[Sequence[str]] = ()


def add(core: Core, turns: Iterable[Said]) -> list[int]:
    return store(core, prepare(core, turns))


def prepare(core: Core, turns: Iterable[Said]) -> Batch:
    drafts: list[Draft] = []
    latest: dict[str | None, tuple[str, str] | None] = {}
    for said in map(_checked, turns):
        if said.session not in latest:
            latest[said.session] = core.store.memories.last_said(said.session)
        for draft in _drafts(said, latest[said.session], core):
            drafts.append(draft)
            latest[said.session] = draft.speaker, draft.text
    return embedded(core, drafts)


def embedded(core: Core, drafts: list[Draft]) -> Batch:
    if not drafts:
        return Batch()
    texts = [draft.text for draft in drafts]
    vectors = core.embedder.embed(texts)
    return Batch(drafts, list(vectors), core.keywords.extract(texts, vectors))


def store(core: Core, batch: Batch) -> list[int]:
    if not batch.drafts:
        return []
    return core.store.writer.add(batch.drafts, batch.vectors, batch.keywords, core.embedder.name, core.settings.gamma)


def _checked(said: Said) -> Said:
    for name, value in vars(said).items():
        wanted = {"at": datetime, "turn": int, "importance": float}.get(name, str)
        if not isinstance(value, wanted) and (value is not None or name == "text"):
            raise InputError(f"A turn's '{name}' should be a {wanted.__name__}, not {type(value).__name__}.")
    at = said.at or datetime.now().astimezone()
    if not FIRST_YEAR <= at.year <= LAST_YEAR:
        raise InputError(f"A turn's 'at' should be between the years {FIRST_YEAR} and {LAST_YEAR}, not {at.year}.")
    speaker = clean(said.speaker or "").strip() or USER
    return Said(
        mask(admit(said.text)).strip(),
        speaker.lower() if speaker.lower() in (USER, ASSISTANT, *QUOTED_SPEAKERS) else speaker,
        at if at.tzinfo else at.astimezone(),
        *(label and storable(label) for label in (said.session, said.ref, said.source)),
        turn=said.turn,
        importance=said.importance,
        place=said.place,
    )


def _drafts(said: Said, before: tuple[str, str] | None, core: Core) -> Iterator[Draft]:
    assert said.at
    spoken = said.speaker not in QUOTED_SPEAKERS
    question = None
    if spoken and before and before[0] not in (said.speaker, *QUOTED_SPEAKERS) and speech.could_be_an_answer(said.text):
        question = speech.last_question(before[1])
    if core.settings.filters and spoken and not question and speech.is_small_talk(said.text):
        return
    for index, text in enumerate(passages(said.text, core.settings.passage_bytes)):
        yield draft_of(said, text, question, continues=index > 0)


def draft_of(said: Said, text: str, question: str | None, *, continues: bool) -> Draft:
    assert said.at
    spoken, day = said.speaker not in QUOTED_SPEAKERS, said.at.date()
    return Draft(
        text=text,
        speaker=said.speaker,
        at=said.at,
        session=said.session,
        ref=said.ref,
        source=said.source,
        turn=said.turn,
        fingerprint=fingerprint(said.speaker, text, question or (None if spoken else said.source)),
        continues=continues,
        answers=question is not None,
        terms=terms(text),
        mentions=mentions(text, day),
        day=Period.of(day),
        question_share=speech.question_share(text),
        personal=spoken and said.speaker != ASSISTANT and speech.is_personal(text),
        importance=base_importance(text, said.speaker) if said.importance is None else said.importance,
        place=said.place,
    )


def fingerprint(speaker: str, text: str, context: str | None) -> bytes:
    """Equal for a repeat. Letter case counts, as it does in a password or a path."""
    plain = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.blake2b(f"{speaker}\0{plain}\0{context or ''}".encode(), digest_size=16).digest()
