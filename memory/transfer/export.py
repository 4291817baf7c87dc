"""A user's memories as JSON Lines, or as Markdown to read."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from pydantic import BaseModel

from ..records import USER
from ..store import Store
from .own_format import FULL, ExchangeLine, ForgottenLine, Header, KeywordLine, MemoryLine

_PAGE = 500
_MARKUP = re.compile(r"[\\`*_\[\]<>&#!|~]")


def json_lines(store: Store, *, full: bool = False) -> Iterator[str]:
    """Call it inside one read of the store."""
    views, clock = _views(store), store.memories.clock()
    count = sum(len(ids) for _, ids in views)
    if full:
        yield _written(Header(camer_export=FULL, clock=clock, memories=count, exchanges=store.moving.count_exchanges()))
        for exchange in store.moving.exchanges():
            yield _written(ExchangeLine.model_validate(exchange | {"scope": exchange["scope"] or None}))
    else:
        yield _written(Header(clock=clock, memories=count))
    yield from map(_written, _memories(views, full=full))
    for view, _ in views:
        for word, entry in sorted(view.keywords.of_scope(view.owner.scope).items()):
            scope, idle = view.owner.scope or None, clock - entry.turn
            yield _written(KeywordLine(keyword=word, scope=scope, weight=entry.weight, uses=entry.uses, idle=idle))
    if full:
        digests, salts = (tuple(map(bytes.hex, each)) for each in (store.forgotten.digests(), store.forgotten.salts()))
        yield _written(ForgottenLine(forgotten=digests, salts=salts))


def markdown_lines(store: Store) -> Iterator[str]:
    yield "# Memories"
    section = None
    for line in _memories(_views(store)):
        if section != (section := f"{line.at:%Y-%m-%d}" + (f", scope {_plain(line.scope)}" if line.scope else "")):
            yield from ("", f"## {section}")
        marks = {
            "pinned": line.pinned,
            "archived": line.archived,
            "long-term": line.tier == "long",
            f"superseded by {line.superseded_by}": line.superseded_by,
        }
        facts = [f"memory {line.id}", f"weight {line.weight:.2f}", *(mark for mark, holds in marks.items() if holds)]
        source = f", from {_plain(line.source)}" if line.source else ""
        yield from ("", f"**{_plain(line.speaker)}** ({', '.join(facts)}){source}", "")
        yield from (f"> {_plain(each)}".rstrip() for each in line.text.splitlines())


def _views(store: Store) -> list[tuple[Store, list[int]]]:
    """Each scope with its own ids. From inside a scope, only what it sees."""
    scopes = [scope for scope in store.scopes() if not store.owner.scope or scope in ("", store.owner.scope)]
    return [(view, view.revisions.added_since(0, 2**62)) for view in map(store.view, scopes)]


def _memories(views: list[tuple[Store, list[int]]], *, full: bool = False) -> Iterator[MemoryLine]:
    for view, ids in views:
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            found, said = view.memories.rows(page), view.moving.mentions(page)
            marks, unread = defaultdict[int, list[object]](list), view.standing.unread_through()
            for memory, mark, at in view.standing.of_memories(page):
                marks[memory].append(mark._asdict() | {"project": mark.project or None, "at": at})
            strengths = zip(found.strengths.gamma.tolist(), found.strengths.born.tolist(), strict=True)
            for record, row, (gamma, born) in zip(view.memories.records(page), found.rows, strengths, strict=True):
                mentions = said[record.id] if full else [each | {"turn": None} for each in said[record.id]]
                more = {
                    "gamma": gamma,
                    "age": found.clock - born,
                    "said": mentions if full or len(mentions) > 1 else (),
                }
                was_read = record.id in marks or (record.speaker == USER and record.id > unread)
                standing = {"standing": marks[record.id] if was_read else None}
                yield MemoryLine.model_validate(row._asdict() | vars(record) | more | standing)


def _written(line: BaseModel) -> str:
    return json.dumps(line.model_dump(mode="json", exclude_none=True))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
