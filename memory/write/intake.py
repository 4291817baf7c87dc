"""From what was said to memories. All the slow work happens before the store is locked."""

import hashlib
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import compress

import numpy as np

from ..base.errors import InputError
from ..base.secrets import mask
from ..base.text import admit, passages, storable
from ..base.timestamps import FIRST_YEAR, LAST_YEAR, in_users_zone
from ..base.words import terms
from ..importance import PLAIN
from ..method import Vectors
from ..records import ASSISTANT, CHANGES, QUOTED_SPEAKERS, TOOL, USER, Turn, Via
from ..settings import MemorySettings
from ..store.database import Tables
from ..store.memories import MemoryTable, Said
from ..store.standing import StandingTable
from ..store.writer import Draft, Writer
from ..understand.dates import Period, mentions
from ..understand.encoders import Encoder, Encoders, again_if_moved
from ..understand.reader import SKIMMED, VERSION
from .understanding import Understanding

Embedded = tuple[str, Mapping[str, Vectors]]
"""A model's name, and its vectors of some passages."""


@dataclass
class Batch:
    """Drafts, ready to be stored in one transaction."""

    drafts: list[Draft] = field(default_factory=list[Draft])
    vectors: Sequence[Vectors] = ()
    keywords: Sequence[Sequence[str]] = ()
    embedding_model: str = ""

    def of_turns(self, turns: Collection[int]) -> "Batch":
        kept = [draft.turn in turns for draft in self.drafts]
        drafts, vectors = list(compress(self.drafts, kept)), list(compress(self.vectors, kept))
        return Batch(drafts, vectors, list(compress(self.keywords, kept)), self.embedding_model)


@dataclass(frozen=True)
class Intake(Tables):
    """Turns what was said into memories of one scope."""

    memories: MemoryTable
    writer: Writer
    standing: StandingTable
    encoders: Encoders
    settings: MemorySettings

    @property
    def newest_reader(self) -> int:
        """The version of the best reader that these settings allow. Preset `paper` only skims."""
        return VERSION if self.settings.filters else SKIMMED

    def add(self, turns: Iterable[Turn]) -> list[int]:
        """Store what is said here and now, and so in the project that the user is in."""
        here = [replace(turn, project=self.memories.owner.project) for turn in turns]
        return again_if_moved(lambda: self.store(self.prepare(here)))()

    def encoder(self) -> Encoder:
        return self.encoders.of(self.memories.embedding_model())

    def embed_ahead(self, texts: Iterable[str]) -> "Future[Embedded]":
        """Start to embed these texts' passages on another thread, for a later `prepare`."""
        embedder, size = self.encoder().embedder, self.settings.passage_bytes
        wanted = list(dict.fromkeys(each for text in texts for each in passages(text.strip(), size)))
        pool = ThreadPoolExecutor(1)
        work: Future[Embedded] = pool.submit(
            lambda: (embedder.name, dict(zip(wanted, embedder.embed(wanted) if wanted else (), strict=True)))
        )
        pool.shutdown(wait=False)
        return work

    def prepare(self, turns: Iterable[Turn], ahead: Embedded | None = None) -> Batch:
        """Check, mask, split, embed and read the turns. It takes no lock."""
        via = self.memories.owner.caller.via
        checked = (replace(turn, via=turn.via or via) for turn in map(_checked, turns))
        said = [(turn, passages(turn.text, self.settings.passage_bytes)) for turn in checked]
        if not (texts := list(dict.fromkeys(text for _, own in said for text in own))):
            return Batch()
        embedder, keywords, reader = self.encoder()
        vectors = dict(ahead[1]) if ahead and ahead[0] == embedder.name else {}
        if missing := [text for text in texts if text not in vectors]:
            vectors.update(zip(missing, embedder.embed(missing), strict=True))
        drafts = list(self._drafts(said, Understanding(reader, self.standing, said, vectors)))
        kept = np.array([vectors[draft.text] for draft in drafts])
        return Batch(drafts, list(kept), keywords.extract([draft.text for draft in drafts], kept), embedder.name)

    def _drafts(self, said: Sequence[tuple[Turn, Sequence[str]]], understanding: Understanding) -> Iterator[Draft]:
        latest: dict[str | None, Said | None] = {}
        for turn, texts in said:
            if turn.session not in latest:
                latest[turn.session] = self.memories.last_said(turn.session)
            question = understanding.question_answered(turn, before := latest[turn.session])
            if self.settings.filters and not question and understanding.says_nothing(turn):
                continue
            understood = understanding.of(turn, texts, before)
            for index, (text, (traits, importance, marks)) in enumerate(zip(texts, understood, strict=True)):
                valued = replace(turn, importance=importance) if turn.importance is None else turn
                # With its question, even a "yes" tells something.
                traits = traits._replace(steering=0) if question else traits
                yield replace(draft_of(valued, text, question, continues=index > 0), traits=traits, marks=marks)
                if (turn.speaker, turn.source) != (TOOL, CHANGES):  # "yes" answers the reply before it
                    latest[turn.session] = Said(turn.speaker, text, traits.private)

    def store(self, batch: Batch) -> list[int]:
        if not batch.drafts:
            return []
        return self.writer.add(batch.drafts, batch.vectors, batch.keywords, batch.embedding_model, self.settings.gamma)


def _checked(turn: Turn) -> Turn:
    for name, value in vars(turn).items():
        wanted = {"at": datetime, "id": int, "importance": float, "relayed": bool, "is_answer": bool, "via": Via}.get(
            name, str
        )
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
        is_answer=turn.is_answer,
    )


def draft_of(turn: Turn, text: str, question: str | None, *, continues: bool) -> Draft:
    """Return the draft of a passage that has not been read."""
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
        importance=PLAIN if turn.importance is None else turn.importance,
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
