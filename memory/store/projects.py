"""Keeps each project's identity. Its name in the store is a path, and its aliases all lead to that name."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ..base.errors import StoreError
from ..base.git import Checkout, alias, checkout_of
from ..records import USER
from .changes import stamped
from .columns import PROJECT_NAMES, columns_of, owned
from .database import Connection, Table


class Projects(Table):
    def name_of(self, checkout: Checkout, *, learn: bool = True) -> str:
        """Return the checkout's project. With `learn`, a new path or alias is noted, if the store can be written."""
        if not checkout.root.is_dir():
            return self._last_known_at(checkout.root)
        known = self._projects_of(wanted := [*checkout.aliases, *_paths(checkout)])
        name = _choose(checkout, known)
        if learn and not (known.keys() == set(wanted) and all(known[each] == name for each in _paths(checkout))):
            with suppress(StoreError):
                for each in self._from_before_aliases():
                    self._learn(each)
                name = self._learn(checkout)
        return name

    def row_of(self, project: str) -> int | None:
        """Return a number that stands for the project in SQL, whatever it is renamed to."""
        sql = "SELECT min(id) FROM project_aliases WHERE user_id = $1 AND project = $2"
        return self._one(sql, self._owner.user, project)[0]

    def aliases(self) -> list[tuple[str, str, bool]]:
        """Return each alias with its project, and whether it stands for a path."""
        sql = "SELECT alias, project, is_path = 1 FROM project_aliases WHERE user_id = $1 ORDER BY id"
        return self._all(sql, self._owner.user)

    def add_alias(self, alias: str, project: str, is_path: bool) -> None:
        sql = """INSERT INTO project_aliases (user_id, alias, project, is_path) VALUES ($1, $2, $3, $4)
                 ON CONFLICT DO NOTHING"""
        self._change(sql, self._owner.user, alias, project, int(is_path))

    def is_paused(self, aliases: Sequence[str]) -> bool:
        sql = "SELECT 1 FROM pauses WHERE user_id = $1 AND is_paused = 1 AND alias IN ({})"
        return bool(self._in_batches(sql, aliases, self._owner.user))

    def set_paused(self, aliases: Sequence[str], is_paused: bool) -> None:
        self.merge_pauses((each, is_paused, 0) for each in aliases)
        sql = f"UPDATE pauses SET is_paused = $3, {stamped('stamp')} WHERE user_id = $1 AND alias = $2"
        for each in aliases:
            self._change(sql, self._owner.user, each, int(is_paused))

    def pauses(self) -> list[tuple[str, bool, int]]:
        return self._all("SELECT alias, is_paused = 1, stamp FROM pauses WHERE user_id = $1", self._owner.user)

    def merge_pauses(self, pauses: Iterable[tuple[str, bool, int]]) -> None:
        sql = """INSERT INTO pauses VALUES ($1, $2, $3, $4) ON CONFLICT (user_id, alias) DO UPDATE
                 SET is_paused = excluded.is_paused, stamp = excluded.stamp WHERE excluded.stamp > pauses.stamp"""
        with self._database.write() as db:
            db.executemany(sql, [(self._owner.user, each, int(is_paused), stamp) for each, is_paused, stamp in pauses])

    def known_as(self, name: str, aliases: Sequence[str]) -> str:
        """Return this store's name for another store's project. `aliases` are those that are not its paths."""
        known = self._projects_of(list(aliases))
        if same := next((known[each] for each in aliases if each in known), None):
            return same
        return f"{name} (elsewhere, {min(aliases)[:6]})" if aliases and self._is_repository(name) else name

    def _learn(self, checkout: Checkout) -> str:
        here, paths, aliases = checkout.project, _paths(checkout), checkout.aliases
        with self._database.write() as db:
            known = self._projects_of([*aliases, *paths])
            name, was_here = _choose(checkout, known), known.get(paths[0])
            if was_here is None and checkout.is_repository:
                self._open_to_agents(db, here)
            if aliases and self._is_repository(here) and here not in map(known.get, aliases):
                # Another repository has had this path. It keeps its memories, in case it turns up elsewhere.
                self._rename(db, here, f"{here} (until {datetime.now().astimezone():%Y-%m-%d %H:%M:%S})")
            if name not in (here, was_here):
                has_moved = set(aliases).isdisjoint(checkout_of(Path(name)).aliases) or not Path(name).is_dir()
                merged, name = (name, here) if has_moved else (here, name)
                self._rename(db, merged, name)
            sql = "DELETE FROM project_aliases WHERE user_id = $1 AND alias = $2 AND project != $3"
            db.executemany(sql, [(self._owner.user, each, name) for each in paths])
            for each in (*paths, *aliases):
                self.add_alias(each, name, is_path=each in paths)
            return name

    def _from_before_aliases(self) -> list[Checkout]:
        """Find the projects of an earlier release, once, while their folders are still where they were."""
        if self._one("SELECT 1 FROM project_aliases WHERE user_id = $1 LIMIT 1", self._owner.user):
            return []
        sql = "SELECT DISTINCT project FROM memories WHERE user_id = $1 AND project IS NOT NULL"
        folders = (Path(each) for each in sorted(self._column(sql, self._owner.user)))
        found = ((str(each), checkout_of(each)) for each in folders if each.is_absolute() and each.is_dir())
        return [checkout for name, checkout in found if checkout.project == name]

    def _open_to_agents(self, db: Connection, project: str) -> None:
        """Let coding agents get what the user said in this repository before releases noted that it was one."""
        sql = """UPDATE mentions SET reach = 'project', project = $2 WHERE door = '' AND memory_id IN (
                     SELECT id FROM memories WHERE user_id = $1 AND project = $2 AND speaker = $3)"""
        db.execute(sql, (self._owner.user, project, USER))

    def _last_known_at(self, folder: Path) -> str:
        """Return the project that a folder belonged to before it was removed, as an old transcript needs."""
        paths = [alias("path", str(each)) for each in (folder, *folder.parents)]
        known = self._projects_of(paths)
        above = (known[each] for each in paths[1:] if each in known and self._is_repository(known[each]))
        return known.get(paths[0]) or next(above, str(folder))

    def _projects_of(self, aliases: list[str]) -> dict[str, str]:
        sql = "SELECT alias, project FROM project_aliases WHERE user_id = $1 AND alias IN ({})"
        return dict(self._in_batches(sql, aliases, self._owner.user))

    def _is_repository(self, project: str) -> bool:
        sql = "SELECT 1 FROM project_aliases WHERE user_id = $1 AND project = $2 AND is_path = 0 LIMIT 1"
        return bool(self._one(sql, self._owner.user, project))

    def _rename(self, db: Connection, old: str, new: str) -> None:
        for table, column in columns_of(PROJECT_NAMES):
            sql = f"UPDATE {table} SET {column} = $3 WHERE {column} = $2 AND {owned(table, 'user_id = $1')}"
            db.execute(sql, (self._owner.user, old, new))


def _paths(checkout: Checkout) -> list[str]:
    """Return the alias of the main folder, then that of the worktree."""
    return [alias("path", each) for each in dict.fromkeys((checkout.project, str(checkout.root)))]


def _choose(checkout: Checkout, known: dict[str, str]) -> str:
    return next((known[each] for each in checkout.aliases if each in known), checkout.project)
