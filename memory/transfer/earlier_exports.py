"""Tells an earlier export of one user's from every other file, so that a new export replaces nothing else."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter

from ..store import Store
from .export import MARKDOWN_TITLE
from .own_format import ExchangeLine, ForgottenLine, Header, KeywordLine, MemoryLine

_LONGEST_HEADER = 2_000
_PAGE = 500
_MARKDOWN_MARK = re.compile(r"<!-- camer export (\w+) -->")
_MARKDOWN_MEMORY = re.compile(r"\*\*(.+?)\*\* \(memory (\d{1,18}), weight .*")
_MARKDOWN_DAY = re.compile(r"## \d{4}-\d\d-\d\d(, scope .+)?")
_ESCAPED = re.compile(r"\\(.)")

_Exported = tuple[int, str, str]
"""A memory's id, speaker and text."""


def is_earlier_export(store: Store, path: Path) -> bool:
    """Whether the file is an export of this user's from this store, in any format.

    One without the store's mark, from an older release or from standard output, is known by its memories.
    """
    try:
        with path.open(encoding="utf-8", newline="\n") as file:
            if (first := file.readline(_LONGEST_HEADER)) == f"{MARKDOWN_TITLE}\n":
                second = file.readline()
                if found := _MARKDOWN_MARK.match(second):
                    return found[1] == store.mark()
                return not second.strip() and _came_from(store, _markdown_memories(file))
            header = Header.model_validate_json(first)
            if "camer_export" not in header.model_fields_set:
                return False
            return header.store == store.mark() if header.store else _came_from(store, _json_memories(store, file))
    except ValueError:
        return False


def _came_from(store: Store, memories: Iterator[_Exported]) -> bool:
    """Whether the store has these memories under the same ids, apart from those that it has removed since."""
    latest, has_any, knows_any = store.moving.latest_memory(), False, False
    while page := list(islice(memories, _PAGE)):
        has_any, held = True, store.moving.texts(memory for memory, *_ in page if 0 < memory <= latest)
        forgotten = store.forgotten.among((speaker, text) for memory, speaker, text in page if memory not in held)
        for memory, speaker, text in page:
            is_known = _letters(held[memory]) == _letters(text) if memory in held else (speaker, text) in forgotten
            # Not all that is removed leaves a hash, but a later id shows that this one was once in use.
            if not is_known and (memory in held or memory > latest):
                return False
            knows_any |= is_known
    return knows_any or not has_any


def _json_memories(store: Store, lines: Iterable[str]) -> Iterator[_Exported]:
    reader = TypeAdapter[object](MemoryLine | KeywordLine | ExchangeLine | ForgottenLine)
    for line in map(reader.validate_json, lines):
        if isinstance(line, MemoryLine):
            yield line.id, line.speaker, line.text
        elif isinstance(line, ForgottenLine) and line.salts and store.owner.salt.hex() not in line.salts:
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
    """Markdown keeps neither a text's spacing nor its control characters."""
    return re.sub(r"\W", "", text)
