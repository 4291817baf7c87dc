"""Text that comes from a file or from stdin."""

import sys
from pathlib import Path
from typing import BinaryIO

from ...memory import ENCODINGS, MAX_CHARACTERS, InputError, admit, decoded

STDIN = "-"

_MOST_BYTES = 4 * MAX_CHARACTERS


def argument_or_stdin(words: list[str]) -> str:
    """Stdin is read only when `-` asks for it, so that a scheduled job never hangs."""
    return _text(_read(sys.stdin.buffer), STDIN) if words == [STDIN] else admit(" ".join(words))


def read_attachment(name: str) -> str:
    try:
        if name == STDIN:
            content = _read(sys.stdin.buffer)
        else:
            with Path(name).expanduser().open("rb") as file:
                content = _read(file)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    return _text(content, name)


def _read(file: BinaryIO) -> bytes:
    if len(content := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
        raise InputError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Send it in parts.")
    return content


def _text(content: bytes, name: str) -> str:
    if content.startswith(b"%PDF") or (text := decoded(content)) is None:
        raise InputError(f"{'Stdin' if name == STDIN else name} is not {ENCODINGS} text. Convert it to UTF-8 text.")
    return admit(text.replace("\r\n", "\n"))
