"""What the table classes share."""

from typing import Any

from .database import Database, Owner, marks


class Table:
    """One owner's rows. A statement run through these methods joins the open transaction, or is one of its own."""

    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner
        self._unindexed = database.dialect.unindexed

    def _all(self, sql: str, *parameters: object) -> list[Any]:
        with self._database.read() as db:
            return db.execute(sql, parameters).fetchall()

    def _one(self, sql: str, *parameters: object) -> Any:
        with self._database.read() as db:
            return db.execute(sql, parameters).fetchone()

    def _column(self, sql: str, *parameters: object) -> set[Any]:
        return {value for (value,) in self._all(sql, *parameters)}

    def _insert(self, table: str, **columns: object) -> int:
        """Add one row to a table that has an `id` column, and return that id."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks(list(columns))}) RETURNING id"
        with self._database.write() as db:
            return db.execute(sql, list(columns.values())).fetchall()[0][0]

    def _change(self, sql: str, *parameters: object) -> None:
        with self._database.write() as db:
            db.execute(sql, parameters)
