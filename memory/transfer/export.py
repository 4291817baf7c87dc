"""Writes a user's memories as JSON Lines or Markdown, and recognises an earlier export, which a new one may replace."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from ..records import MEMORY_TOOLS, TOOL, USER
from ..store.database import Tables
from ..store.erasure import Forgotten
from ..store.keywords import KeywordTable
from ..store.memories import MemoryTable, Revisions
from ..store.projects import Projects
from ..store.standing import StandingTable
from ..store.transfer import STAMPS, Moving
from .own_format import FULL, Alias, ExchangeLine, ForgottenLine, Header, KeywordLine, MemoryLine, as_json

MARKDOWN_TITLE = "# Memories"

_PAGE = 500
_LEFT_OUT = "[left out of the export]"
_MARKUP = re.compile(r"[\\`*_\[\]<>&#!|~]")

_LONGEST_HEADER = 2_000
_MARKDOWN_MARK = re.compile(r"<!-- camer export (\w+) -->")
_MARKDOWN_MEMORY = re.compile(r"\*\*(.+?)\*\* \(memory (\d{1,18}), weight .*")
_MARKDOWN_DAY = re.compile(r"## \d{4}-\d\d-\d\d(, scope .+)?")
_ESCAPED = re.compile(r"\\(.)")

_Exported = tuple[int, str, str]
"""A memory's id, speaker and text."""


