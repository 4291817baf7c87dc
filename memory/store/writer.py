"""Adds and removes memories, and keeps every index in step with them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..base.tokens import count_tokens
from ..base.words import content_words, terms
from ..method import Vectors
from ..records import ASSISTANT, QUOTED_SPEAKERS, Occasion, Reach, Via
from ..understand.dates import Period
from .changes import derived_uid, note_changed, note_erased, stamped, unless_taken
from .database import Connection, Database, Owner, Table, id_list, new_uid
from .indexes import Dates, Entry, Lexicon
from .keywords import KeywordTable
from .memories import MemoryTable, last_in_session, require_embedder
from .rows import Traits
from .standing import Mark, StandingTable

_REMOVED_AT_ONCE = 2_000
_MOST_PASSAGES = 10_000


@dataclass(frozen=True)
class Draft:
    """A memory about to be stored."""

    text: str
    speaker: str
    at: datetime
    session: str | None
    ref: str | None
    source: str | None
    turn: int | None
    fingerprint: bytes
    continues: bool
    """It is a later passage of the same text as the draft before it."""
    answers: bool
    """It makes sense only with the question before it."""
    terms: Sequence[str]
    day: Period
    mentions: Sequence[Period]
    importance: float
    place: str | None
    project: str | None
    via: Via
    traits: Traits = Traits()  # noqa: RUF009
    marks: Sequence[Mark] = ()
    uid: str = field(default_factory=new_uid)
    """The memory's identity, if it is new."""
    occasion_uid: str = ""
    """One that it has in another store."""

    def occasion_in(self, scope: str) -> Occasion:
        described = "occasion", self.fingerprint.hex(), scope, self.session or "", self.at.isoformat()
        uid = self.occasion_uid or derived_uid(*described)
        return Occasion(uid, self.at, self.session, self.turn, self.project, self.via)


class Unread(NamedTuple):
    """A stored memory that this reader has not read, with how it first came in."""

    id: int
    origin: int
    previous: int | None
    scope: str
    speaker: str
    text: str
    terms: str
    at: str
    session: str | None
    ref: str | None
    source: str | None
    project: str | None
    importance: float
    pinned: int
    door: str
    reach: Reach
    session_kind: str | None


class Reread(NamedTuple):
    vector: Vectors
    terms: Sequence[str]
    mentions: Sequence[Period]
    traits: Traits


