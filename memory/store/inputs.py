"""The chat's input history. It is a table, not a side file, so that forgetting can reach it."""

from ..base.text import storable
from .table import Table


class Inputs(Table):
    def append(self, text: str) -> None:
        self._insert("inputs", user_id=self._owner.user, scope=self._owner.scope, text=storable(text))

    def newest(self, limit: int) -> list[str]:
        sql = f"SELECT text FROM inputs WHERE {self._owner.visible} ORDER BY id DESC LIMIT $3"
        return [text for (text,) in self._all(sql, *self._owner.key, limit)]
