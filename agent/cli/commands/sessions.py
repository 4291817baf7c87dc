"""camer sessions ..."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ....memory import CamerError, Exchange, InputError, Turn
from ....memory.base.text import shorten
from .. import output, views
from ..options import STORE_FLAGS, Options, command

if TYPE_CHECKING:
    from ....memory import TitledSession

app = typer.Typer(help="List past sessions, search them, or read one.")

Limit = Annotated[int, Option("--limit", "-n", min=1, help="Most sessions to list.")]


@app.callback(invoke_without_command=True)
@app.command("list")
@command(*STORE_FLAGS)
def list_sessions(options: Options, limit: Limit = 100) -> None:
    """List sessions, the most recently used first."""
    with options.open_store() as memory:
        sessions = memory.transcript.latest_sessions(limit)
    options.emit([_session_json(each) for each in sessions], lambda: views.show_sessions(sessions, "No sessions yet."))


@app.command()
@command(*STORE_FLAGS)
def search(
    options: Options, text: Annotated[list[str], Argument(help="Words that were said in it.")], limit: Limit = 20
) -> None:
    """Find the sessions that hold all of these words."""
    if not (words := " ".join(text).strip()):
        raise InputError("Say what to search for: camer sessions search TEXT")
    with options.open_store() as memory:
        sessions = memory.transcript.search(words, limit)
    options.emit(
        [_session_json(each) | {"match": each.match} for each in sessions],
        lambda: views.show_sessions(sessions, "Nothing found. To search by meaning: camer memory search TEXT"),
    )


def _session_json(session: "TitledSession") -> dict[str, object]:
    return {**asdict(session.summary), "title": session.title}


@app.command()
@command(*STORE_FLAGS)
def show(options: Options, name: Annotated[str | None, Argument(help="The latest, if left out.")] = None) -> None:
    """Print a session's transcript."""
    with options.open_store() as memory:
        name = name or next((session.name for session in memory.transcript.sessions(1)), "")
        exchanges = memory.transcript.of_session(name)
    if not exchanges:
        raise CamerError(f"There is no session '{name}' for this user and scope. See: camer sessions")
    turns = [_turn_json(turn) | {"status": exchange.status} for exchange in exchanges for turn in exchange.turns]
    options.emit({"session": name, "turns": turns}, lambda: _show_transcript(exchanges))


def _turn_json(turn: Turn) -> dict[str, object]:
    return {"id": turn.id, "role": turn.speaker, "text": turn.text, "source": turn.source, "at": turn.at}


def _show_transcript(exchanges: list[Exchange]) -> None:
    for exchange in exchanges:
        for turn in exchange.turns:
            source = f" {shorten(turn.source, 120)}" if turn.source else ""
            output.say(f"{turn.at and views.when(turn.at)} {turn.speaker}{source}\n{turn.text}\n")
        if exchange.status not in ("answered", "imported"):
            output.say(f"(no whole answer: {exchange.status})\n")
