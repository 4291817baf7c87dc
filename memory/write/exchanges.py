"""Writes the memories of the transcript's exchanges, once they are closed."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ..base.errors import EmbeddingError, StoreError, first_line
from ..base.text import shorten, storable
from ..base.words import terms
from ..records import ASSISTANT, BLANK, DOCUMENT, MEMORY_TOOLS, TOOL, USER, Exchange, Turn
from ..store.transcript import TranscriptTable
from ..understand.boilerplate import without_boilerplate
from ..understand.encoders import again_if_moved
from .intake import Intake

# A reply repeats a text that has this share of the terms that the reply adds to the question.
_REPEATED_SHARE, _FEWEST_REPEATED = 0.5, 2
_LONGEST_SOURCE = 200


def remember_pending(intake: Intake, table: TranscriptTable, but: int, open_for: timedelta) -> list[str]:
    """Write the memories that exchanges still owe. Returns a line for each that had to be set aside.

    One that has been open for `open_for` may be a dead process's, so its message is not waited for.
    """
    notices: list[str] = []
    for exchange in table.to_remember():
        age = datetime.now(UTC) - (exchange.turns[-1].at or datetime.now(UTC))
        if exchange.status == "open" and (exchange.id == but or age < open_for):
            continue
        try:
            _remember(intake, table, exchange)
        except (StoreError, EmbeddingError):
            raise  # no fault of this exchange's, and it can work later
        except Exception as error:
            if table.mark_remembered(exchange, fault := f"{type(error).__name__}: {storable(first_line(error, 150))}"):
                what = f"An exchange of session {exchange.session} could not be remembered ({fault})."
                notices.append(f"{what} The transcript keeps it.")
    return notices


@again_if_moved
def _remember(intake: Intake, table: TranscriptTable, exchange: Exchange) -> None:
    done = table.remembered_turns(exchange.id)
    turns = _worth_remembering(exchange, intake.settings.filters)
    batch = intake.prepare(turn for turn in turns if turn.id not in done and turn.text != BLANK)
    with table.writing():
        if table.mark_remembered(exchange):
            intake.store(batch)


def _worth_remembering(exchange: Exchange, filters: bool) -> list[Turn]:
    """Files come first, so that the message and its answer are neighbours."""
    files = [turn for turn in exchange.turns if turn.speaker == DOCUMENT]
    said = [turn for turn in exchange.turns if turn.speaker == USER]
    answer = [turn for turn in exchange.turns[-1:] if exchange.status == "answered" and turn.speaker == ASSISTANT]
    return [
        *files,
        *(replace(turn, text=without_boilerplate(turn.text)) if filters else turn for turn in said),
        *(replace(turn, source=_repeated_source(turn, exchange)) for turn in answer),
    ]


def _repeated_source(reply: Turn, exchange: Exchange) -> str | None:
    """Return the file or tool call whose claim the reply passes on, which must not become the assistant's own."""
    outside = [
        turn
        for turn in exchange.turns
        if turn.speaker == DOCUMENT or (turn.speaker == TOOL and not (turn.source or "").startswith(MEMORY_TOOLS))
    ]
    if not outside:
        return None
    added = set(terms(reply.text)).difference(terms(exchange.text_of(USER)))
    shared = {turn.source or turn.speaker: added.intersection(terms(turn.text)) for turn in outside}
    if len(set[str]().union(*shared.values())) < max(
        _REPEATED_SHARE * len(added), min(_FEWEST_REPEATED, len(added)), 1
    ):
        return None
    return shorten(max(shared, key=lambda source: len(shared[source])), _LONGEST_SOURCE)
