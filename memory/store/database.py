"""The seam between the tables and the engine that holds them.

The table classes write SQL that SQLite and PostgreSQL both accept, with $1, $2 and so on for parameters. Where the
words differ they come from a `Dialect`. Connections, transactions and vector search stay behind the protocols.
"""

import hashlib
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

from ..base.text import folded
from ..method import Ints, Vectors
from ..records import Via

OVERTAKEN = "was being changed by another writer, so this change was not made. Try again."

_PAGE = 500
_MOST_PARAMETERS = 2_000


@dataclass(frozen=True)
class Dialect:
    """The SQL words that SQLite and PostgreSQL spell differently. A migration names them in braces."""

    integer: str
    real: str
    text: str
    blob: str
    vector: str
    identity: str
    """A primary key that the engine numbers."""
    lasting_identity: str
    """One whose numbers never come back after a delete."""
    without_rowid: str
    """Ends a table that is best kept in its primary key's order."""
    string_aggregate: str
    unindexed: str
    """Put before a column, it keeps the planner off that column's index."""

    def fill(self, template: str) -> str:
        return template.format_map(vars(self))


@dataclass(frozen=True)
class Caller:
    """Who is asking, from where, and through what."""

    user: str = "default"
    scope: str = ""
    project: str | None = None
    via: Via = Via()  # noqa: RUF009
    code_only: bool = False
    """Whether it is a coding agent under `agents_see: code`, which gets only the occasions whose `Reach` allows it,
    and that tell of nothing private."""
    repository: int | None = None
    """Stands for the project in SQL, if that is a git repository."""


@dataclass(frozen=True)
class Owner:
    """Whose rows a query may touch. It reads its own scope and the unscoped rows, and writes to its own scope."""

    user: int
    salt: bytes
    caller: Caller

    @property
    def scope(self) -> str:
        return self.caller.scope

    @property
    def project(self) -> str | None:
        return self.caller.project

    @property
    def may_get_occasion(self) -> str:
        """A condition for `mentions`: this occasion may reach the caller."""
        if not self.caller.code_only:
            return "true"
        here = f"(SELECT project FROM project_aliases WHERE id = {self.caller.repository or 0})"
        return f"(reach != 'chats' AND private = 0 AND (reach = 'agents' OR mentions.project = {here}))"

    def may_get(self, memory: str = "memories.id") -> str:
        """Return a condition for the memory with this id: one of its occasions may reach the caller."""
        heard = f"EXISTS (SELECT 1 FROM mentions WHERE mentions.memory_id = {memory} AND {self.may_get_occasion})"
        return heard if self.caller.code_only else "true"

    @property
    def visible(self) -> str:
        """A condition for `user_id` and `scope` alone, with `key` as $1 and $2. Reads of memories add `may_get`."""
        return "user_id = $1 AND scope IN ('', $2)"

    @property
    def key(self) -> tuple[int, str]:
        return self.user, self.scope

    def digest(self, role: str, text: str) -> bytes:
        """Return a hash by which a turn that was seen, or forgotten, is known again without its text."""
        return hashlib.blake2b(f"{role}\0{folded(text)}".encode(), digest_size=16, key=self.salt).digest()


class Cursor(Protocol):
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Cursor: ...
    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Cursor: ...


class VectorIndex(Protocol):
    """Stores and searches one owner's vectors. Call it inside one of the database's transactions."""

    def add(self, db: Connection, vectors: Sequence[tuple[int, Vectors]]) -> None: ...

    def removed(self, db: Connection, memories: Sequence[int]) -> None:
        """Drop what was derived from the vectors of these deleted memories, in any of the user's scopes."""
        ...

    def nearest(self, db: Connection, vector: Vectors, limit: int | None, within: Collection[int] | None) -> Ints:
        """Return the visible memories with the largest dot product, in no order. A limit of None asks for all.

        In a large store it may miss a few of the least near.
        """
        ...

    def of(self, db: Connection, memories: Ints) -> Vectors: ...

    def stored(self, db: Connection, memories: Ints) -> Vectors:
        """Return these memories' vectors without filling a cache, as a write needs them."""
        ...


class Database(Protocol):
    @property
    def dialect(self) -> Dialect: ...

    def read(self, *, once: bool = False) -> AbstractContextManager[Connection]:
        """Open a consistent view, or join this thread's open transaction. `once` promises a single statement."""
        ...

    def write(self, *, everyone: bool = False) -> AbstractContextManager[Connection]:
        """Open a write transaction, one at a time for a user. With `everyone`, no other user's runs either.

        Inside another transaction of this thread it is part of that one, which keeps the lock to its end.
        If that is a read, and another writer has overtaken it, this raises a StoreError and changes nothing.
        """
        ...

    def for_user(self, name: str) -> "Database":
        """Return a database that shares these connections, and locks this user's rows when it writes."""
        ...

    def vectors(self, owner: Owner) -> VectorIndex: ...

    def faults(self) -> list[str]:
        """Return what an integrity check finds wrong."""
        ...

    def scrub(self, *, thorough: bool) -> str | None:
        """Remove what deleted rows left in the files, as far as the disk and other readers allow. Thorough is slower.

        Returns what is left undone and the next step, for the user, or None if all is clean.
        """
        ...

    def scrub_soon(self) -> None:
        """Have a thorough scrub follow this transaction: one for a batch of calls, and at the latest on close."""
        ...

    def back_up(self, target: Path) -> None: ...

    def kept_copies(self) -> list[Path]:
        """Return the whole copies that a restore, a failed upgrade or a killed backup has left."""
        ...

    def size(self) -> int:
        """Return the database's size in bytes."""
        ...

    def close(self) -> None: ...


