"""Text that comes from a file or from stdin."""

import sys
from pathlib import Path
from typing import BinaryIO

from ...memory import MAX_CHARACTERS, InputError, admit

STDIN = "-"

_MOST_BYTES = 4 * MAX_CHARACTERS


def argument_or_stdin(words: list[str]) -> str:
    """Stdin is read only when `-` asks for it, so that a scheduled job never hangs."""
    return admit(_decoded(_read(sys.stdin.buffer)) if words == [STDIN] else " ".join(words))


def read_attachment(name: str) -> str:
    try:
        if name == STDIN:
            content = _read(sys.stdin.buffer)
        else:
            with Path(name).expanduser().open("rb") as file:
                content = _read(file)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    if b"\0" in content[:8_000] or content.startswith(b"%PDF"):
        raise InputError(f"{name} is not UTF-8 text. Convert it to that, and attach the result.")
    return admit(_decoded(content))


def _read(file: BinaryIO) -> bytes:
    return file.read(_MOST_BYTES + 4)


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
