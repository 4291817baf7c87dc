"""read_file, list_files and search_files."""

import io
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import TextIO

import regex

from ..memory import InputError
from ..memory.base.media import LARGEST_MEDIA_FILE, is_media, read_media
from ..memory.base.text import ENCODINGS, decoded
from .approval import Approvals, Proposal
from .errors import ToolError
from .folder import Folder, walk
from .threads import off_loop
from .tool import Illustrated, Tool, tool

_PAGE = 7_000
_DECODED_WHOLE = 10_000_000
_MOST_NAMES = 300
_MOST_MATCHES = 100
_MATCH_CHARACTERS = 200
_LONGEST_LINE = 1_000_000
_SECONDS_FOR_A_LINE = 1


def reading_tools(folder: Folder, approvals: Approvals) -> list[Tool]:
    async def approved(name: str, path: str) -> Path:
        target = folder.resolve(path)
        if reason := folder.caution(path):
            await approvals.require(Proposal(name, f"{target} ({reason})", place=str(target)))
        if not target.exists():
            raise ToolError(f"{path} does not exist")
        return target

    async def read_file(path: str, line: int = 1) -> Illustrated:
        """Read a text file or PDF from a line on, or see an image."""
        target = await approved("read_file", path)
        return await off_loop(lambda: _read(target, max(line, 1)))

    async def list_files(path: str = ".", glob: str = "") -> str:
        """List a folder. With a glob such as *.py, list matching files at any depth."""
        top = await approved("list_files", path)
        if glob:
            names = (folder.show(file) for file in _matching(top, glob))
        else:
            names = (each.name + "/" * each.is_dir() for each in sorted(top.iterdir()))
        return await off_loop(lambda: _first(names, _MOST_NAMES))

    async def search_files(pattern: str, path: str = ".", glob: str = "*") -> str:
        """Find lines that match a regular expression, ignoring case."""
        top = await approved("search_files", path)
        try:
            compiled = regex.compile(pattern, regex.IGNORECASE)
        except regex.error as error:
            raise ToolError(f"bad regular expression: {error}") from error
        # Approval of a folder covers neither the secrets in it nor what its links lead to.
        files = (each for each in _matching(top, glob) if not each.is_symlink() and not folder.is_secret(each))
        found = (
            f"{folder.show(file)}:{hit}"
            for file in ([top] if top.is_file() else files)
            for hit in _grep(file, compiled)
        )
        return await off_loop(lambda: _first(found, _MOST_MATCHES))

    return [tool(each, has_effects=False) for each in (read_file, list_files, search_files)]


@contextmanager
def _text_of(path: Path) -> Generator[TextIO]:
    if not path.is_file():  # a pipe or a device would never end
        raise ToolError(f"{path.name} is {'a folder' if path.is_dir() else 'not a regular file'}")
    with path.open("rb") as file:
        size, start = path.stat().st_size, file.read(8_000)
        file.seek(0)
        if size > _DECODED_WHOLE and not is_binary(start):  # a log, most likely, which is read only as far as needed
            yield io.TextIOWrapper(file, "utf-8-sig", errors="replace")
        elif size > _DECODED_WHOLE or start.startswith(b"%PDF") or (text := decoded(file.read())) is None:
            raise ToolError(f"{path.name} is a binary file of {size:,} bytes, or not {ENCODINGS} text")
        else:
            yield io.StringIO(text, newline=None)


def is_binary(start: bytes) -> bool:
    return b"\0" in start or start.startswith(b"%PDF")


def _lines(file: TextIO) -> Iterator[str]:
    """Each cut to a length that fits in memory."""
    while line := file.readline(_LONGEST_LINE):
        yield line
        while len(line) == _LONGEST_LINE and not line.endswith("\n"):
            line = file.readline(_LONGEST_LINE)


def _read(path: Path, first: int) -> Illustrated:
    if (content := _media_in(path)) is None:
        with _text_of(path) as file:
            return Illustrated(_page(file, first))
    try:
        text, media = read_media(content, path.name)
    except InputError as error:
        raise ToolError(str(error)) from error
    return Illustrated(_page(io.StringIO(text), first), tuple(each for each in media if not each.has_text))


def _media_in(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return start + file.read(LARGEST_MEDIA_FILE) if is_media(start := file.read(8_000)) else None


def _page(file: TextIO, first: int) -> str:
    page = ""
    for number, line in enumerate(islice(_lines(file), first - 1, None), first):
        if page and len(page) + len(line) > _PAGE:
            return f"{page}[more: read_file(line={number})]"
        page += line
    return page


def _matching(top: Path, glob: str) -> Iterator[Path]:
    pattern = glob.replace("**/", "")
    return (each for each in walk(top) if fnmatch(each.name, pattern) or fnmatch(str(each.relative_to(top)), pattern))


def _grep(path: Path, pattern: regex.Pattern[str]) -> Iterator[str]:
    try:
        with _text_of(path) as file:
            for number, line in enumerate(_lines(file), 1):
                if match := pattern.search(line, timeout=_SECONDS_FOR_A_LINE):
                    start = max(match.start() - _MATCH_CHARACTERS // 2, 0)
                    yield f"{number}: {line[start : start + _MATCH_CHARACTERS].strip()}"
    except TimeoutError:
        raise ToolError("the regular expression is too slow. Simplify it") from None
    except (ToolError, OSError):
        return  # one binary or unreadable file does not end a search


def _first(lines: Iterator[str], most: int) -> str:
    taken = list(islice(lines, most + 1))
    return "\n".join([*taken[:most], *[f"[stopped after {most}]"] * (len(taken) > most)])
