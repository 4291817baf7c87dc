"""From what was said to memories. All the slow work happens before the store is locked."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ..base.errors import InputError
from ..base.secrets import mask
from ..base.text import admit, passages, storable
from ..base.timestamps import FIRST_YEAR, LAST_YEAR, in_users_zone
from ..base.words import terms
from ..importance import base_importance
from ..method import Vectors
from ..profile import noticing
from ..records import ASSISTANT, QUOTED_SPEAKERS, USER, Turn, Via
from ..settings import MemorySettings
from ..store.database import Tables
from ..store.memories import MemoryTable
from ..store.standing import Mark
from ..store.writer import Draft, Writer
from ..understand import speech
from ..understand.dates import Period, mentions
from ..understand.encoders import Encoder, Encoders, again_if_moved
from ..understand.rules import names_the_project


@dataclass
class Batch:
    """Drafts, ready to be stored in one transaction."""

    drafts: list[Draft] = field(default_factory=list[Draft])
    vectors: Sequence[Vectors] = ()
    keywords: Sequence[Sequence[str]] = ()
    embedding_model: str = ""


@dataclass(frozen=True)
class Intake(Tables):
    """Turns what was said into memories of one scope."""

    memories: MemoryTable
    writer: Writer
    encoders: Encoders
    settings: MemorySettings

    def add(self, turns: Iterable[Turn]) -> list[int]:
        """Store what is said here and now, and so in the project that the user is in."""
        here = [replace(turn, project=self.memories.owner.project) for turn in turns]
        return again_if_moved(lambda: self.store(self.prepare(here)))()

    def encoder(self) -> Encoder:
        return self.encoders.of(self.memories.embedding_model())

    def prepare(self, turns: Iterable[Turn]) -> Batch:
        """Check, mask, split and embed the turns. It takes no lock."""
        drafts: list[Draft] = []
        latest: dict[str | None, tuple[str, str] | None] = {}
        for turn in map(_checked, turns):
            turn = replace(turn, via=turn.via or self.memories.owner.caller.via)
            if turn.session not in latest:
                latest[turn.session] = self.memories.last_said(turn.session)
            for draft in _drafts(turn, latest[turn.session], self.settings):
                drafts.append(draft)
                latest[turn.session] = draft.speaker, draft.text
        if not drafts:
            return Batch()
        embedder, keywords = self.encoder()
        vectors = embedder.embed(texts := [draft.text for draft in drafts])
        return Batch(drafts, list(vectors), keywords.extract(texts, vectors), embedder.name)

    def store(self, batch: Batch) -> list[int]:
        if not batch.drafts:
            return []
        return self.writer.add(batch.drafts, batch.vectors, batch.keywords, batch.embedding_model, self.settings.gamma)


def _checked(turn: Turn) -> Turn:
    for name, value in vars(turn).items():
        wanted = {"at": datetime, "id": int, "importance": float, "relayed": bool, "via": Via}.get(name, str)
        if not isinstance(value, wanted) and (value is not None or name == "text"):
            raise InputError(f"A turn's '{name}' should be a {wanted.__name__}, not {type(value).__name__}.")
    at = turn.at or datetime.now().astimezone()
    if not FIRST_YEAR <= at.year <= LAST_YEAR:
        raise InputError(f"A turn's 'at' should be between the years {FIRST_YEAR} and {LAST_YEAR}, not {at.year}.")
    speaker = storable(turn.speaker or "").strip() or USER
    return Turn(
        mask(turn.text if turn.id else admit(turn.text)).strip(),  # masking may have made a stored turn longer
        speaker.lower() if speaker.lower() in (USER, ASSISTANT, *QUOTED_SPEAKERS) else speaker,
        in_users_zone(at),
        *(label and storable(label) for label in (turn.session, turn.ref, turn.source)),
        id=turn.id,
        importance=turn.importance,
        place=turn.place,
        project=turn.project and storable(turn.project),
        rules_in=turn.rules_in and storable(turn.rules_in),
        relayed=turn.relayed,
        via=turn.via,
    )


def _drafts(turn: Turn, before: tuple[str, str] | None, settings: MemorySettings) -> Iterator[Draft]:
    assert turn.at
    spoken = not turn.is_quoted
    question = None
    if spoken and before and before[0] not in (turn.speaker, *QUOTED_SPEAKERS) and speech.could_be_an_answer(turn.text):
        question = speech.last_question(before[1])
    if settings.filters and spoken and not question and speech.is_small_talk(turn.text):
        return
    texts = passages(turn.text, settings.passage_bytes)
    is_own = turn.speaker == USER and not turn.source
    marks = noticing.find_rules_and_facts(turn.text, gives_rules=not turn.relayed) if is_own else []
    placed = noticing.by_passage(turn.text, texts, [_limited(mark, turn) for mark in marks])
    for index, text in enumerate(texts):
        draft = draft_of(turn, text, question, continues=index > 0)
        yield replace(draft, marks=placed[index]) if placed[index] else draft


def _limited(mark: Mark, turn: Turn) -> Mark:
    is_local = names_the_project(turn.text[mark.start : mark.stop])
    return mark._replace(project=turn.rules_in or (turn.project if is_local else None))


def draft_of(turn: Turn, text: str, question: str | None, *, continues: bool) -> Draft:
    assert turn.at and turn.via
    spoken, day = not turn.is_quoted, turn.at.date()
    return Draft(
        text=text,
        speaker=turn.speaker,
        at=turn.at,
        session=turn.session,
        ref=turn.ref,
        source=turn.source,
        turn=turn.id or None,
        fingerprint=fingerprint(turn.speaker, text, question or (None if spoken else turn.source)),
        continues=continues,
        answers=question is not None,
        terms=terms(text),
        mentions=mentions(text, day),
        day=Period.of(day),
        question_share=speech.question_share(text),
        personal=spoken and turn.speaker != ASSISTANT and speech.is_personal(text),
        importance=base_importance(text, turn.speaker) if turn.importance is None else turn.importance,
        place=turn.place,
        project=turn.project,
        via=turn.via if _may_go_to_agents(turn) else replace(turn.via, reach="chats"),
    )


def _may_go_to_agents(turn: Turn) -> bool:
    """Of a chat in a repository only the user's words go, since a reply or a file may tell of anything."""
    return bool(turn.via and turn.via.reach == "agents") or (turn.speaker == USER and not turn.relayed)


def fingerprint(speaker: str, text: str, context: str | None) -> bytes:
    """Return a hash that is equal for a repeat. Letter case counts, as it does in a password or a path."""
    plain = " ".join(unicodedata.normalize("NFC", text).split())
    return hashlib.blake2b(f"{speaker}\0{plain}\0{context or ''}".encode(), digest_size=16).digest()
