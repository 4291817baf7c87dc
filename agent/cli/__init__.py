"""The `camer` command. `app.py` lists the commands, `commands/` holds them, and `chat/` is the chat.

The other files are what they share. A command parses, calls and renders, and imports what it needs only when it runs.
"""

import gc
import io
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Imports make a million objects that all stay, and collecting after every 700 takes a fifth of their time.
    gc.set_threshold(250_000)
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115  # some schedulers close it
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # A scheduler's SIGTERM, or a closed terminal, winds down as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _interrupt)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # other libraries' notes to their own developers
    code = 0
    try:
        from .app import app

        app(prog_name="camer")
    except KeyboardInterrupt:
        code = 130
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            code = code or 1
    # The store is closed by now. A normal exit would wait on, or crash in, a model that is still loading.
    os._exit(code)


def _interrupt(*_: object) -> None:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler):
        raise KeyboardInterrupt
    handler(signal.SIGINT, None)
