"""Asks the user questions at a terminal, on stderr, and holds the keys that are pressed between prompts."""

import contextlib
import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ...memory import CamerError, InputError
from ..helper import caller
from . import output

if TYPE_CHECKING:
    from ...tools.approval import Decision, Proposal

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_is_held = False


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


async def ask_in_terminal(proposal: "Proposal") -> "Decision":
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    console = output.console(sys.stderr)
    caution = f" ({proposal.caution})" if proposal.caution else ""
    console.print(output.inert(f"{proposal.tool}{caution}:"), style="bold yellow")
    is_diff = proposal.detail.startswith("--- ")
    for line in output.inert(proposal.detail.replace("\r", "\N{SYMBOL FOR CARRIAGE RETURN}")).split("\n"):
        console.print(f"  {line}", style=_DIFF_COLOURS.get(line[:1]) if is_diff else None, soft_wrap=True)
    _discard_typeahead()
    session: PromptSession[str] = PromptSession(output=create_output(sys.stderr))
    choices = "[y] yes" if proposal.always_asks else f"[y] once, [s] this session{_session_grant_wording(proposal)}"
    try:
        answer = await session.prompt_async(
            output.inert(f"Allow? {choices}, [N] no, or say why not: "), handle_sigint=False
        )
    except EOFError:
        return "no"
    finally:
        mark_pastes()
    return _decision(answer.strip(), proposal)


def confirm(question: str) -> bool:
    """Ask a yes-or-no question. With no terminal, the answer is no."""
    if not has_terminal():
        return False
    _discard_typeahead()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def require_yes(question: str, outcome: str, *, introduction: str = "") -> None:
    """Ask a question, and raise unless the user agrees. `outcome` starts the error, as in "Nothing was erased"."""
    if not has_terminal():
        raise InputError(f"{outcome}: there is no terminal to ask on. Give --yes to agree.")
    if introduction:
        output.note(introduction)
    if not confirm(question):
        raise CamerError(f"{outcome}.")


@contextmanager
def holding_typeahead() -> Generator[None]:
    """Keep input unseen until the next prompt. A paste stays marked as one, or it would count as typed."""
    global _is_held
    if sys.platform == "win32" or os.environ.get("TERM") == "dumb":
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSANOW)  # line mode would cut a long paste, and lose the mark of its end
        _is_held = True
        mark_pastes()
        yield
    finally:
        _is_held = False
        with suppress(termios.error, OSError):  # the terminal may be gone
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
            print("\x1b[?2004l", end="", flush=True)


def mark_pastes() -> None:
    """Turn bracketed paste on again after a question in mid-reply, since every prompt turns it off as it ends."""
    if _is_held:
        print("\x1b[?2004h", end="", flush=True)


def _session_grant_wording(proposal: "Proposal") -> str:
    if proposal.patterns:
        return " for " + " and ".join(f"`{each}`" for each in proposal.patterns) + " with no other options"
    if proposal.tool == "shell":
        return " for this exact command"
    return f" for {proposal.place}" if proposal.place else ""


def _decision(answer: str, proposal: "Proposal") -> "Decision":
    from ...tools.approval import Refusal

    match answer.lower():
        case "y" | "yes":
            return "once"
        case "s":
            return "no" if proposal.always_asks else "session"
        case "" | "n" | "no":
            return "no"
        case _:
            return Refusal(answer.removeprefix("n "))


def _discard_typeahead() -> None:
    """Drop what was typed before the question was on screen, since it is no answer to it."""
    caller.wait_for_terminal()
    with contextlib.suppress(ImportError):
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