class Writer(Table):
    def __init__(self, database: Database, owner: Owner) -> None:
        super().__init__(database, owner)
        self._vectors = database.vectors(owner)
        self._memories = MemoryTable(database, owner)
        self._lexicon = Lexicon(database, owner)
        self._dates = Dates(database, owner)
        self._keywords = KeywordTable(database, owner)
        self._standing = StandingTable(database, owner)

    def add(
        self,
        drafts: Sequence[Draft],
        vectors: Sequence[Vectors],
        keywords: Sequence[Sequence[str]],
        embedder: str,
        gamma: float,
    ) -> list[int]:
        """Store each draft, or renew the memory that it repeats."""
        with self._database.write() as db:
            db.execute("INSERT INTO meta VALUES ('embedding_model', $1) ON CONFLICT DO NOTHING", (embedder,))
            require_embedder(self._database, embedder)
            clock = self._memories.clock()
            ids: list[int] = []
            new: list[Entry] = []
            origin = None
            for draft, vector, words in zip(drafts, vectors, keywords, strict=True):
                if (memory := self._renew(db, draft, clock)) is None:
                    memory = self._add_row(db, draft, words, origin if draft.continues else None)
                    sql = "INSERT INTO weights (memory_id, gamma, turn, born) VALUES ($1, $2, $3, $4)"
                    db.execute(sql, (memory, gamma, clock, clock))
                    new.append(Entry(memory, self._owner.scope, draft.speaker, draft.terms, vector))
                origin = origin if draft.continues else memory
                self._dates.add(memory, draft.day, draft.mentions)
                self._add_occasion(db, memory, draft.occasion_in(self._owner.scope), draft.traits.private)
                if draft.marks:
                    self._standing.add(memory, list(self._placed(db, memory, draft)))
                ids.append(memory)
            self._vectors.add(db, [(entry.memory, entry.vector) for entry in new])
            self._lexicon.add(new)
            return ids

    def add_missing(self, memory: int, occasions: Iterable[Occasion]) -> None:
        """Add the occasions that only another store had. One that is here already may gain its turn."""
        with self._database.write() as db:
            known = self._memories.occasions([memory])[memory]
            by_uid, by_time = {each.uid: each for each in known}, {each.at: each for each in known}
            turns = {each.turn for each in known if each.turn}
            for occasion in (each for each in occasions if each.turn not in turns):
                # An export of an earlier release has no identities.
                if same := by_uid.get(occasion.uid) or by_time.get(occasion.at):
                    sql = "UPDATE mentions SET turn_id = coalesce(turn_id, $1) WHERE memory_id = $2 AND uid = $3"
                    db.execute(sql, (occasion.turn, memory, same.uid))
                else:
                    self._add_occasion(db, memory, occasion, private=True)
                    self._dates.add(memory, Period.of(occasion.at.date()), ())
                    db.execute("UPDATE memories SET repeated = 1, reader = 0 WHERE id = $1", (memory,))
            self._date_by_occasions(db, memory)

    def _add_occasion(self, db: Connection, memory: int, occasion: Occasion, private: bool) -> None:
        user = self._owner.user
        uid = unless_taken("$4", f"SELECT 1 FROM mentions WHERE uid = $4 AND {self._unindexed}user_id = {user}", user)
        sql = f"""INSERT INTO mentions
                     (memory_id, user_id, scope, uid, session, turn_id, at, project, door, client, reach, private)
                  VALUES ($1, $2, $3, {uid}, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING"""
        said = occasion.uid, occasion.session or "", occasion.turn, occasion.at.isoformat(), occasion.project
        via = occasion.via
        db.execute(sql, (memory, *self._owner.key, *said, via.door, via.client, via.reach, int(private)))
        note_changed(db, user, "mentions", "id = (SELECT max(id) FROM mentions WHERE memory_id = $1)", memory)

    def add_said_elsewhere(self, memory: int, occasion: Occasion, private: bool) -> None:
        """Add an occasion from another store. That store's weights and decisions come apart from it."""
        with self._database.write() as db:
            self._add_occasion(db, memory, occasion, private)
            self._dates.add(memory, Period.of(occasion.at.date()), ())
            sql = "UPDATE memories SET repeated = 1, project = CASE WHEN project = $2 THEN project END WHERE id = $1"
            db.execute(sql, (memory, occasion.project or ""))
            self._date_by_occasions(db, memory)

    def _date_by_occasions(self, db: Connection, memory: int) -> bool:
        """Give the memory the time of its latest occasion. Return False if it has none."""
        if times := db.execute("SELECT at FROM mentions WHERE memory_id = $1", (memory,)).fetchall():
            latest = max((at for (at,) in times), key=datetime.fromisoformat)
            db.execute("UPDATE memories SET at = $1 WHERE id = $2", (latest, memory))
        return bool(times)

    def _placed(self, db: Connection, memory: int, draft: Draft) -> Iterator[Mark]:
        """Yield the draft's marks at their positions in the stored text, as a repeat may be spaced otherwise."""
        (stored,) = db.execute("SELECT text FROM memories WHERE id = $1", (memory,)).fetchone()
        for mark in draft.marks:
            sentence = r"\s+".join(map(re.escape, draft.text[mark.start : mark.stop].split()))
            if stored == draft.text:
                yield mark
            elif found := re.search(sentence, stored):
                yield mark._replace(start=found.start(), stop=found.end())

    def _add_row(self, db: Connection, draft: Draft, keywords: Sequence[str], origin: int | None) -> int:
        tokens = count_tokens(draft.text)
        db.execute("UPDATE users SET memory_tokens = memory_tokens + $1 WHERE id = $2", (tokens, self._owner.user))
        return self._insert(
            "memories",
            tokens=tokens,
            uid=draft.uid,
            user_id=self._owner.user,
            scope=self._owner.scope,
            speaker=draft.speaker,
            at=draft.at.isoformat(),
            session=draft.session,
            ref=draft.ref,
            source=draft.source,
            fingerprint=draft.fingerprint,
            previous=last_in_session(db, self._owner, draft.session),
            origin=origin,
            answers=int(draft.answers),
            **{name: value for name, value in draft.traits._asdict().items() if name != "private"},
            importance=draft.importance,
            place=draft.place,
            project=draft.project,
            keywords="\t".join(keywords),
            terms="\t".join(draft.terms),
            text=draft.text,
        )

    def _renew(self, db: Connection, draft: Draft, clock: int) -> int | None:
        sql = """SELECT id, at, importance, (SELECT at FROM memories AS next WHERE next.id = memories.superseded_by)
                 FROM memories WHERE user_id = $1 AND scope = $2 AND fingerprint = $3"""
        found = db.execute(sql, (*self._owner.key, draft.fingerprint)).fetchone()
        if found is None:
            return None
        memory, at, importance, superseded_at = found
        latest = max(at, draft.at.isoformat(), key=datetime.fromisoformat)
        db.execute("UPDATE memories SET at = $1, repeated = 1 WHERE id = $2", (latest, memory))
        sql = "UPDATE memories SET project = NULL WHERE id = $1 AND project != $2"
        db.execute(sql, (memory, draft.project or ""))  # what was said in two places belongs to neither
        if draft.speaker != ASSISTANT:  # a model that repeats itself shows nothing about what matters
            db.execute("UPDATE weights SET weight = 1, turn = $1 WHERE memory_id = $2", (clock, memory))
            sql = "UPDATE memories SET archived = 0, importance = $1 WHERE id = $2"
            db.execute(sql, (max(importance, draft.importance), memory))
        if superseded_at and draft.speaker not in QUOTED_SPEAKERS and draft.at > datetime.fromisoformat(superseded_at):
            sql = f"UPDATE memories SET superseded_by = NULL, {stamped('succession_stamp')} WHERE id = $1"
            db.execute(sql, (memory,))
        return memory

    def has_unread(self, version: int) -> bool:
        return bool(
            self._one("SELECT 1 FROM memories WHERE user_id = $1 AND reader < $2 LIMIT 1", self._owner.user, version)
        )

    def unread(self, version: int, limit: int) -> list[Unread]:
        """Return some memories, of any scope, that an earlier reader read or none, with the rest of their texts."""
        oldest = "SELECT id FROM memories WHERE user_id = $1 AND reader < $2 ORDER BY reader, id LIMIT $3"
        if not (ids := self._column(oldest, self._owner.user, version, limit)):
            return []
        first = "FROM mentions WHERE memory_id = memories.id ORDER BY mentions.id LIMIT 1"
        sql = f"""SELECT id, coalesce(origin, id), previous, scope, speaker, text, terms, at, session, ref, source,
                      project, importance, pinned, (SELECT door {first}), (SELECT reach {first}),
                      (SELECT kind FROM sessions
                       WHERE sessions.user_id = memories.user_id AND sessions.scope = memories.scope AND name = session)
                  FROM memories WHERE id BETWEEN {min(ids)} AND {max(ids) + _MOST_PASSAGES}
                  AND (id IN ({id_list(ids)}) OR origin IN ({id_list(ids)})) ORDER BY id"""
        return list(map(Unread._make, self._all(sql)))

    def set_reading(self, memory: Unread, reread: Reread) -> bool:
        """Replace what was derived from a memory's text. False if it has been forgotten or read meanwhile."""
        vector, terms, mentions, traits = reread
        with self._database.write() as db:
            sql = """UPDATE memories SET (question_share, lasting, steering, sensitive, reader, terms)
                     = ($1, $2, $3, $4, $5, $6) WHERE id = $7 AND reader < $5 AND terms = $8 RETURNING id"""
            if not db.execute(sql, (*traits[:-1], "\t".join(terms), memory.id, memory.terms)).fetchall():
                return False
            db.execute("UPDATE mentions SET private = $1 WHERE memory_id = $2", (int(traits.private), memory.id))
            if memory.terms.split() != list(terms):
                entry = Entry(memory.id, memory.scope, memory.speaker, memory.terms.split(), vector)
                self._lexicon.remove([entry])
                self._lexicon.add([entry._replace(terms=terms)])
            if mentions:
                self._dates.add(memory.id, Period.of(datetime.fromisoformat(memory.at).date()), mentions)
            return True

    def remove(self, ids: Iterable[int], *, keep_superseded: bool = False) -> None:
        """Remove this user's memories, of any scope, with every trace of them in the indexes.

        What they superseded is current again, or with `keep_superseded` becomes its own successor.
        """
        with self._database.write() as db:
            gone = list(ids)
            for start in range(0, len(gone), _REMOVED_AT_ONCE):
                self._remove(db, gone[start : start + _REMOVED_AT_ONCE], keep_superseded)
            self._vectors.removed(db, gone)
            db.execute("UPDATE users SET removals = removals + 1 WHERE id = $1", (self._owner.user,))

    def _remove(self, db: Connection, ids: Sequence[int], keep_superseded: bool) -> None:
        sql = f"""SELECT id, scope, speaker, terms, keywords, text FROM memories
                  WHERE id IN ({id_list(ids)}) AND {self._unindexed}user_id = $1"""
        rows = db.execute(sql, (self._owner.user,)).fetchall()
        vectors = self._vectors.stored(db, np.array([row[0] for row in rows], dtype=np.int64))
        self._lexicon.remove(
            [Entry(*row[:3], terms=row[3].split(), vector=each) for row, each in zip(rows, vectors, strict=True)]
        )
        words = {word for *_, keywords, text in rows for word in (*keywords.split(), *content_words(text))}
        self._keywords.drop(word for word in words if not self._lexicon.has_any(terms(word)))
        listed, user = id_list(row[0] for row in rows), self._owner.user
        note_erased(db, user, "mentions", f"memory_id IN ({listed})")
        note_changed(db, user, "memories", f"superseded_by IN ({listed})")
        # Another store will take the loss of a successor for a forgetting. What is taken back has to outrank that.
        db.executemany(  # with its middle gone, a history of three statements is one of two
            f"""UPDATE memories SET succession_stamp = succession_stamp + {1 if keep_superseded else 2},
                    superseded_by = coalesce(
                    (SELECT nullif(superseded_by, gone.id) FROM memories AS gone WHERE gone.id = $1),
                    {"id" if keep_superseded else "NULL"})
                WHERE superseded_by = $1""",
            [row[:1] for row in rows],
        )
        tokens = f"SELECT coalesce(sum(tokens), 0) FROM memories WHERE id IN ({listed})"
        db.execute(f"UPDATE users SET memory_tokens = memory_tokens - ({tokens}) WHERE id = $1", (user,))
        db.execute(f"DELETE FROM memories WHERE id IN ({listed})")

    def take_back(self, turns: Iterable[int], occasions: Iterable[int] = (), *, keep_superseded: bool = False) -> None:
        """Remove the memories that only these turns gave. One that was also said elsewhere gets its old date back."""
        with self._database.write() as db:
            these = f"(turn_id IN ({id_list(turns)}) OR id IN ({id_list(occasions)}))"
            note_erased(db, self._owner.user, "mentions", these)
            unsaid = db.execute(f"DELETE FROM mentions WHERE {these} RETURNING memory_id")
            touched = {memory for (memory,) in unsaid.fetchall()}
            orphans = [memory for memory in touched if not self._date_by_occasions(db, memory)]
            self.remove(orphans, keep_superseded=keep_superseded)
