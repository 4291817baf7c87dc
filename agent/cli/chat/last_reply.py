"""/copy and /save: the last reply, or code from it, goes to the clipboard or to a file."""

import os
import re
import sys
from pathlib import Path

import pyperclip
from prompt_toolkit.input import create_input

from ....memory import CamerError, InputError
from ....tools.atomic import write_atomically
from ...session import Session
from .. import output
from ..keyboard import confirm, has_terminal
from ..markdown import code_blocks

_PART = re.compile(r"(?P<code>code(?:\s+(?P<number>\d{1,4}))?(?:\s+|$))?(?P<rest>.*)", re.S)
_EXCHANGES_LOOKED_AT = 10


def copy(session: Session, argument: str) -> None:
    what, text, rest = _chosen_part(session, argument)
    if rest:
        raise InputError("Use it like this: /copy, /copy code or /copy code 2")
    text = output.inert(text).removesuffix("\n")  # pasted into a shell, a last newline would run it
    if _copied_on_this_machine(text):
        output.say(f"Copied {what}.")
    elif sys.stdout.isatty():
        output.ask_terminal_to_copy(text)
        output.say(f"Asked your terminal to copy {what}. If it does not, use /save.")
    else:
        raise CamerError("There is no clipboard here. Use /save FILE.")


def save(session: Session, argument: str) -> None:
    what, text, name = _chosen_part(session, argument)
    if not name:
        raise InputError("Use it like this: /save FILE, /save code FILE or /save code 2 FILE")
    try:
        path = Path(name.strip("\"'")).expanduser()
        if path.is_dir() or name.endswith("/"):
            raise InputError(f"{name} is a folder. Name a file in it.")
        if os.path.lexists(path) and not _may_replace(path):
            raise InputError(f"{path} exists, and was left as it is. Choose another name.")
        write_atomically(path, (text.removesuffix("\n") + "\n").encode())
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot write {name}: {getattr(error, 'strerror', error)}. Check the path.") from error
    output.say(f"Saved {what} in {path}.")


def _may_replace(path: Path) -> bool:
    if not has_terminal():
        return False
    with create_input().cooked_mode():  # the chat has turned the echo off
        return confirm(output.inert(f"Replace {path}?"))


def _chosen_part(session: Session, argument: str) -> tuple[str, str, str]:
    """Return a name for the part of the reply that the argument asks for, its text, and the rest of the argument."""
    exchanges = session.memory.transcript.recent(session.name, 0, _EXCHANGES_LOOKED_AT)
    if not (reply := next(filter(None, (each.text_of("assistant") for each in reversed(exchanges))), "")):
        raise InputError("This session has no reply yet.")
    if not (part := _PART.fullmatch(argument)) or not part["code"]:
        return "the reply", reply, argument
    blocks = code_blocks(reply)
    number = int(part["number"] or len(blocks))
    if not 1 <= number <= len(blocks):
        raise InputError(f"The last reply has {output.count(len(blocks), 'code block') if blocks else 'no code'}.")
    return f"code block {number} of {len(blocks)}" if blocks[1:] else "the code", blocks[number - 1], part["rest"]


def _copied_on_this_machine(text: str) -> bool:
    if os.environ.get("SSH_CONNECTION"):  # the user's clipboard is at the terminal's end
        return False
    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError):
        return False
    return True
