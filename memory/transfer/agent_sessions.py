"""Stores a coding agent's session in its project and scope, less what a hook or an import has stored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..base.git import checkout_of
from ..base.secrets import mask, secrets_in, without_echoes
from ..base.text import storable
from ..core import Core
from ..records import USER, Turn, Via
from ..store.transfer import StoredTurn
from ..understand.coding_agents import agent_session
from ..write.history import HistoryWriter
from .agent_copies import stored_copies
from .agent_logs import AgentLog, Said
from .reading import Reading
from .report import ALREADY_THERE, FORGOTTEN


def store_session(reading: Reading, log: AgentLog) -> None:
    core, settings = reading.core, reading.folders
    # A path from another kind of system must not be taken for one below the working folder.
    folders = [Path(each) for each in map(storable, log.folders) if Path(each).is_absolute()]
    if settings and any(map(settings.is_paused, folders)):
        reading.report.skipped["session in a paused folder"] += 1
        return
    if settings and settings.has_pauses and not log.folders:
        reading.report.skipped["session that names no folder, so it may be from a paused one"] += 1
        return
    if settings:
        core = core.view(settings.scope_of(folders[0] if folders else Path(Path.cwd().anchor)))
    project = (
        core.store.projects.name_of(checkout_of(folders[0])) if folders else next(map(storable, log.folders), None)
    )
    session = agent_session(log.client, storable(log.session or Path(reading.source.name).stem))

    writer = HistoryWriter(core, reading.report, undated=reading.source.modified, even_forgotten=reading.even_forgotten)
    as_stored = [each for exchange in _exchanges(log.said) for each in _masked([log.said[at] for at in exchange])]
    copies = stored_copies(core.store, replace(log, said=as_stored), session, project)
    for exchange in _exchanges(log.said):
        forms = () if reading.even_forgotten else (log.said, as_stored)
        left_out = {index: FORGOTTEN for form in forms for index in _forgotten(core, form, exchange)}
        writer.note_asked(log.said[exchange[0]].text)
        left_out |= dict.fromkeys(_stored(log.said, exchange, copies), ALREADY_THERE)
        for index in exchange:
            if not (said := log.said[index]).text:
                reading.report.skipped["command or notice"] += 1
            elif index in left_out:
                reading.report.skipped[left_out[index]] += 1
            else:
                turn = Turn(said.text, said.speaker, said.at, session, project=project, rules_in=project or session)
                writer.add(replace(turn, via=Via("import", log.client, "agents")))
    writer.flush()
    core.store.standing.limit_rules(session, project or session)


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
    """A hook keeps one reply to a prompt. That stands for all that the agent said on the way to it."""
    hooked = [index for index in exchange if index in copies and not copies[index].is_imported]
    is_answered = any(copies[index].is_answered for index in hooked)
    return [index for index in exchange if index in copies or (is_answered and said[index].speaker != USER)]


def _forgotten(core: Core, said: Sequence[Said], exchange: range) -> list[int]:
    """What a hook never stored left no hash, and would bring a forgotten exchange back in other words."""
    replies = [index for index in exchange if said[index].speaker != USER]
    if len(replies) < 2:
        return []
    ends = [(said[index].speaker, said[index].text) for index in (exchange[0], exchange[-1])]
    whole = (said[replies[0]].speaker, "\n".join(said[index].text for index in replies))
    return replies if core.store.forgotten.among([*ends, whole]) else []
