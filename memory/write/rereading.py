"""Reads again what an earlier release stored or an export brought, so that it is understood like what is said today."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..base.errors import EmbeddingError, StoreError
from ..base.words import terms
from ..method import Vectors
from ..profile.noticing import Noticer
from ..records import HIGH, Turn, Via
from ..store.indexes import VectorSearch
from ..store.memories import Said
from ..store.standing import REVOCATION, RULE_KIND, SHARED, Mark
from ..store.writer import Reread, Unread
from ..understand.dates import mentions
from ..understand.encoders import again_if_moved
from ..understand.reader import Reader
from .intake import Intake
from .understanding import Understanding

_PAGE = 200
_A_MOMENT = 1  # second
_RELAYED_SESSIONS = ("proxy", "langchain", "llamaindex")


class _Change(NamedTuple):
    memory: Unread
    reread: Reread
    completed: list[Mark]
    added: list[Mark]


def read_again(intake: Intake, index: VectorSearch, *, briefly: bool = False) -> None:
    """Read the user's unread memories, oldest first. A hook or a server does it `briefly`, a part with each request.

    Where the store cannot be written or the model is not ready, it is left for later.
    """
    started, has_told = time.monotonic(), False
    with suppress(StoreError, EmbeddingError):
        while intake.writer.has_unread(intake.newest_reader) and _read_a_page(intake, index):
            if time.monotonic() - started > _A_MOMENT and not has_told:
                if briefly:
                    return
                print("Reading the stored memories for this version of camer, once...", file=sys.stderr, flush=True)
                has_told = True


@again_if_moved
def _read_a_page(intake: Intake, index: VectorSearch) -> bool:
    """Return whether there was anything for this reader to read."""
    embedder, _, reader = intake.encoder()
    version = reader.version
    with intake.memories.reading():
        index.require_embedder(embedder.name)
        if not (page := intake.writer.unread(version, _PAGE)):
            return False
        stored = index.stored(np.array([each.id for each in page], dtype=np.int64))
    vectors = dict(zip((each.text for each in page), stored, strict=True))
    for scope, run in groupby(page, key=lambda each: each.scope):
        scoped = intake.in_scope(scope)
        changes = list(_changes(scoped, reader, list(run), vectors))
        with scoped.memories.writing():
            index.require_embedder(embedder.name)
            for memory, reread, completed, added in changes:
                if scoped.writer.set_reading(memory, reread):
                    scoped.standing.complete(memory.id, completed)
                    scoped.standing.add(memory.id, added)
    return True


def _changes(
    intake: Intake, reader: Reader, page: Sequence[Unread], vectors: Mapping[str, Vectors]
) -> Iterator[_Change]:
    texts = [list(parts) for _, parts in groupby(page, key=lambda each: each.origin)]
    said = [(_turn(parts), [each.text for each in parts]) for parts in texts]
    understanding = Understanding(reader, intake.standing, said, vectors)
    known = intake.standing.of_memories(each.id for each in page)
    read: dict[int | None, Said] = {}
    for parts, (turn, passages) in zip(texts, said, strict=True):
        before = read.get(parts[0].previous) or intake.memories.said(parts[0].previous)
        old = {each.id: [mark for memory, mark, _ in known if memory == each.id] for each in parts}
        # First, or a withdrawal that is noticed again would have ended its rule already.
        completed = {each.id: _completed(understanding.noticer, old[each.id], each.text, turn) for each in parts}
        for memory, (traits, _, marks) in zip(parts, understanding.of(turn, passages, before), strict=True):
            traits = traits._replace(private=_is_private(old[memory.id], traits.private))
            read[memory.id] = Said(memory.speaker, memory.text, traits.private)
            dates = mentions(memory.text, datetime.fromisoformat(memory.at).date())
            reread = Reread(vectors[memory.text], terms(memory.text), dates, traits)
            yield _Change(memory, reread, completed[memory.id], _to_add(marks, old[memory.id], parts[0]))


def _turn(parts: Sequence[Unread]) -> Turn:
    first, text = parts[0], "\n".join(each.text for each in parts)
    said = first.speaker, datetime.fromisoformat(first.at), first.session, first.ref, first.source
    return Turn(text, *said, project=first.project, relayed=first.door == "mcp", via=Via(first.door, reach=first.reach))


def _completed(noticer: Noticer, marks: Sequence[Mark], text: str, turn: Turn) -> list[Mark]:
    return [noticer.complete(mark, text[mark.start : mark.stop], turn) for mark in marks if mark.privacy == "unread"]


def _is_private(marks: Sequence[Mark], as_read: bool) -> bool:
    """What the user said of an entry's privacy outlives the reader's guess."""
    if any(each.privacy in ("hidden", "shared") for each in marks):
        return any(each.privacy not in SHARED for each in marks)
    return as_read


def _to_add(marks: Sequence[Mark], old: Sequence[Mark], first: Unread) -> list[Mark]:
    """Return the marks of sentences that have none. What was noticed before stays, with what the user decided on it."""
    if first.id != first.origin:
        return []  # without its start, there is no telling whose words these are
    new = [mark for mark in marks if not any(each.start < mark.stop and mark.start < each.stop for each in old)]
    if old and all(each.state == "dropped" for each in old):
        return [each._replace(state="dropped") for each in new]
    if first.pinned:
        return [
            each._replace(state="pinned") if (each.kind, each.state) == (RULE_KIND, "kept") else each for each in new
        ]
    orders = (RULE_KIND, REVOCATION) if _is_doubtful(first) else ()
    return [each._replace(state="unconfirmed") if each.kind in orders else each for each in new]


def _is_doubtful(memory: Unread) -> bool:
    """Earlier releases stored MCP's words just as `memory add`'s, and a coding agent's as any other client's."""
    added_by_command_or_mcp = not (memory.session or memory.ref) and memory.importance >= HIGH
    is_relayed = memory.session_kind in _RELAYED_SESSIONS or (memory.session or "").startswith(_RELAYED_SESSIONS)
    return not memory.door and (added_by_command_or_mcp or is_relayed)
