"""Finds every copy of what is to be forgotten, and nothing else."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePath
from typing import Any

from ..base.text import folded
from ..records import BLANK, DOCUMENT, MACHINE_SPEAKERS, TOOL, USER
from ..understand.needle import Needle
from .columns import LABELS, SESSION_NAMES, label_queries
from .database import Table, id_list, scan
from .erasure import RENAMED, Selection
from .tasks import OUTCOMES
from .transcript import TURNS, turns_beside

_JSON_STRING = re.compile(r'("path":\s*)?"((?:[^"\\]|\\.)*)"(:?)')


class Copies(Table):
    def of_memories(self, ids: Iterable[int], echoes: Collection[int] = ()) -> Selection:
        """Select these memories with their exchanges. An echo is only blanked, and its exchange stays."""
        return self._completed(Selection(memories={*ids, *echoes}), cut_out=echoes)

    def of_rows(self, exchanges: set[int], occasions: set[int]) -> Selection:
        return self._completed(Selection(exchanges=exchanges, mentions=occasions))

    def scopes_of_session(self, session: str) -> set[str]:
        """Return the scopes that have a session of this name, among those that may be forgotten from here."""
        return {scope for scope, name in self._labels(*self._reach(), SESSION_NAMES) if name == session}

    def of_session(self, session: str, scope: str) -> Selection:
        key, own = (self._owner.user, scope, session), "user_id = $1 AND scope = $2"
        exchanges = self._column(f"SELECT exchange_id FROM {TURNS} WHERE {own} AND name = $3", *key)
        mentions = self._column(f"SELECT id FROM mentions WHERE {own} AND session = $3", *key)
        return self._completed(Selection(exchanges=exchanges, mentions=mentions, labels={(scope, session)}))

    def of_everything(self) -> Selection:
        within, key = self._reach()
        return Selection(
            memories=self._column(f"SELECT id FROM memories WHERE {within}", *key),
            exchanges=self._column(f"SELECT exchange_id FROM {TURNS} WHERE {within}", *key),
            inputs=self._column(f"SELECT id FROM inputs WHERE {within}", *key),
            variables=set(self._all(f"SELECT scope, script, name FROM variables WHERE {within}", *key)),
            labels={label for label in self._labels(within, key, *LABELS) if not label[1].startswith(RENAMED)},
        )

    def containing(self, needle: Needle, *, paths: bool) -> tuple[Selection, int]:
        """Select all that holds the text, in every scope. Also count the memories that stay, with it in a path."""
        user, found, by_path = self._owner.user, Selection(), dict[int, str]()
        for memory, source in self._memories_with(needle):
            if source is None or paths:
                found.memories.add(memory)
            else:
                by_path[memory] = source
        blanked = self._blanked(self._repeated(found.memories))
        turns = f"SELECT turns.id, exchange_id, role, text, source FROM {TURNS} WHERE {self._unindexed}user_id = $1"
        for turn, exchange, role, *whole in self._rows(turns, "turns.id"):
            text, source = blanked.get(turn, whole)
            labels = _values(source or "", paths=paths) if role == TOOL else [source] * paths
            if needle.is_in(text.replace(BLANK, "\0"), *labels):
                found.exchanges.add(exchange)
        tasks = (
            "SELECT exchange_id, turn_id, goals, folder FROM tasks JOIN turns ON turns.id = turn_id WHERE user_id = $1"
        )
        for exchange, turn, goals, folder in self._all(tasks, user):
            if turn not in blanked and needle.is_in(*_values(goals, paths=True), *[folder] * paths):
                found.exchanges.add(exchange)
        found.keywords = set(
            filter(needle.is_in, self._column("SELECT keyword FROM keywords WHERE user_id = $1", user))
        )
        # A note's session is named for its file.
        files = {PurePath(source).name for source in by_path.values()}
        found.labels = {
            (scope, label)
            for scope, label in self._labels("user_id = $1", (user,), *LABELS)
            if label not in files and needle.is_in(label) and (paths or not PurePath(label).is_absolute())
        }
        return self._completed(found, needle), len(by_path.keys() - found.memories)

    def _memories_with(self, needle: Needle) -> Iterator[tuple[int, str | None]]:
        """Yield each memory that holds the text, with its source if the text stands only there."""
        select = (
            f"SELECT id, text, summary, source, ref, speaker, origin FROM memories WHERE {self._unindexed}user_id = $1"
        )
        before: tuple[int, str, str | None] = (0, "", None)
        for memory, text, summary, source, ref, speaker, origin in self._rows(select, "id"):
            goes_on = origin or (source and source == before[2] and speaker == DOCUMENT)
            if needle.is_in(text, summary, ref, None if speaker in (USER, *MACHINE_SPEAKERS) else speaker):
                yield memory, None
            elif goes_on and needle.is_in(f"{before[1]} {text[: needle.reach]}") and not needle.is_in(before[1]):
                yield from ((before[0], None), (memory, None))  # it stands across the cut between two passages
            elif speaker != TOOL and needle.is_in(source):
                yield memory, source
            before = memory, text[-needle.reach :], source

    def _completed(self, found: Selection, needle: Needle | None = None, cut_out: Collection[int] = ()) -> Selection:
        """Add the memories' exchanges, the memories that only those gave, and typed or saved copies of both."""
        cut_out = self._repeated(found.memories).union(cut_out)
        said_in = f"SELECT turn_id FROM mentions WHERE memory_id IN ({id_list(found.memories - cut_out)})"
        found.exchanges |= self._column(f"SELECT exchange_id FROM turns WHERE id IN ({said_in})")
        turns = f"SELECT id FROM turns WHERE exchange_id IN ({id_list(found.exchanges)})"
        going_turns = self._column(turns)
        found.blanked = {turn: left for turn, left in self._blanked(cut_out).items() if turn not in going_turns}
        found.mentions |= self._column(f"SELECT id FROM mentions WHERE turn_id IN ({turns})")
        found.memories |= self._column(  # a task's outcome repeats its goal and its result
            f"""SELECT memory_id FROM mentions JOIN memories ON memories.id = memory_id
                WHERE turn_id IN ({turns_beside(found.blanked)}) AND {OUTCOMES}"""
        )
        going = id_list(found.mentions)
        touched = f"SELECT memory_id FROM mentions WHERE id IN ({going})"
        staying = f"SELECT memory_id FROM mentions WHERE memory_id IN ({touched}) AND id NOT IN ({going})"
        found.memories |= self._column(f"{touched} EXCEPT {staying}")

        said = self._column(f"SELECT text FROM turns WHERE id IN ({turns}) AND role IN ('user', 'assistant')")
        said |= self._column(f"SELECT text FROM turns WHERE id IN ({id_list(found.blanked)}) AND role = 'user'")
        said |= self._column(f"SELECT text FROM memories WHERE id IN ({id_list(found.memories)})")
        copies = set(map(folded, said))
        for line, typed in self._rows("SELECT id, text FROM inputs WHERE user_id = $1", "id"):
            # A slash command's argument, as in /remember, is the same text.
            if (
                (needle and needle.is_in(typed))
                or folded(typed) in copies
                or (typed.startswith("/") and folded(typed).partition(" ")[2] in copies)
            ):
                found.inputs.add(line)
        saved = self._all("SELECT scope, script, name, value FROM variables WHERE user_id = $1", self._owner.user)
        found.variables = {row[:3] for row in saved if (needle and needle.is_in(*row[1:])) or folded(row[3]) in copies}
        return found

    def _repeated(self, memories: Iterable[int]) -> set[int]:
        """Return the memories that were said more than once. A stock phrase must not erase each exchange it is in."""
        sql = f"""SELECT memory_id FROM mentions WHERE memory_id IN ({id_list(memories)})
                  GROUP BY memory_id HAVING count(*) > 1"""
        return self._column(sql)

    def _blanked(self, memories: Iterable[int]) -> dict[int, tuple[str, str | None]]:
        """Return the text and source that remain of each turn once these memories are blanked in it."""
        sql = f"""SELECT memories.text, speaker, {OUTCOMES}, turns.id, turns.id = turn_id,
                         turns.role, turns.text, turns.source
                  FROM memories JOIN mentions ON memory_id = memories.id JOIN turns AS own ON own.id = turn_id
                  JOIN turns ON turns.exchange_id = own.exchange_id
                  WHERE memories.id IN ({id_list(memories)}) AND (turns.id = turn_id OR turns.role = $1)"""
        left: dict[int, tuple[str, str | None]] = {}
        for passage, speaker, is_outcome, turn, is_its_own, role, *whole in self._all(sql, TOOL):
            text, source = left.get(turn, whole)
            if is_its_own and role == speaker:
                left[turn] = text.replace(passage, BLANK) if passage in whole[0] else BLANK, source
            elif (source or "").startswith("remember ") and Needle(passage).is_in(source):
                left[turn] = text, f"remember {json.dumps({'text': BLANK})}"
            elif is_outcome and source and source.startswith(("mark_done ", "mark_failed ")):
                left[turn] = text, f"{source.split()[0]} {{}}"
        return left

    def _labels(self, within: str, key: tuple[object, ...], *lists: dict[str, tuple[str, ...]]) -> set[tuple[str, str]]:
        return {(scope, label) for sql in label_queries(within, *lists) for scope, label in self._all(sql, *key)}

    def _reach(self) -> tuple[str, tuple[object, ...]]:
        """Return the condition for what may be forgotten from here: the scope's rows, or with none all the user's."""
        if self._owner.scope:
            return "user_id = $1 AND scope = $2", self._owner.key
        return "user_id = $1", (self._owner.user,)

    def _rows(self, select: str, key: str) -> Iterator[Any]:
        return (row for page in scan(self._database, select, key, (self._owner.user,)) for row in page)


def _values(document: str, *, paths: bool) -> list[str]:
    """Return the strings and numbers in JSON, without its keys. Broken JSON is taken whole."""
    strings = _JSON_STRING.findall(document)
    rest = _JSON_STRING.sub(" ", document).partition(" ")[2]
    return [rest, *(text for is_path, text, is_key in strings if not is_key and (paths or not is_path))]
