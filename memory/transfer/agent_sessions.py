"""Imports a coding agent's transcript into its session's project and scope."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PureWindowsPath

from ..base.git import checkout_of
from ..base.text import storable
from ..records import Via
from ..understand.clients import client_text
from ..understand.clients.exchanges import talks_of
from ..understand.clients.transcript import AgentLog, CodingAgent, Fields, Transcript
from ..write.agent_sessions import Session
from .reading import Reading


def is_session(agent: CodingAgent, reading: Reading) -> bool:
    return agent.opens_with(reading.head)


def read_session(agent: CodingAgent, reading: Reading) -> None:
    file, known = Path(reading.source.name).absolute(), reading.folders.named if reading.folders else ()
    if log := agent.read(Transcript(file, _lines(reading), reading.faults_at, client_text.said, reading.head, known)):
        _store(reading, agent.name, log)
    else:
        reading.report.skipped["subagent's or empty session"] += 1


def _lines(reading: Reading) -> Iterator[tuple[str, Fields]]:
    """Yield each sound line with its place. A broken last one is no fault: the agent may still be writing it."""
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


def _store(reading: Reading, client: str, log: AgentLog) -> None:
    target, settings, named = reading.target, reading.folders, list(map(storable, log.folders))
    # A path from another kind of system must not be taken for one below the working folder.
    folders = [Path(each) for each in named if Path(each).is_absolute()]
    if settings and any(map(settings.is_paused, folders)):
        reading.report.skipped["session in a paused folder"] += 1
        return
    if settings and settings.has_pauses and not named:
        reading.report.skipped["session that names no folder, so it may be from a paused one"] += 1
        return
    if settings:
        target = target.in_scope(settings.scope_of(folders[0] if folders else Path(Path.cwd().anchor)))
    project = root = _on_windows(named[0]) if named else None
    if named and Path(named[0]).is_absolute():
        project, root = target.projects.name_of(checkout := checkout_of(folders[0])), str(checkout.root)
    name = client_text.session_name(client, storable(log.session or Path(reading.source.name).stem))
    undated = reading.source.modified or datetime.now().astimezone()
    session = Session(
        name,
        project,
        Via("import", client, "agents"),
        talks_of(log.events, root or ""),
        undated,
        log.forked_from,
        log.started,
        even_forgotten=reading.even_forgotten,
    )
    target.agents.take_in(session, reading.report)


def _on_windows(folder: str) -> str:
    """Spell a Windows folder in one way, whatever its slashes and the case of its drive."""
    path = PureWindowsPath(folder.removeprefix("\\\\?\\"))
    return path.drive.upper() + str(path)[len(path.drive) :] if path.drive.endswith(":") else folder
