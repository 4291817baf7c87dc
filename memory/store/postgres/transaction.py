"""A transaction that sends its statements together, since each wait for a distant server costs a round trip."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

_MOST_WAITING = 2_000


@dataclass
class _Statement:
    transaction: "Transaction"
    sql: str
    rows: list[Sequence[Any]]
    """Its parameters, once for each time that it is run."""
    cursor: Any = None

    def fetchone(self) -> Any:
        return self._result().fetchone()

    def fetchall(self) -> list[Any]:
        return self._result().fetchall()

    def _result(self) -> Any:
        if self.cursor is None:
            self.transaction.send()
        return self.cursor


class Transaction:
    """Statements wait until a result is read, or until the commit. So that is also where their errors are raised."""

    def __init__(self, connection: Any, begin: Sequence[str]) -> None:
        """With nothing to `begin` with, each statement is a transaction of its own."""
        self._connection = connection
        self._waiting = [_Statement(self, each, [()]) for each in begin]
        self._opening = self._waiting[0] if begin else None
        self.locks: set[Sequence[str]] = set()

    def lock(self, locking: Sequence[str]) -> None:
        if locking not in self.locks:
            self.send()
            with self._connection.transaction():  # a savepoint, so that a refusal does not undo what came before
                self._connection.execute("; ".join(locking), prepare=False)
            self.locks.add(locking)

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> _Statement:
        return self.executemany(sql, [parameters])

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> _Statement:
        self._waiting.append(statement := _Statement(self, sql, list(rows)))
        if len(self._waiting) > _MOST_WAITING:
            self.send()
        return statement

    def send(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            with self._connection.pipeline():
                for each in waiting:
                    each.cursor = self._connection.cursor(binary=True)
                    for row in each.rows:
                        each.cursor.execute(each.sql, row)

    def commit(self) -> None:
        if self._waiting and self._waiting[-1] is self._opening:
            return  # nothing has been sent, and nothing asked
        if self._opening:
            self.execute("COMMIT")
        self.send()
