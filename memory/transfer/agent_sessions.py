"""Imports a coding agent's transcripts and notes into their project and scope."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..base.git import checkout_of
from ..base.text import storable
from ..records import Via
from ..understand.clients import CODING_AGENTS, client_text
from ..understand.clients.claude_code import folder_name, started_in
from ..understand.clients.exchanges import talks_of
from ..understand.clients.transcript import AgentLog, CodingAgent, Fields, Transcript, json_in
from ..write.agent_sessions import Session
from ..write.history import HistoryWriter
from .reading import Reading, Target

_EXPECTED = ", ".join(f"{each.home}/{each.layouts[0]}" for each in CODING_AGENTS)
NO_TRANSCRIPTS = (
    f"no transcript of a coding agent was recognised here. They are expected as JSON Lines in {_EXPECTED}. "
    "The client may have deleted them, or a newer one may keep them in another way"
)

_OPENING_LINES = 20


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
    if not (place := _place_of(reading, log.folders, "session")):
        return
    name = client_text.session_name(client, storable(log.session or Path(reading.source.name).stem))
    undated = reading.source.modified or datetime.now().astimezone()
    session = Session(
        name,
        place.project,
        Via("import", client, "agents"),
        talks_of(log.events, place.root or ""),
        undated,
        log.forked_from,
        log.started,
        even_forgotten=reading.even_forgotten,
        worktree=place.root,
        branch=log.branch,
    )
    place.target.agents.take_in(session, reading.report)


def report_no_transcripts(reading: Reading) -> None:
    reading.report.fault(reading.source.name, NO_TRANSCRIPTS)


def as_the_projects(reading: Reading) -> Reading | None:
    """Return the reading of an agent's notes, aimed at their project and its scope. None if that is paused."""
    path = Path(reading.source.name)
    kept_in = path.parent if reading.source.is_folder else path.parent.parent
    folder = _folder_in_transcripts(kept_in) or _folder_on_disk(Path(kept_in.anchor), kept_in.name.lower())
    if not (place := _place_of(reading, [folder] if folder else [], "" if reading.source.is_folder else "note")):
        return None
    writer = HistoryWriter(
        place.target, reading.report, undated=reading.source.modified, even_forgotten=reading.even_forgotten
    )
    via = Via("import", reading.source.agent, "agents")
    return replace(reading, target=place.target, writer=writer, project=place.project or kept_in.name, via=via)


def _folder_in_transcripts(kept_in: Path) -> str:
    for file in kept_in.glob("*.jsonl"):
        with suppress(OSError), file.open(encoding="utf-8", errors="replace") as lines:
            folders = [json_in(line).string("cwd") for line in islice(lines, _OPENING_LINES)]
            if found := started_in(kept_in.name, list(filter(None, folders))) or list(filter(None, folders)):
                return found[0]
    return ""


def _folder_on_disk(above: Path, name: str) -> str:
    """Find a project by the name of its notes' folder, since notes outlive the transcripts that say where it is."""
    with suppress(OSError):
        for each in sorted(above.iterdir()):
            if (own := folder_name(str(each))) == name:
                return str(each)
            if name.startswith(f"{own}-") and (found := _folder_on_disk(each, name)):
                return found
    return ""


class _Place(NamedTuple):
    target: Target
    project: str | None
    root: str | None


def _place_of(reading: Reading, worked_in: Sequence[str], what: str) -> _Place | None:
    """Return where something belongs, by the first folder. None if one is paused, and `what` is counted as skipped."""
    target, settings, named = reading.target, reading.folders, list(map(storable, worked_in))
    # A path from another kind of system must not be taken for one below the working folder.
    folders = [Path(each) for each in named if Path(each).is_absolute()]
    synced = any(
        target.projects.is_paused([alias]) for each in folders[:1] if (alias := checkout_of(each).shared_alias)
    )
    if settings and (synced or any(map(settings.is_paused, folders)) or (settings.has_pauses and not named)):
        why = "in a paused folder" if named else "that names no folder, so it may be from a paused one"
        reading.report.skipped.update([f"{what} {why}"] if what else [])
        return None
    if settings:
        target = target.in_scope(settings.scope_of(folders[0] if folders else Path(Path.cwd().anchor)))
    if named and Path(named[0]).is_absolute():
        return _Place(target, target.projects.name_of(checkout := checkout_of(folders[0])), str(checkout.root))
    return _Place(target, project := _on_windows(named[0]) if named else None, project)


def _on_windows(folder: str) -> str:
    """Spell a Windows folder in one way, whatever its slashes and the case of its drive."""
    path = PureWindowsPath(folder.removeprefix("\\\\?\\"))
    return path.drive.upper() + str(path)[len(path.drive) :] if path.drive.endswith(":") else folder
