"""Pairs the turns of a coding agent's transcript with their copies in the store."""

from collections import defaultdict
from datetime import timedelta

from ..store import Store
from ..store.transfer import StoredTurn
from ..understand.coding_agents import agent_session
from .agent_logs import AgentLog, Said

_LATEST_HOOK = timedelta(minutes=15)
_TELLING_WORDS = 4


def stored_copies(store: Store, log: AgentLog, session: str, project: str | None) -> dict[int, StoredTurn]:
    """By place in the log. A copy stands for one turn, the nearest in time: people do say "continue" twice."""
    places: defaultdict[bytes, list[int]] = defaultdict(list)
    for index, said in enumerate(log.said):
        places[store.owner.digest(said.speaker, said.text)].append(index)
    stored = store.agent_turns.with_digests(places, agent_session(log.client, ""))
    pairs = [(index, log.said[index], copy) for copy in stored for index in places[copy.digest]]
    # A resumed session may have had another id. A "yes" in common does not show that.
    aliases = {
        copy.session
        for _, said, copy in pairs
        if copy.project == project and _gap(said, copy) <= _LATEST_HOOK and len(said.text.split()) >= _TELLING_WORDS
    }
    parent = agent_session(log.client, log.forked_from)

    def could_be(said: Said, copy: StoredTurn) -> bool:
        if copy.session == parent and log.started and copy.at <= log.started:
            return True  # a fork dates what it copies anew
        if copy.is_imported:
            return copy.at == said.at if said.at else copy.session == session
        return copy.session == session or (copy.session in aliases and _gap(said, copy) <= _LATEST_HOOK)

    def doubt(pair: tuple[int, Said, StoredTurn]) -> tuple[bool, timedelta, int]:
        index, said, copy = pair
        if copy.session == parent:
            return True, timedelta(0), index  # what was copied comes first
        return copy.session != session, _gap(said, copy), index

    copies: dict[int, StoredTurn] = {}
    taken: set[int] = set()
    for index, _, copy in sorted((pair for pair in pairs if could_be(*pair[1:])), key=doubt):
        if index not in copies and copy.id not in taken:
            copies[index] = copy
            taken.add(copy.id)
    return copies


def _gap(said: Said, copy: StoredTurn) -> timedelta:
    return abs(said.at - copy.at) if said.at else timedelta.max
