"""Stores a coding agent's session in its project and scope, without the turns that a hook or import has stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import cast

from ..base.git import checkout_of
from ..base.secrets import mask, secrets_in, without_echoes
from ..base.text import storable
from ..records import USER, Turn, Via
from ..store.transfer import StoredTurn
from ..understand.clients import client_text
from ..understand.clients.transcript import AgentLog, CodingAgent, Fields, Said
from ..write.history import ALREADY_THERE, FORGOTTEN, HistoryWriter
from .reading import Reading, Target

_LATEST_HOOK = timedelta(minutes=15)
_TELLING_WORDS = 4


def is_session(agent: CodingAgent, reading: Reading) -> bool:
    return agent.opens_with(reading.head)


def read_session(agent: CodingAgent, reading: Reading) -> None:
    if log := agent.read(_Transcript(reading)):
        _store(reading, agent.name, log)
    else:
        reading.report.skipped["subagent's or empty session"] += 1


class _Transcript:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.file, self.head, self.faults_at = Path(reading.source.name).absolute(), reading.head, reading.faults_at
        self.known_folders: Sequence[Path] = reading.folders.named if reading.folders else ()

    def lines(self) -> Iterator[tuple[str, Fields]]:
        """Yield each sound line with its place. A broken last one is no fault: the agent may still be writing it."""
        reading = self._reading
        broken: tuple[str, str] | None = None
        for item in reading.items():
            if broken:
                reading.report.fault(*broken)
            place = f"{reading.source.name}, line {item.line}"
            if fault := item.fault_as_record:
                broken = place, fault
            else:
                broken = None
                yield place, Fields(item.value)
        if broken:
            reading.report.skipped["half-written last line"] += 1

    def said(self, content: object, speaker: str, at: datetime | None) -> Said | None:
        """Return the words as a hook would have stored them, or None for no text, as in a tool's call or result."""
        blocks = cast(list[object], content) if isinstance(content, list) else [content]
        if not (texts := [text for block in blocks if (text := _text_of(block)).strip()]):
            return None
        if speaker == USER:
            return Said(USER, client_text.typed_words("\n".join(filter(client_text.typed_words, texts))), at)
        return Said(speaker, words, at) if (words := client_text.replied_words("\n".join(texts))) else None


def _text_of(block: object) -> str:
    if isinstance(block, str):
        return block
    part = Fields.if_any(block)
    is_text = part.label("type").lower() in ("", "text") and not part.get("thought")
    return text if is_text and isinstance(text := part.get("text"), str) else ""


def _store(reading: Reading, client: str, log: AgentLog) -> None:
    target, settings = reading.target, reading.folders
    # A path from another kind of system must not be taken for one below the working folder.
    folders = [Path(each) for each in map(storable, log.folders) if Path(each).is_absolute()]
    if settings and any(map(settings.is_paused, folders)):
        reading.report.skipped["session in a paused folder"] += 1
        return
    if settings and settings.has_pauses and not log.folders:
        reading.report.skipped["session that names no folder, so it may be from a paused one"] += 1
        return
    if settings:
        target = target.in_scope(settings.scope_of(folders[0] if folders else Path(Path.cwd().anchor)))
    project = target.projects.name_of(checkout_of(folders[0])) if folders else next(map(storable, log.folders), None)
    session = client_text.session_name(client, storable(log.session or Path(reading.source.name).stem))

    writer = HistoryWriter(
        target, reading.report, undated=reading.source.modified, even_forgotten=reading.even_forgotten
    )
    as_stored = [each for exchange in _exchanges(log.said) for each in _masked([log.said[at] for at in exchange])]
    copies = _stored_copies(target, client, replace(log, said=as_stored), session, project)
    for exchange in _exchanges(log.said):
        forms = () if reading.even_forgotten else (log.said, as_stored)
        left_out = {index: FORGOTTEN for form in forms for index in _forgotten(target, form, exchange)}
        writer.note_asked(log.said[exchange[0]].text)
        left_out |= dict.fromkeys(_stored(log.said, exchange, copies), ALREADY_THERE)
        for index in exchange:
            if not (said := log.said[index]).text:
                reading.report.skipped["command or notice"] += 1
            elif index in left_out:
                reading.report.skipped[left_out[index]] += 1
            else:
                turn = Turn(said.text, said.speaker, said.at, session, project=project, rules_in=project or session)
                writer.add(replace(turn, via=Via("import", client, "agents")))
    writer.flush()
    target.standing.limit_rules(session, project or session)


