"""camer sessions ..."""

from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from ...memory import CamerError, Exchange, Turn, shorten
from . import output, views
from .options import STORE_FLAGS, Options, command

app = typer.Typer(help="List past sessions, or read one.")


@app.callback(invoke_without_command=True)
@app.command("list")
@command(*STORE_FLAGS)
def list_sessions(
    options: Options, limit: Annotated[int, Option("--limit", "-n", min=1, help="Most sessions to list.")] = 100
) -> None:
    """List sessions, the most recently used first."""
    with options.open_store() as memory:
        sessions = memory.transcript.sessions(min(limit, 2**62))
    rows = [
        (each.name, views.when(each.last_used), each.exchanges, shorten(each.first_message, 70)) for each in sessions
    ]
    headers = ("session", "last used", "exchanges", "first message")
    options.emit(
        [asdict(session) for session in sessions],
        lambda: output.table(headers, rows, right=("exchanges",), empty="No sessions yet."),
    )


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
