"""A user's memories as JSON Lines, or as Markdown to read."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel

from ..records import MEMORY_TOOLS, TOOL, USER
from ..store import Store
from .own_format import FULL, Alias, ExchangeLine, ForgottenLine, Header, KeywordLine, MemoryLine

MARKDOWN_TITLE = "# Memories"

_PAGE = 500
_LEFT_OUT = "[left out of the export]"
_MARKUP = re.compile(r"[\\`*_\[\]<>&#!|~]")


@dataclass(frozen=True)
class Export:
    """What an export holds, and in which form."""

    markdown: bool = False
    full: bool = False
    scopes: tuple[str, ...] | None = None
    """None stands for all of the user's scopes, and the empty name for the unscoped memories."""
    marked: bool = False
    """Whether it names the store and user that it is from, so that their next export may replace it."""

    def holds(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes


def json_lines(store: Store, asked: Export) -> Iterator[str]:
    """Call it inside one read of the store."""
    views, clock, full = _views(store, asked), store.memories.clock(), asked.full
    header = Header(
        clock=clock, memories=sum(len(ids) for _, ids in views), store=store.mark() if asked.marked else None
    )
    if full:
        header.camer_export, header.exchanges = FULL, store.moving.count_exchanges(asked.scopes)
    yield _written(header)
    for exchange in store.moving.exchanges(asked.scopes) if full else ():
        line = ExchangeLine.model_validate(exchange | {"scope": exchange["scope"] or None})
        yield _written(line if asked.holds("") else _without_lookups(line))
    yield from map(_written, _memories(views, full=full))
    for view, _ in views:
        for word, entry in sorted(view.keywords.of_scope(view.owner.scope).items()):
            scope, idle = view.owner.scope or None, clock - entry.turn
            yield _written(KeywordLine(keyword=word, scope=scope, weight=entry.weight, uses=entry.uses, idle=idle))
    if full and not asked.holds(""):
        # A hash names no scope, and with the salt its holder could test guesses at all that the user has forgotten.
        yield _written(ForgottenLine(forgotten=(), salts=()))
    elif full:
        digests, salts = (tuple(map(bytes.hex, each)) for each in (store.forgotten.digests(), store.forgotten.salts()))
        aliases = (Alias(alias=each, project=name, is_path=is_path) for each, name, is_path in store.projects.aliases())
        yield _written(ForgottenLine(forgotten=digests, salts=salts, aliases=tuple(aliases)))


def markdown_lines(store: Store, asked: Export) -> Iterator[str]:
    yield MARKDOWN_TITLE
    if asked.marked:
        yield f"<!-- camer export {store.mark()} -->"
    section = None
    for line in _memories(_views(store, asked)):
        if section != (section := f"{line.at:%Y-%m-%d}" + (f", scope {_plain(line.scope)}" if line.scope else "")):
            yield from ("", f"## {section}")
        marks = {
            "pinned": line.pinned,
            "archived": line.archived,
            "long-term": line.tier == "long",
            "superseded" + f" by {line.superseded_by}" * (line.superseded_by != line.id): line.superseded_by,
        }
        facts = [f"memory {line.id}", f"weight {line.weight:.2f}", *(mark for mark, holds in marks.items() if holds)]
        if len(line.said) > 1:
            facts.append(f"said on {', '.join(f'{at:%Y-%m-%d}' for at in sorted(each.at for each in line.said))}")
        source = f", from {_plain(line.source)}" if line.source else ""
        yield from ("", f"**{_plain(line.speaker)}** ({', '.join(facts)}){source}", "")
        yield from (f"> {_plain(each)}".rstrip() for each in line.text.splitlines())


def _without_lookups(exchange: ExchangeLine) -> ExchangeLine:
    """Blank what the memory's own tools returned, since they quote the unscoped memories too."""
    for turn in exchange.turns:
        if turn.role == TOOL and (turn.source or "").startswith(MEMORY_TOOLS):
            turn.text = _LEFT_OUT
    return exchange


def _views(store: Store, asked: Export) -> list[tuple[Store, list[int]]]:
    """Each scope that was asked for, with its own ids."""
    scopes = filter(asked.holds, store.scopes())
    return [(view, view.revisions.added_since(0, 2**62)) for view in map(store.view, scopes)]


def _memories(views: list[tuple[Store, list[int]]], *, full: bool = False) -> Iterator[MemoryLine]:
    for view, ids in views:
        for start in range(0, len(ids), _PAGE):
            page = ids[start : start + _PAGE]
            found, said = view.memories.rows(page), view.memories.occasions(page)
            marks, unread = defaultdict[int, list[object]](list), view.standing.unread_through()
            for memory, mark, at in view.standing.of_memories(page):
                marks[memory].append(mark._asdict() | {"project": mark.project or None, "at": at})
            strengths = zip(found.strengths.gamma.tolist(), found.strengths.born.tolist(), strict=True)
            for record, row, (gamma, born) in zip(view.memories.records(page), found.rows, strengths, strict=True):
                mentions = [vars(each) | vars(each.via) | ({} if full else {"turn": None}) for each in said[record.id]]
                more = {"gamma": gamma, "age": found.clock - born, "said": mentions}
                was_read = record.id in marks or (record.speaker == USER and record.id > unread)
                standing = {"standing": marks[record.id] if was_read else None}
                yield MemoryLine.model_validate(row._asdict() | vars(record) | more | standing)


def _written(line: BaseModel) -> str:
    return json.dumps(line.model_dump(mode="json", exclude_none=True))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
