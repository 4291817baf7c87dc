"""The logs.db of the `llm` command."""

from datetime import UTC, datetime
from pathlib import Path

from ...base.text import shorten
from ...records import ASSISTANT, USER, Turn
from ...store.sqlite.llm_logs import logged
from ..chats import session_name
from ..reading import Reading


def recognises(reading: Reading) -> bool:
    return reading.source.kind == "database"


def read(reading: Reading) -> None:
    name = reading.source.name
    with reading.faults_at(name):
        for call, conversation, title, prompt, response, written in logged(Path(name)):
            with reading.faults_at(place := f"{name}, call {call}"):
                # An id starts with the time, so it is the end that tells two apart.
                session = session_name(shorten(str(title or "llm"), 80), str(conversation or call)[-8:])
                at = _moment(str(written)) if written else None
                said = [(text, speaker) for text, speaker in ((prompt, USER), (response, ASSISTANT)) if text]
                reading.take(place, [Turn(str(text), speaker, at, session) for text, speaker in said])
                reading.report.skipped.update(["call with no text"] * (not said))


def _moment(written: str) -> datetime:
    try:
        moment = datetime.fromisoformat(written)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone()
    except (ValueError, OverflowError):
        raise ValueError(f"{written[:40]!r} is not a date") from None
