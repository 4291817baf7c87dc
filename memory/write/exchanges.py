"""Writes the memories of the transcript's exchanges, once they are closed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from ..base.errors import EmbeddingError, StoreError, first_line
from ..base.text import shorten, storable
from ..base.words import terms
from ..records import ANSWER, ASSISTANT, BLANK, DOCUMENT, MEMORY_TOOLS, NARRATION, TOOL, USER, Exchange, Turn
from ..store.transcript import TranscriptTable
from ..understand.boilerplate import without_boilerplate
from ..understand.encoders import again_if_moved
from .intake import Intake

# A reply repeats a text that has this share of the terms that the reply adds to the question.
_REPEATED_SHARE, _FEWEST_REPEATED = 0.5, 2
_LONGEST_SOURCE = 200
_AT_ONCE = 64  # exchanges


def remember_pending(intake: Intake, table: TranscriptTable, but: int, open_for: timedelta) -> list[str]:
    """Write the memories that exchanges still owe. Returns a line for each that had to be set aside.

    One that has been open for `open_for` may be a dead process's, so its message is not waited for.
    """
    now = datetime.now(UTC)
    due = [
        each
        for each in table.to_remember()
        if each.status != "open" or (each.id != but and now - (each.turns[-1].at or now) >= open_for)
    ]
    batches = (due[start : start + _AT_ONCE] for start in range(0, len(due), _AT_ONCE))
    return [notice for batch in batches for notice in _remember_or_set_aside(intake, table, batch)]


def _remember_or_set_aside(intake: Intake, table: TranscriptTable, exchanges: Sequence[Exchange]) -> list[str]:
    try:
        _remember(intake, table, exchanges)
    except (StoreError, EmbeddingError):
        raise  # no fault of an exchange's, and it can work later
    except Exception as error:
        if len(exchanges) > 1:
            return [notice for each in exchanges for notice in _remember_or_set_aside(intake, table, [each])]
        if table.mark_remembered(exchanges[0], fault := f"{type(error).__name__}: {storable(first_line(error, 150))}"):
            what = f"An exchange of session {exchanges[0].session} could not be remembered ({fault})."
            return [f"{what} The transcript keeps it."]
    return []


@again_if_moved
def _remember(intake: Intake, table: TranscriptTable, exchanges: Sequence[Exchange]) -> None:
    done = table.remembered_turns(each.id for each in exchanges)
    turns = (turn for each in exchanges for turn in _worth_remembering(each, intake.settings.filters))
    batch = intake.prepare(turn for turn in turns if turn.id not in done and turn.text != BLANK)
    with table.writing():
        ours = {turn.id for each in exchanges if table.mark_remembered(each) for turn in each.turns}
        intake.store(batch.of_turns(ours))


def _worth_remembering(exchange: Exchange, filters: bool) -> list[Turn]:
    """Files come first, so that the message and its answer are neighbours."""
    via, is_over = exchange.turns[0].via, exchange.status in ("answered", "imported")
    if via and via.reach == "agents" and (via.door in ("hook", "import") or (via.door == "proxy" and is_over)):
        return [_of_an_agent(turn) for turn in exchange.turns if turn.source != NARRATION]
    files = [turn for turn in exchange.turns if turn.speaker == DOCUMENT]
    said = [turn for turn in exchange.turns if turn.speaker == USER]
    answer = [turn for turn in exchange.turns[-1:] if exchange.status == "answered" and turn.speaker == ASSISTANT]
    return [
        *files,
        *(replace(turn, text=without_boilerplate(turn.text)) if filters else turn for turn in said),
        *(replace(turn, source=_repeated_source(turn, exchange)) for turn in answer),
    ]


def _of_an_agent(turn: Turn) -> Turn:
    source = turn.source if turn.is_quoted else None
    text = without_boilerplate(turn.text) if turn.speaker == USER else turn.text
    return replace(
        turn, text=text, source=source, is_answer=turn.source == ANSWER, rules_in=turn.project or turn.session
    )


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
