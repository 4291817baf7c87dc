"""The helper: a process that keeps litellm loaded between commands, since importing it takes seconds.

`client.py` runs in the command, and `server.py` in the helper. Only this file can be imported on every system.
"""

import sys
from contextlib import closing, suppress
from pathlib import Path

from ...settings.fields import ModelSettings
from ..embedded.model import model_for
from ..model import Model

# Windows cannot fork. On macOS a fork may crash in the system's proxy look-up, and sandboxes cannot be compared.
IS_SUPPORTED = sys.platform == "linux"

_SECONDS_TO_END = 2


def model_for_command(settings: ModelSettings) -> Model:
    if _reason_unused(settings):
        return model_for(settings)
    from .client import HelpedModel

    return HelpedModel(settings)


def helper_status(settings: ModelSettings) -> str:
    if reason := _reason_unused(settings):
        return f"not used: {reason}"
    from .client import NotRunning, Unavailable, Unusable, connect

    try:
        with closing(connect()) as contact:
            return f"running as process {contact.pid}"
    except (NotRunning, Unusable) as obstacle:
        return f"{obstacle}; the next ask starts {'one' if isinstance(obstacle, NotRunning) else 'another'}"
    except Unavailable as obstacle:
        return f"not used: {obstacle}"


def await_helper(runtime: Path) -> int | None:
    """Wait for the helper that has this folder as XDG_RUNTIME_DIR, and return its process id."""
    if IS_SUPPORTED:
        from .client import Unavailable, reach

        with suppress(Unavailable), closing(reach(str(runtime))) as contact:
            return contact.pid
    return None


def stop_helper(runtime: Path) -> None:
    if pid := await_helper(runtime):
        import psutil

        with suppress(psutil.Error):
            (process := psutil.Process(pid)).terminate()
            process.wait(_SECONDS_TO_END)


def _reason_unused(settings: ModelSettings) -> str | None:
    if not settings.helper_minutes:
        return "helper_minutes is 0"
    if settings.is_embedded:
        return "the model is embedded"
    return None if IS_SUPPORTED else "it needs Linux"
