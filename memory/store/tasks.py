"""The state of long tasks, and the variables that scripts keep between runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.secrets import mask_field
from ..base.text import clean
from .changes import note_changed, stamped
from .database import Table, id_list

OUTCOMES = "speaker = 'tool' AND memories.source = 'task ' || place"
"""Selects the memories that tell how a task ended."""


@dataclass(frozen=True)
class SavedTask:
    id: int
    turn: int
    """The turn that set its goal."""
    folder: str
    goals: str
    """The tree of goals, as the agent wrote it. The store does not look inside."""
    status: str
    """open, done or failed."""
    session: str

    @property
    def source(self) -> str:
        """The source of the memories that tell how it ended."""
        return f"task {self.id}"


class Tasks(Table):
    def begin(self, turn: int, folder: str, goals: str) -> SavedTask:
        user, scope = self._owner.key
        task = self._insert("tasks", user_id=user, scope=scope, turn_id=turn, folder=clean(folder), goals=goals)
        return self._newest_first("tasks.id = $3", task)[0]

    def save(self, task: int, goals: str, status: str) -> None:
        self._change("UPDATE tasks SET goals = $1, status = $2 WHERE id = $3", goals, status, task)

    def mark_done(self, task: int, turn: int) -> None:
        sql = "UPDATE tasks SET status = 'done' WHERE user_id = $1 AND id = $2 AND turn_id = $3"
        self._change(sql, self._owner.user, task, turn)

    def began_at(self, turn: int) -> bool:
        return self._one("SELECT 1 FROM tasks WHERE turn_id = $1", turn) is not None

    def supersede_outcomes(self, task: int, latest: Sequence[int]) -> None:
        """Mark what is remembered of a task's earlier ends as replaced by these memories."""
        own = f"place = $1 AND {self._unindexed}user_id = {self._owner.user} AND {OUTCOMES}"
        successor = f"CASE WHEN id NOT IN ({id_list(latest)}) THEN {latest[0]} END"
        with self._database.write() as db:
            db.execute(
                f"UPDATE memories SET superseded_by = {successor}, {stamped('succession_stamp')} WHERE {own}",
                (str(task),),
            )
            note_changed(db, self._owner.user, "memories", own, str(task))

    def get(self, task: int) -> SavedTask | None:
        return next(iter(self._newest_first("tasks.id = $3", task)), None) if 0 < task < 2**63 else None

    def latest_open(self, session: str | None) -> SavedTask | None:
        found = self._newest_first("tasks.status = 'open' AND name = coalesce($3, name)", session, limit="LIMIT 1")
        return next(iter(found), None)

    def of_session(self, session: str | None) -> list[SavedTask]:
        """Return the tasks of a session, or with None of all, oldest first."""
        return self._newest_first("name = coalesce($3, name)", session)[::-1]

    def _newest_first(self, condition: str, value: object, limit: str = "") -> list[SavedTask]:
        sql = f"""SELECT tasks.id, turn_id, folder, goals, tasks.status, name
                  FROM tasks JOIN turns ON turns.id = turn_id
                  JOIN exchanges ON exchanges.id = exchange_id JOIN sessions ON sessions.id = session_id
                  WHERE tasks.user_id = $1 AND tasks.scope = $2 AND {condition} ORDER BY tasks.id DESC {limit}"""
        return [SavedTask(*row) for row in self._all(sql, *self._owner.key, value)]


class Variables(Table):
    def of(self, script: str) -> dict[str, str]:
        sql = "SELECT name, value FROM variables WHERE user_id = $1 AND scope = $2 AND script = $3"
        return dict(self._all(sql, *self._owner.key, script))

    def save(self, script: str, name: str, value: str) -> None:
        sql = """INSERT INTO variables VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (user_id, scope, script, name) DO UPDATE SET value = excluded.value"""
        self._change(sql, *self._owner.key, script, name, mask_field(name, clean(value)))