def new_uid() -> str:
    return secrets.token_hex(16)


def first_salt(db: Connection) -> bytes | None:
    """Return the salt of the store's first user. It never changes, so it tells one store from another."""
    row = db.execute("SELECT salt FROM users ORDER BY id LIMIT 1").fetchone()
    return row and bytes(row[0])


def placeholders(values: Sequence[object], after: int = 0) -> str:
    """Return placeholders for `IN (...)` or `VALUES (...)`, numbered from `after` + 1."""
    return ", ".join(f"${after + number}" for number in range(1, len(values) + 1))


def id_list(ids: Iterable[int]) -> str:
    """Return ids written out for `IN (...)`, as there can be more than a statement may have parameters."""
    return ", ".join(map(str, map(int, ids))) or "NULL"


def scan(database: Database, select: str, key: str, parameters: Sequence[object] = ()) -> Iterator[list[Any]]:
    """Yield a long result page by page. `select` ends in a WHERE condition, and its first column is `key`."""
    sql, last = f"{select} AND {key} > ${len(parameters) + 1} ORDER BY {key} LIMIT {_PAGE}", 0
    while True:
        with database.read() as db:
            page = db.execute(sql, (*parameters, last)).fetchall()
        if not page:
            return
        yield page
        last = page[-1][0]


@dataclass(frozen=True)
class Tables:
    """A base for the few tables that one job needs, where that job may cross scopes."""

    def in_scope(self, scope: str | None) -> Self:
        tables = {name: each for name, each in vars(self).items() if isinstance(each, Table | Tables)}
        return replace(self, **{name: each.in_scope(scope) for name, each in tables.items()})


class Table:
    """One owner's rows. A statement run through these methods joins the open transaction, or is one of its own."""

    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner
        self._unindexed = database.dialect.unindexed

    @property
    def owner(self) -> Owner:
        return self._owner

    def in_scope(self, scope: str | None) -> Self:
        """Return the same table for the same caller in another scope."""
        return type(self)(self._database, replace(self._owner, caller=replace(self._owner.caller, scope=scope or "")))

    def scopes(self) -> list[str]:
        """Return the scopes in which the user has memories. The empty one stands for none."""
        return sorted(self._column("SELECT DISTINCT scope FROM tallies WHERE user_id = $1", self._owner.user))

    def reading(self) -> AbstractContextManager[object]:
        """Hold one consistent view of the whole store, for calls on any of its tables."""
        return self._database.read()

    def writing(self) -> AbstractContextManager[object]:
        """Hold one transaction of the whole store, for calls on any of its tables."""
        return self._database.write()

    def _all(self, sql: str, *parameters: object) -> list[Any]:
        with self._database.read(once=True) as db:
            return db.execute(sql, parameters).fetchall()

    def _each(self, sql: str, rows: Iterable[Sequence[object]]) -> list[list[Any]]:
        """Return a query's result for each row of parameters. A server is sent them all before it is waited for."""
        with self._database.read() as db:
            return [cursor.fetchall() for cursor in [db.execute(sql, each) for each in rows]]

    def _dicts(self, columns: Sequence[str], rest: str, *parameters: object) -> list[dict[str, Any]]:
        """Select these columns, and return each row by their bare names."""
        names = [re.split(r"[. ]", each)[-1] for each in columns]
        rows = self._all(f"SELECT {', '.join(columns)} {rest}", *parameters)
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _one(self, sql: str, *parameters: object) -> Any:
        with self._database.read(once=True) as db:
            return db.execute(sql, parameters).fetchone()

    def _in_batches(self, sql: str, values: Iterable[object], *first: object) -> list[Any]:
        """Return the rows of a query whose `IN ({})` takes more values than one statement may have parameters."""
        listed = list(values)
        batches = (listed[start : start + _MOST_PARAMETERS] for start in range(0, len(listed), _MOST_PARAMETERS))
        return [row for some in batches for row in self._all(sql.format(placeholders(some, len(first))), *first, *some)]

    def _column(self, sql: str, *parameters: object) -> set[Any]:
        return {value for (value,) in self._all(sql, *parameters)}

    def _insert(self, table: str, **columns: object) -> int:
        """Add one row to a table that has an `id` column, and return that id."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders(list(columns))}) RETURNING id"
        with self._database.write() as db:
            return db.execute(sql, list(columns.values())).fetchall()[0][0]

    def _change(self, sql: str, *parameters: object) -> None:
        with self._database.write() as db:
            db.execute(sql, parameters)