def _exchanges(said: Sequence[Said]) -> Iterator[range]:
    starts = [index for index, each in enumerate(said) if not index or each.speaker == USER]
    return map(range, starts, [*starts[1:], len(said)])


def _masked(exchange: Sequence[Said]) -> list[Said]:
    secrets = secrets_in(exchange[0].text)
    return [
        replace(each, text=mask(without_echoes(each.text, secrets if each.speaker != USER else ())))
        for each in exchange
    ]


def _stored(said: Sequence[Said], exchange: range, copies: dict[int, StoredTurn]) -> list[int]:
    """Return the exchange's turns that are stored. A hook's one reply stands for all that the agent said before it."""
    hooked = [index for index in exchange if index in copies and not copies[index].is_imported]
    is_answered = any(copies[index].is_answered for index in hooked)
    return [index for index in exchange if index in copies or (is_answered and said[index].speaker != USER)]


def _forgotten(target: Target, said: Sequence[Said], exchange: range) -> list[int]:
    """Return the replies of a forgotten exchange. Those that a hook never stored left no hash of their own."""
    replies = [index for index in exchange if said[index].speaker != USER]
    if len(replies) < 2:
        return []
    ends = [(said[index].speaker, said[index].text) for index in (exchange[0], exchange[-1])]
    whole = (said[replies[0]].speaker, "\n".join(said[index].text for index in replies))
    return replies if target.forgotten.among([*ends, whole]) else []


def _stored_copies(
    target: Target, client: str, log: AgentLog, session: str, project: str | None
) -> dict[int, StoredTurn]:
    """Map places in the log to their stored turns. Each stands for one, the nearest in time: "continue" recurs."""
    places: defaultdict[bytes, list[int]] = defaultdict(list)
    for index, said in enumerate(log.said):
        places[target.memories.owner.digest(said.speaker, said.text)].append(index)
    stored = target.agent_turns.with_digests(places, client_text.session_name(client, ""))
    pairs = [(index, log.said[index], copy) for copy in stored for index in places[copy.digest]]
    # A resumed session may have had another id. A "yes" in common does not show that.
    aliases = {
        copy.session
        for _, said, copy in pairs
        if copy.project == project and _gap(said, copy) <= _LATEST_HOOK and len(said.text.split()) >= _TELLING_WORDS
    }
    parent = client_text.session_name(client, log.forked_from)

    def could_be(said: Said, copy: StoredTurn) -> bool:
        if copy.session == parent and log.started and copy.at <= log.started:
            return True  # a fork dates what it copies anew
        if copy.is_imported:
            return copy.at == said.at if said.at else copy.session == session
        return copy.session == session or (copy.session in aliases and _gap(said, copy) <= _LATEST_HOOK)

    def best_first(pair: tuple[int, Said, StoredTurn]) -> tuple[bool, timedelta, int]:
        index, said, copy = pair
        if copy.session == parent:
            return True, timedelta(0), index  # what was copied comes first
        return copy.session != session, _gap(said, copy), index

    copies: dict[int, StoredTurn] = {}
    taken: set[int] = set()
    for index, _, copy in sorted((pair for pair in pairs if could_be(*pair[1:])), key=best_first):
        if index not in copies and copy.id not in taken:
            copies[index] = copy
            taken.add(copy.id)
    return copies


def _gap(said: Said, copy: StoredTurn) -> timedelta:
    return abs(said.at - copy.at) if said.at else timedelta.max
