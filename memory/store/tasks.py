"""The state of long tasks, and the variables that scripts keep between runs."""

from dataclasses import dataclass

from ..base.secrets import mask_field
from ..base.text import clean
from .database import Table


@dataclass(frozen=True)
class SavedTask:
    id: int
    turn: int
    """The turn that set its goal."""
    folder: str
    goals: str
    """The tree of goals, as the agent wrote it. The store does not look inside."""


class Tasks(Table):
    def begin(self, turn: int, folder: str, goals: str) -> SavedTask:
        user, scope = self._owner.key
        task = self._insert("tasks", user_id=user, scope=scope, turn_id=turn, folder=clean(folder), goals=goals)
        return SavedTask(task, turn, folder, goals)

    def save(self, task: int, goals: str, status: str) -> None:
        self._change("UPDATE tasks SET goals = $1, status = $2 WHERE id = $3", goals, status, task)

    def mark_done(self, task: int, turn: int) -> None:
        sql = "UPDATE tasks SET status = 'done' WHERE user_id = $1 AND id = $2 AND turn_id = $3"
        self._change(sql, self._owner.user, task, turn)

    def began_at(self, turn: int) -> bool:
        return self._one("SELECT 1 FROM tasks WHERE turn_id = $1", turn) is not None

    def latest_open(self, session: str | None) -> SavedTask | None:
        sql = """SELECT tasks.id, turn_id, folder, goals FROM tasks JOIN turns ON turns.id = turn_id
                 JOIN exchanges ON exchanges.id = exchange_id JOIN sessions ON sessions.id = session_id
                 WHERE tasks.user_id = $1 AND tasks.scope = $2 AND tasks.status = 'open' AND name = coalesce($3, name)
                 ORDER BY tasks.id DESC LIMIT 1"""
        row = self._one(sql, *self._owner.key, session)
        return row and SavedTask(*row)


class Variables(Table):
    def of(self, script: str) -> dict[str, str]:
        sql = "SELECT name, value FROM variables WHERE user_id = $1 AND scope = $2 AND script = $3"
        return dict(self._all(sql, *self._owner.key, script))

    def save(self, script: str, name: str, value: str) -> None:
        sql = """INSERT INTO variables VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (user_id, scope, script, name) DO UPDATE SET value = excluded.value"""
        self._change(sql, *self._owner.key, script, name, mask_field(name, clean(value)))
