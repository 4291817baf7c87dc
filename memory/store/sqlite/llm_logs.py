"""Queries on the logs.db of the `llm` command, which is only ever opened to read. Faults are ValueErrors."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

_NEW = """SELECT turns.id AS id, thread_id, threads.name, prompt, response, turns.datetime_utc
          FROM turns LEFT JOIN turn_search ON turn_id = turns.id LEFT JOIN threads ON threads.id = thread_id"""
_OLD = """SELECT responses.id AS id, conversation_id, conversations.name, prompt, response, datetime_utc
          FROM responses LEFT JOIN conversations ON conversations.id = conversation_id"""


def is_log(path: Path) -> bool:
    with _opened(path) as db:
        return bool(_query(db))


def logged(path: Path) -> Iterator[Any]:
    """Yield the id, conversation, its name, prompt, response and time of each call, oldest first."""
    with _opened(path) as db:
        yield from db.execute(f"{_query(db)} ORDER BY 1")


def _query(db: sqlite3.Connection) -> str:
    """Return the query for this file, which can hold both generations of tables, with a call in either or both."""
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    new, old = {"turns", "turn_search", "threads"} <= tables, {"responses", "conversations"} <= tables
    if new and old:
        return f"""{_NEW} WHERE turn_id IS NOT NULL OR turns.id NOT IN (SELECT id FROM responses)
                   UNION ALL {_OLD} WHERE responses.id NOT IN (SELECT turn_id FROM turn_search)"""
    return _NEW if new else _OLD if old else ""


@contextmanager
def _opened(path: Path) -> Generator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.text_factory = partial(bytes.decode, errors="replace")
            yield db
    except sqlite3.Error as error:
        raise ValueError(f"SQLite cannot read it ({error})") from None
