"""Turns lines of camer's own format into rows. An import, a sync and a teammate's export share these steps."""

from collections.abc import Sequence
from dataclasses import replace

from ..base.text import storable
from ..records import Turn, Via
from ..store.database import new_uid
from ..store.keywords import Dynamic
from ..store.writer import Draft
from ..write import intake
from .own_format import ExchangeLine, KeywordLine, MemoryLine, TurnLine
from .reading import Target


def draft_of(line: MemoryLine) -> Draft:
    text, speaker = storable(line.text), storable(line.speaker).strip()
    session, ref, source, question, place = (
        each and storable(each) for each in (line.session, line.ref, line.source, line.question, line.place)
    )
    turn = Turn(
        text,
        speaker,
        line.at,
        session,
        ref,
        source,
        importance=line.importance,
        place=place and of_another_store(place),
        project=line.project and storable(line.project),
        via=Via(""),
    )
    return replace(intake.draft_of(turn, text, question, continues=False), uid=line.uid or new_uid())


def of_another_store(task: str) -> str:
    """Mark a task's number, to keep it apart from this store's."""
    return f"x{task.lstrip('x')}"


def open_exchange(target: Target, line: ExchangeLine, project: str | None, via: Via) -> int:
    exchange = target.transcript.open(storable(line.session), storable(line.kind), line.status, project, via)
    if line.uid:
        target.moving.name_exchange(exchange, line.uid)
    return exchange


def append_turn(target: Target, exchange: int, line: TurnLine) -> int:
    turn = target.transcript.append(exchange, line.role, line.text, line.source, line.at, line.uid or "")
    target.media.add(turn, (each.media for each in line.media or ()))
    return turn


def add_keywords(into: Target, lines: Sequence[KeywordLine]) -> None:
    """Restore the keywords' weights, only for words that a memory still has, so no forgotten one comes back."""
    for scope in {line.scope for line in lines}:
        target = into.in_scope(scope or into.memories.owner.scope)
        with target.memories.writing():
            clock, known = target.memories.clock(), target.keywords.of_scope(target.memories.owner.scope)
            used = target.keywords.used_since(0, 2**62)
            words = {word for *_, keywords in used for word in keywords.split()} - known.keys()
            entries = {
                line.keyword: Dynamic(line.weight, line.uses, clock - line.idle)
                for line in lines
                if line.scope == scope and line.keyword in words
            }
            target.keywords.save(entries, (), used[-1][0] if used else 0, clock)
