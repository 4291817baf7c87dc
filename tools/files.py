"""The file tools: read_file, list_files, search_files, write_file and edit_file."""

import difflib
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import TextIO

import regex

from ..memory import InputError
from ..memory.base.media import LARGEST_MEDIA_FILE, is_media
from ..memory.base.text import ENCODINGS, decoded
from . import ToolError
from .approval import Approvals, Proposal
from .atomic import write_atomically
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

_LARGEST_FILE = 20_000_000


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


def writing_tools(folder: Folder, approvals: Approvals) -> list[Tool]:
    """Return write_file and edit_file. The user approves a diff, and that diff is what gets written."""

    async def change(name: str, path: str, target: Path, old: bytes | None, new: bytes) -> None:
        caution = folder.caution(path, writing=True)
        proposal = Proposal(name, "", str(target) if caution else "", caution)
        if not approvals.covers(proposal):
            await approvals.require(Proposal(name, _diff(folder.show(target), old, new), proposal.place, caution))
        if folder.resolve(path) != target or _content(target) != old:
            raise ToolError(f"{path} changed in the meantime. Read it again")
        write_atomically(target, new)

    async def write_file(path: str, content: str) -> str:
        """Create a text file, or replace all of one."""
        target = folder.resolve(path)
        await change("write_file", path, target, _content(target), content.encode())
        return f"Wrote {len(content.encode()):,} bytes to {folder.show(target)}."

    async def edit_file(path: str, old: str, new: str) -> str:
        """Replace the one place in a file where the text `old` stands."""
        target = folder.resolve(path)
        try:
            if (before := _content(target)) is None:
                raise ToolError(f"{path} does not exist")
            after = replace_once(before, old, new)
        except ToolError:
            # Whether a text is in the file is itself something that reading it would tell.
            if caution := folder.caution(path):
                await approvals.require(Proposal("edit_file", f"look in {target}", str(target), caution))
            raise
        await change("edit_file", path, target, before, after)
        return f"Edited {folder.show(target)}."

    return [tool(write_file), tool(edit_file)]


def replace_once(content: bytes, old: str, new: str) -> bytes:
    """Replace the one place where `old` stands. Line ends, a byte-order mark and the encoding stay as they are."""
    if is_binary(content[:8_000]):
        raise ToolError("it is a binary file")
    if not old:
        raise ToolError("`old` is empty")
    pattern = re.compile(rb"\r?\n".join(re.escape(line.encode()) for line in re.split(r"\r?\n", old)))
    if (match := pattern.search(content)) is None:
        raise ToolError("`old` is not in the file, so nothing was changed")
    if pattern.search(content, match.start() + 1 + match[0].startswith(b"\r\n")):
        raise ToolError("`old` is in the file more than once, so nothing was changed. Give more of the text around it")
    line_end = re.compile(rb"\r?\n")
    nearest = line_end.search(content, match.start()) or line_end.search(content)
    replacement = line_end.sub(nearest[0] if nearest else b"\n", new.encode())
    return content[: match.start()] + replacement + content[match.end() :]


def is_binary(start: bytes) -> bool:
    return b"\0" in start or start.startswith(b"%PDF")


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


def _lines(file: TextIO) -> Iterator[str]:
    """Yield a file's lines, each cut to a length that fits in memory."""
    while line := file.readline(_LONGEST_LINE):
        yield line
        while len(line) == _LONGEST_LINE and not line.endswith("\n"):
            line = file.readline(_LONGEST_LINE)


def _read(path: Path, first: int) -> Illustrated:
    if (content := _media_in(path)) is None:
        with _text_of(path) as file:
            return Illustrated(_page(file, first))
    try:
        whole = Illustrated.of_media(content, path.name)
    except InputError as error:
        raise ToolError(str(error)) from error
    return Illustrated(_page(io.StringIO(whole.text), first), whole.media)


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


def _content(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise ToolError(f"{path.name} is not a regular file")
    if path.stat().st_size > _LARGEST_FILE:
        raise ToolError(f"{path.name} is over the limit of {_LARGEST_FILE // 10**6} MB")
    return path.read_bytes()


def _diff(name: str, old: bytes | None, new: bytes) -> str:
    if old and is_binary(old[:8_000]):
        old = f"({len(old):,} bytes of binary data)".encode()
    before, after = (each.decode(errors="replace").split("\n") if each else [] for each in (old, new))
    lines = difflib.unified_diff(before, after, "(new file)" if old is None else name, name, lineterm="")
    return "\n".join(lines).removesuffix("\n+") or f"{name} (no change in its lines)"
