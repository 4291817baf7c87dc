"""Input that arrives between two prompts of the chat."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress

_is_held = False


@contextmanager
def held() -> Generator[None]:
    """It waits unseen for the next prompt, and a paste stays marked as one. Else it would count as typed."""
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
    """Call it after a question in the middle of a reply, since any prompt turns the marking off as it ends."""
    if _is_held:
        print("\x1b[?2004h", end="", flush=True)
