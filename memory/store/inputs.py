"""The chat's input history. It is a table, not a side file, so that forgetting can reach it."""

from ..text.cleaning import storable
from .database import Database, Owner, insert


class Inputs:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def append(self, text: str) -> None:
        with self._database.write() as db:
            insert(db, "inputs", user_id=self._owner.user, scope=self._owner.scope, text=storable(text))

    def newest(self, limit: int) -> list[str]:
        with self._database.read() as db:
            sql = f"SELECT text FROM inputs WHERE {self._owner.visible} ORDER BY id DESC LIMIT ?"
            return [text for (text,) in db.execute(sql, (*self._owner.key, limit)).fetchall()]
