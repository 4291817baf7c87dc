"""The `camer` command. `app.py` lists the commands, `commands/` holds them, and `chat/` is the chat.

The other files are what they share. A command parses, calls and renders, and imports what it needs only when it runs.
"""

import gc
import io
import os
import signal
import sys

from ..helper import IS_SUPPORTED

TYPE_CHECKING = False  # importing typing would add to every command's time
if TYPE_CHECKING:
    from ..settings.fields import Settings

# These run for long, or are about this machine. The helper runs every other command.
_ALWAYS_HERE = (
    *("chat", "serve", "mcp", "ui", "bench", "doctor", "connect"),
    *("config", "models", "backup", "restore", "sync"),
)
_OWN_DESCRIPTORS = ("/dev/fd/", "/proc/self/", "/dev/tty")


def main() -> None:
    environment, outcome = dict(os.environ), ""
    try:
        if _suits_the_helper(sys.argv[1:]):
            from ..helper.client import hand_over

            outcome = hand_over(sys.argv)
    except KeyboardInterrupt:
        outcome = 130
    if outcome is None:
        print("camer's helper process died while it ran this command.", file=sys.stderr, flush=True)
        outcome = 0 if sys.argv[1] == "hook" else 1  # a hook must never stop its agent
    if isinstance(outcome, int):
        os._exit(outcome)
    code = run_here()
    if outcome and "camer.agent.settings.loading" in sys.modules:
        _leave_a_helper(environment)
    # The store is closed by now. A normal exit would wait on, or crash in, a model that is still loading.
    os._exit(code)


def _suits_the_helper(arguments: list[str]) -> bool:
    is_short = bool(arguments) and arguments[0] not in _ALWAYS_HERE and not arguments[0].startswith("-")
    is_plain = None not in (sys.stdin, sys.stdout, sys.stderr) and not any(
        name in each for each in arguments for name in _OWN_DESCRIPTORS
    )
    return IS_SUPPORTED and is_short and is_plain and os.environ.get("CAMER_HELPER_MINUTES") != "0"


def helper_minutes() -> float:
    """Return this command's `helper_minutes`, or 0 if its settings cannot be read."""
    return settings.helper_minutes if (settings := _settings()) else 0


def _settings() -> "Settings | None":
    from pathlib import Path

    from ...memory import CamerError
    from ..settings.loading import load_config

    words = [word for each in sys.argv for word in (each.split("=", 1) if each.startswith("--config=") else [each])]
    named = words[words.index("--config") + 1 :][:1] if "--config" in words else []
    try:
        return load_config(Path(named[0]) if named else None).settings
    except (CamerError, OSError):
        return None


def _leave_a_helper(environment: dict[str, str]) -> None:
    """Start one for later commands. Starting it earlier would take a core from this one."""
    from ...memory import model_in_use
    from ..helper.client import launch

    if (settings := _settings()) and settings.helper_minutes:
        launch(environment, settings.helper_minutes, model_in_use(settings.memory))


def run_here() -> int:
    """Run the command in this process, and return its exit code."""
    import warnings

    # Imports make a million objects that all stay, and collecting after every 700 takes a fifth of their time.
    gc.set_threshold(250_000)
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115, PTH123  # some schedulers close it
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
        from .app import command

        command()(prog_name="camer")
    except KeyboardInterrupt:
        code = 130
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        code = 1
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            code = code or 1
    return code


def _interrupt(*_: object) -> None:
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler):
        raise KeyboardInterrupt
    handler(signal.SIGINT, None)
