"""write_file and edit_file. The user approves a diff, and that diff is what gets written."""

import difflib
import re
from pathlib import Path

from .approval import Approvals, Proposal
from .atomic import write_atomically
from .errors import ToolError
from .folder import Folder
from .reading import is_binary
from .tool import Tool, tool

_LARGEST_FILE = 20_000_000


def writing_tools(folder: Folder, approvals: Approvals) -> list[Tool]:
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
    """It works on bytes, so all else stays as it is: line ends, a byte-order mark, another encoding."""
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
