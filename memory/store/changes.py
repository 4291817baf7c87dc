"""What every write leaves behind for a sync.

- A turn, an exchange and an occasion have a `uid`. Deleting one notes that in `erased`, for good.
- What the user can decide in two ways has a stamp, and the higher one wins. It is the time, or one more than before if
  that is more. So a decision beats those that its store knew of, however wrong the clock is.
- Once a user has synced, `changes` lists the rows that were written since, so that a sync reads only those.
"""

import hashlib
import secrets
import time
from typing import Literal

from .database import Connection

Kind = Literal["memories", "mentions", "exchanges", "ledger"]


def derived_uid(*parts: str) -> str:
    """Return the identity of what these parts describe, as the third migration does."""
    return hashlib.md5(" ".join(parts).encode(errors="replace"), usedforsecurity=False).hexdigest()


def unless_taken(uid: str, taken: str, user: int) -> str:
    """Return SQL for a new row's uid: this one, or a random one if it was erased or the query `taken` finds it."""
    erased = f"SELECT 1 FROM erased WHERE user_id = {user} AND uid = {uid}"
    return f"CASE WHEN EXISTS ({taken}) OR EXISTS ({erased}) THEN '{secrets.token_hex(16)}' ELSE {uid} END"


def stamped(column: str) -> str:
    """Return the assignment that raises a stamp."""
    now = time.time_ns() // 10**6
    return f"{column} = CASE WHEN {column} < {now} THEN {now} ELSE {column} + 1 END"


def note_changed(db: Connection, user: int, kind: Kind, condition: str, *parameters: object) -> None:
    db.execute(
        f"""INSERT INTO changes (user_id, kind, row_id) SELECT {user}, '{kind}', id FROM {kind}
            WHERE (SELECT syncs FROM users WHERE users.id = {user}) = 1 AND {condition}""",
        parameters,
    )


def note_erased(db: Connection, user: int, table: str, condition: str) -> None:
    """Call this before the rows are deleted."""
    sql = f"SELECT {user}, uid FROM {table} WHERE {condition} AND uid != ''"
    db.execute(f"INSERT INTO erased (user_id, uid) {sql} ON CONFLICT DO NOTHING")
