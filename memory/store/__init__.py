"""All SQL lives in this package. It is internal: programs use `Memory`."""

import hashlib
import os
import secrets
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Self

from ..base.errors import InputError, StoreError, require
from ..base.locations import is_url, url_fault
from ..base.text import clean
from ..method import Ints, Vectors
from .copies import Copies
from .database import Caller, Database, Owner, first_salt
from .erasure import Erasure, Forgotten
from .indexes import Dates, Lexicon
from .keywords import KeywordTable
from .ledger import Ledger
from .listing import Listing
from .memories import MemoryTable, Revisions, require_embedder
from .projects import Projects
from .sent_to_clients import AdditionTable, InView
from .sqlite.database import SqliteDatabase
from .standing import StandingTable
from .tasks import Tasks, Variables
from .titles import Titles
from .transcript import Inputs, MediaTable, TranscriptTable
from .transfer import AgentTurns, Moving, Notes
from .writer import Writer


class Store:
    """One user's view, from one scope, of everything that camer keeps."""

    def __init__(self, database: Database, user: str, scope: str | None, caller: Caller | None = None) -> None:
        self.database = database = database.for_user(clean(user))
        self.user = user
        self.owner = owner = replace(_owner(database, clean(user), clean(scope or "")), caller=caller or Caller())
        self._vectors = database.vectors(owner)
        self.memories = MemoryTable(database, owner)
        self.projects = Projects(database, owner)
        self.listing = Listing(database, owner)
        self.writer = Writer(database, owner, self._vectors)
        self.lexicon = Lexicon(database, owner)
        self.dates = Dates(database, owner)
        self.transcript = TranscriptTable(database, owner)
        self.additions = AdditionTable(database, owner)
        self.agent_turns = AgentTurns(database, owner)
        self.titles = Titles(database, owner)
        self.media = MediaTable(database, owner)
        self.ledger = Ledger(database, owner)
        self.tasks = Tasks(database, owner)
        self.variables = Variables(database, owner)
        self.in_view = InView(database, owner)
        self.inputs = Inputs(database, owner)
        self.keywords = KeywordTable(database, owner)
        self.revisions = Revisions(database, owner)
        self.standing = StandingTable(database, owner)
        self.copies = Copies(database, owner)
        self.notes = Notes(database, owner)
        self.moving = Moving(database, owner)
        self.forgotten = Forgotten(database, owner)
        self.erasure = Erasure(database, owner, self.writer)

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        user: str = "default",
        scope: str | None = None,
        embedder: str | None = None,
    ) -> Self:
        """A store whose vectors were not made by `embedder` is refused, before anything is written."""
        if not user.strip():
            raise InputError("The user's name is empty. Give one, or leave it out for 'default'.")
        database = _server(str(location)) if is_url(location) else SqliteDatabase(Path(location).expanduser())
        try:
            if embedder:
                require_embedder(database, embedder)
            return cls(database, user, scope)
        except BaseException:
            database.close()
            raise

    @classmethod
    def scratch(cls) -> Self:
        """A store that is never written to disk. Its ids stay clear of those in any real one."""
        store = cls(SqliteDatabase(None), "default", None)
        with store.database.write() as db:
            for table in ("turns", "exchanges", "tasks"):
                db.execute("INSERT INTO sqlite_sequence VALUES ($1, 900000000)", (table,))
        return store

    def view(self, scope: str | None, user: str | None = None, caller: Caller | None = None) -> "Store":
        """The same open database, from another scope, as another user or for another caller."""
        return Store(self.database, user or self.user, scope, caller or self.owner.caller)

    def scopes(self) -> list[str]:
        """Those in which this user has memories. The empty one stands for none."""
        with self.database.read() as db:
            found = db.execute("SELECT DISTINCT scope FROM tallies WHERE user_id = $1", (self.owner.user,))
            return sorted(scope for (scope,) in found.fetchall())

    def mark(self) -> str:
        """Return a name for this user of this store, to put in files. It tells nothing of either."""
        with self.database.read() as db:
            salt = first_salt(db) or b""
        return hashlib.blake2b(clean(self.user).encode(), digest_size=8, key=salt, person=b"mark").hexdigest()

    def nearest(self, vector: Vectors, limit: int | None, within: Collection[int] | None = None) -> list[int]:
        with self.database.read() as db:
            if self.owner.caller.code_only:
                within = self._seen_near(vector, limit) if within is None else self.memories.seen(within)
            return self._vectors.nearest(db, vector, limit, within).tolist()

    def _seen_near(self, vector: Vectors, limit: int | None) -> Collection[int]:
        """Listing all that a coding agent may get is slow only where that is much, and then enough of it is near."""
        with self.database.read() as db:
            near = self.memories.seen(self._vectors.nearest(db, vector, 3 * limit, None).tolist()) if limit else ()
            return near if limit and len(near) >= limit else self.memories.within_reach()

    def vectors(self, ids: Ints) -> Vectors:
        with self.database.read() as db:
            return self._vectors.of(db, ids)

    def stored_vectors(self, ids: Ints) -> Vectors:
        """As `vectors`, for work that searches nothing and so should not wait for a cache to fill."""
        with self.database.read() as db:
            return self._vectors.stored(db, ids)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _server(url: str) -> Database:
    if fault := url_fault(url):
        raise StoreError(fault)
    require("postgres", "psycopg", "psycopg_pool")
    from .postgres.database import PostgresDatabase

    return PostgresDatabase.open(url)


def _owner(database: Database, name: str, scope: str) -> Owner:
    with database.read() as db:
        if row := db.execute("SELECT id, salt FROM users WHERE name = $1", (name,)).fetchone():
            return Owner(row[0], scope, row[1])
    with database.write_in_passing() if isinstance(database, SqliteDatabase) else database.write() as db:
        sql = "INSERT INTO users (name, salt) VALUES ($1, $2) ON CONFLICT DO NOTHING"
        db.execute(sql, (name, secrets.token_bytes(16)))
        return _owner(database, name, scope)
