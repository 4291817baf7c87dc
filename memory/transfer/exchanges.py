"""Puts the exchanges of a full export into the transcript, each once."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..base.text import passages, storable
from ..core import Core
from ..records import TOOL, Via
from ..understand.coding_agents import HOOKED_CLIENTS, agent_session
from ..understand.speech import is_small_talk
from .own_format import ExchangeLine, TurnLine
from .report import ALREADY_THERE, FORGOTTEN, Report


class ExchangeLoader:
    def __init__(self, view: Callable[[str | None], Core], report: Report, even_forgotten: bool) -> None:
        self.turns: dict[int | None, int] = {}
        """From the file's ids to the store's."""
        self.vias: dict[int | None, Via] = {}
        """By the file's ids of turns."""
        self.left_out: set[int] = set()
        self._view = view
        self._report = report
        self._even_forgotten = even_forgotten
        self._taken: set[int] = set()

    def add(self, lines: Sequence[ExchangeLine]) -> None:
        added, skipped = 0, Counter[str]()
        with self._view(None).store.database.write():
            for line in lines:
                kept = self._not_forgotten(line)
                self.vias |= dict.fromkeys((each.id for each in kept), _via(line))
                self.left_out |= {each.id for each in line.turns} - {each.id for each in kept}
                added += (new := self._add(line, kept))
                skipped.update({FORGOTTEN: len(line.turns) - len(kept), ALREADY_THERE: len(kept) - new})
        self._report.messages += added
        self._report.skipped += skipped

    def _not_forgotten(self, line: ExchangeLine) -> Sequence[TurnLine]:
        if self._even_forgotten:
            return line.turns
        core = self._view(line.scope)
        # After a plain export, this store may have known only a passage of a turn.
        parts = [
            {(turn.role, text) for text in (turn.text, *passages(turn.text, core.settings.passage_bytes))}
            for turn in line.turns
        ]
        session = ("session", line.session)
        forgotten = core.store.forgotten.among([session, *(each for part in parts for each in part)])
        kept = [turn for turn, part in zip(line.turns, parts, strict=True) if forgotten.isdisjoint(part)]
        # Tool output and small talk leave no hash, so they go with the turns around them.
        telling = [turn for turn in kept if turn.role != TOOL and not is_small_talk(turn.text)]
        return telling if len(kept) < len(line.turns) or (session in forgotten and not telling) else kept

    def _add(self, line: ExchangeLine, turns: Sequence[TurnLine]) -> int:
        store, session = self._view(line.scope).store, storable(line.session)
        exchange, new = 0, list[TurnLine]()
        for turn in turns:
            copies = store.moving.copies(session, turn.role, storable(turn.text), turn.at)
            if copy := next((each for each in copies if each[0] not in self._taken), None):
                self.turns[turn.id], exchange = copy
                self._taken.add(copy[0])
            else:
                new.append(turn)
        if not new:
            return 0
        exchange = exchange or store.transcript.open(
            session, storable(line.kind), line.status, line.project and storable(line.project), _via(line)
        )
        for turn in new:
            self.turns[turn.id] = store.transcript.append(exchange, turn.role, turn.text, turn.source, turn.at)
            self._taken.add(self.turns[turn.id])
        store.transcript.close(exchange, line.status, "", line.tokens, to_remember=line.to_remember > 0)
        if line.rules_in:
            store.standing.limit_rules(session, storable(line.rules_in))
        return len(new)


def _via(line: ExchangeLine) -> Via:
    """In an export of an earlier release, a coding agent's exchange is known as in the store's upgrade."""
    client = next((each for each in HOOKED_CLIENTS if line.session.startswith(agent_session(each, ""))), None)
    if line.door or not client or line.kind not in (client, "import") or not line.rules_in or line.tokens:
        return line.via
    return Via("import" if line.status == "imported" else "hook", client, "agents")
