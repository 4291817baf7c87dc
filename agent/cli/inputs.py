"""Reads messages and attachments from arguments, files and stdin."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ...memory import InputError
from ...memory.base.media import LARGEST_MEDIA_FILE, is_media, read_media
from ...memory.base.text import ENCODINGS, MAX_CHARACTERS, admit, clean, decoded

if TYPE_CHECKING:
    from ..prompt.history import Document

STDIN = "-"

_MOST_BYTES = 4 * MAX_CHARACTERS


def argument_or_stdin(words: list[str]) -> str:
    """Return the words as one text, or stdin if they are `-`. Only then is it read, so a scheduled job never hangs."""
    return _text(_read(sys.stdin.buffer), STDIN) if words == [STDIN] else admit(" ".join(words))


def attachments(prompt: list[str], files: list[str]) -> list["Document"]:
    if (prompt == [STDIN]) + files.count(STDIN) > 1:
        raise InputError("Stdin can be read only once. Use - for the prompt or for one file.")
    return [_attachment(name) for name in files]


def is_input_waiting() -> bool:
    """Whether piped input is waiting on stdin. None of it is read."""
    with suppress(ImportError, OSError, ValueError):
        import fcntl
        import termios

        return not sys.stdin.isatty() and any(fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4)))
    return False


def _attachment(name: str) -> "Document":
    from ..prompt.history import Document

    try:
        if name == STDIN:
            content = _read(sys.stdin.buffer)
        else:
            with Path(name).expanduser().open("rb") as file:
                content = _read(file)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    source = "stdin" if name == STDIN else str(Path(name).expanduser().absolute())
    if is_media(content):
        return Document(source, *read_media(content, clean(Path(source).name)))
    return Document(source, _text(content, name))


def _read(file: BinaryIO) -> bytes:
    if is_media(content := file.read(_MOST_BYTES + 1)):
        return content + file.read(LARGEST_MEDIA_FILE) if len(content) > _MOST_BYTES else content
    if len(content) > _MOST_BYTES:
        raise InputError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Send it in parts.")
    return content


def _text(content: bytes, name: str) -> str:
    if is_media(content):
        raise InputError('An image or a PDF cannot be the message itself. Attach it: camer ask "QUESTION" -f -')
    if (text := decoded(content)) is None:
        raise InputError(f"{'Stdin' if name == STDIN else name} is not {ENCODINGS} text. Convert it to UTF-8 text.")
    return admit(text.replace("\r\n", "\n"))