@dataclass(frozen=True)
class Export:
    """What an export holds, and in which form."""

    markdown: bool = False
    full: bool = False
    scopes: tuple[str, ...] | None = None
    """None stands for all of the user's scopes, and the empty name for the unscoped memories."""
    marked: bool = False
    """Whether it names the store and user that it is from, so that their next export may replace it."""
    author: str | None = None
    """With this, it holds only the caller's project, for someone else."""

    def holds(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes


@dataclass(frozen=True)
class Contents(Tables):
    """The tables that an export is made of."""

    memories: MemoryTable
    revisions: Revisions
    standing: StandingTable
    keywords: KeywordTable
    projects: Projects
    moving: Moving
    forgotten: Forgotten


def json_lines(contents: Contents, asked: Export) -> Iterator[str]:
    """Yield the lines of an export. Call it inside one read of the store."""
    views, clock, full = _views(contents, asked), contents.memories.clock(), asked.full
    header = Header(
        clock=clock, memories=sum(len(ids) for _, ids in views), store=contents.moving.mark() if asked.marked else None
    )
    if full:
        header.camer_export, header.exchanges = FULL, contents.moving.count_exchanges(asked.scopes)
    yield _written(header)
    for page in contents.moving.exchange_ids(asked.scopes) if full else ():
        for line in exchange_lines(contents, page):
            yield _written(line if asked.holds("") else _without_lookups(line))
    yield from map(_written, _memories(views, full=full))
    yield from (_written(line) for view, _ in views for line in keyword_lines(view))
    if full and not asked.holds(""):
        # A hash names no scope, and with the salt its holder could test guesses at all that the user has forgotten.
        yield _written(ForgottenLine(forgotten=(), salts=()))
    elif full:
        yield _written(forgotten_line(contents))


def exchange_lines(contents: Contents, ids: Iterable[int]) -> Iterator[ExchangeLine]:
    for each in contents.moving.exchanges(ids):
        yield ExchangeLine.model_validate(each | {"scope": each["scope"] or None, "uid": each["uid"] or None})


def keyword_lines(view: Contents) -> Iterator[KeywordLine]:
    scope, clock = view.memories.owner.scope, view.memories.clock()
    for word, entry in sorted(view.keywords.of_scope(scope).items()):
        yield KeywordLine(
            keyword=word, scope=scope or None, weight=entry.weight, uses=entry.uses, idle=clock - entry.turn
        )


def forgotten_line(contents: Contents) -> ForgottenLine:
    digests, salts = (
        tuple(map(bytes.hex, each)) for each in (contents.forgotten.digests(), contents.forgotten.salts())
    )
    aliases = (Alias(alias=each, project=name, is_path=is_path) for each, name, is_path in contents.projects.aliases())
    return ForgottenLine(forgotten=digests, salts=salts, aliases=tuple(aliases))


def markdown_lines(contents: Contents, asked: Export) -> Iterator[str]:
    return as_markdown(_memories(_views(contents, asked)), contents.moving.mark() if asked.marked else None)


def as_markdown(lines: Iterable[MemoryLine], mark: str | None) -> Iterator[str]:
    yield MARKDOWN_TITLE
    if mark:
        yield f"<!-- camer export {mark} -->"
    section = None
    for line in lines:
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


def _views(contents: Contents, asked: Export) -> list[tuple[Contents, list[int]]]:
    """Each scope that was asked for, with its own ids."""
    scopes = filter(asked.holds, contents.memories.scopes())
    return [(view, view.revisions.added_since(0, 2**62)) for view in map(contents.in_scope, scopes)]


def _memories(views: list[tuple[Contents, list[int]]], *, full: bool = False) -> Iterator[MemoryLine]:
    for view, ids in views:
        for start in range(0, len(ids), _PAGE):
            yield from memory_lines(view, ids[start : start + _PAGE], full=full)


def memory_lines(
    view: Contents, ids: Sequence[int], *, full: bool, only: Container[str] | None = None
) -> list[MemoryLine]:
    """Return the lines of some of one scope's memories, with all their occasions or `only` those with these uids."""
    found, said, stamps = view.memories.rows(ids), view.memories.occasions(ids), view.moving.stamps(ids if full else ())
    marks = defaultdict[int, list[object]](list)
    for mark in view.moving.marks(ids):
        left_out = dict.fromkeys(() if full else ("occasion", *STAMPS))
        marks[mark["memory_id"]].append(mark | {"project": mark["project"] or None} | _states(mark["state"]) | left_out)
    lines: list[MemoryLine] = []
    strengths = zip(found.strengths.gamma.tolist(), found.strengths.born.tolist(), strict=True)
    for record, row, (gamma, born) in zip(view.memories.records(ids), found.rows, strengths, strict=True):
        wanted = (each for each in said[record.id] if only is None or each.uid in only)
        mentions = [vars(each) | each.via.columns | ({} if full else {"turn": None}) for each in wanted]
        more = {"gamma": gamma, "age": found.clock - born, "said": mentions, **stamps.get(record.id, {})}
        standing = {"standing": marks[record.id] if record.speaker == USER else marks[record.id] or None}
        lines.append(MemoryLine.model_validate(row._asdict() | vars(record) | more | standing))
    return lines


def _states(state: str) -> dict[str, str]:
    older = {"done": "dropped", "lapsed": "dropped", "pinned": "kept"}
    return {"state": older[state], "exact_state": state} if state in older else {}


def _written(line: BaseModel) -> str:
    return json.dumps(as_json(line))


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def is_earlier_export(contents: Contents, path: Path) -> bool:
    """Whether the file is an export of this user's from this store, in any format.

    One without the store's mark, from an older release or from standard output, is known by its memories.
    """
    try:
        with path.open(encoding="utf-8", newline="\n") as file:
            if (first := file.readline(_LONGEST_HEADER)) == f"{MARKDOWN_TITLE}\n":
                second = file.readline()
                if found := _MARKDOWN_MARK.match(second):
                    return found[1] == contents.moving.mark()
                return not second.strip() and _came_from(contents, _markdown_memories(file))
            header = Header.model_validate_json(first)
            if "camer_export" not in header.model_fields_set:
                return False
            return (
                header.store == contents.moving.mark()
                if header.store
                else _came_from(contents, _json_memories(contents, file))
            )
    except ValueError:
        return False


def _came_from(contents: Contents, memories: Iterator[_Exported]) -> bool:
    """Whether the store has these memories under the same ids, apart from those that it has removed since."""
    latest, has_any, knows_any = contents.moving.latest_memory(), False, False
    while page := list(islice(memories, _PAGE)):
        has_any, held = True, contents.moving.texts(memory for memory, *_ in page if 0 < memory <= latest)
        forgotten = contents.forgotten.among((speaker, text) for memory, speaker, text in page if memory not in held)
        for memory, speaker, text in page:
            is_known = _letters(held[memory]) == _letters(text) if memory in held else (speaker, text) in forgotten
            # Not all that is removed leaves a hash, but a later id shows that this one was once in use.
            if not is_known and (memory in held or memory > latest):
                return False
            knows_any |= is_known
    return knows_any or not has_any


def _json_memories(contents: Contents, lines: Iterable[str]) -> Iterator[_Exported]:
    reader = TypeAdapter[object](MemoryLine | KeywordLine | ExchangeLine | ForgottenLine)
    for line in map(reader.validate_json, lines):
        if isinstance(line, MemoryLine):
            yield line.id, line.speaker, line.text
        elif isinstance(line, ForgottenLine) and line.salts and contents.memories.owner.salt.hex() not in line.salts:
            raise ValueError("It has another store's salt.")


def _markdown_memories(lines: Iterable[str]) -> Iterator[_Exported]:
    heading, quoted = None, list[str]()
    for line in (_ESCAPED.sub(r"\1", each.rstrip()) for each in lines):
        if found := _MARKDOWN_MEMORY.fullmatch(line):
            if heading:
                yield int(heading[2]), heading[1], "\n".join(quoted)
            heading, quoted = found, []
        elif heading and line.startswith(">"):
            quoted.append(line[2:])
        elif line and not _MARKDOWN_DAY.fullmatch(line):
            raise ValueError("Someone has written in it.")
    if heading:
        yield int(heading[2]), heading[1], "\n".join(quoted)


def _letters(text: str) -> str:
    """Return only a text's letters and digits, since Markdown keeps neither spacing nor control characters."""
    return re.sub(r"\W", "", text)
