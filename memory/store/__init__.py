"""All SQL lives in this package. It is internal: programs use `Memory`."""

import os
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from ..base.errors import InputError, StoreError, require
from ..base.locations import is_url, url_fault
from ..base.text import clean
from .copies import Copies
from .database import Caller, Database, Owner
from .erasure import Erasure, Forgotten
from .indexes import Dates, Lexicon, VectorSearch, release_empty_store
from .keywords import KeywordTable
from .ledger import Ledger
from .listing import Listing
from .memories import MemoryTable, Revisions, require_embedder
from .projects import Projects
from .sent_to_clients import AdditionTable, InView
from .sqlite.database import SqliteDatabase
from .standing import StandingTable
from .sync import SyncTable
from .tasks import Tasks, Variables
from .titles import Titles
from .transcript import Inputs, MediaTable, TranscriptTable
from .transfer import AgentTurns, Moving, Notes
from .writer import Writer


class Store:
    """All the tables, for one caller. Only `Memory` holds it, and hands each part the tables that it needs."""

    def __init__(self, database: Database, caller: Caller, known: Owner | None = None) -> None:
        """`known` spares a look-up if it is the same user's."""
        caller = replace(caller, user=clean(caller.user), scope=clean(caller.scope))
        self.database = database = database.for_user(caller.user)
        is_known = known and known.caller.user == caller.user
        self.owner = owner = replace(known, caller=caller) if known and is_known else _owner(database, caller)
        self.vectors = VectorSearch(database, owner)
        self.memories = MemoryTable(database, owner)
        self.projects = Projects(database, owner)
        self.listing = Listing(database, owner)
        self.writer = Writer(database, owner)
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
        self.sync = SyncTable(database, owner)
        self.forgotten = Forgotten(database, owner)
        self.erasure = Erasure(database, owner)

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        user: str = "default",
        scope: str | None = None,
        embedder: str | None = None,
        *,
        insists: bool = True,
    ) -> Self:
        """Open a store for `embedder`. If it `insists`, another model's store is refused before anything is written."""
        if not user.strip():
            raise InputError("The user's name is empty. Give one, or leave it out for 'default'.")
        database = _server(str(location)) if is_url(location) else SqliteDatabase(Path(location).expanduser())
        try:
            if embedder:
                with suppress(StoreError):  # a read-only store keeps its model
                    release_empty_store(database, embedder)
            if embedder and insists:
                require_embedder(database, embedder)
            return cls(database, Caller(user, scope or ""))
        except BaseException:
            database.close()
            raise

    @classmethod
    def scratch(cls) -> Self:
        """A store that is never written to disk. Its ids stay clear of those in any real one."""
        store = cls(SqliteDatabase(None), Caller())
        with store.database.write() as db:
            for table in ("turns", "exchanges", "tasks"):
                db.execute("INSERT INTO sqlite_sequence VALUES ($1, 900000000)", (table,))
        return store

    def view(self, scope: str | None, **changes: Any) -> "Store":
        """Return the same open database for a caller in another scope."""
        return Store(self.database, replace(self.owner.caller, scope=scope or "", **changes))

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


def _owner(database: Database, caller: Caller) -> Owner:
    with database.read(once=True) as db:
        if row := db.execute("SELECT id, salt FROM users WHERE name = $1", (caller.user,)).fetchone():
            return Owner(row[0], row[1], caller)
    with database.write_in_passing() if isinstance(database, SqliteDatabase) else database.write() as db:
        sql = "INSERT INTO users (name, salt) VALUES ($1, $2) ON CONFLICT DO NOTHING"
        db.execute(sql, (caller.user, secrets.token_bytes(16)))
        return _owner(database, caller)
