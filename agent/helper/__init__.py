"""The helper: a process that keeps camer's libraries and models loaded, and runs short commands in copies of itself.

`client.py` hands a command over, and `server.py` takes it. Only this file can be imported on every system.
"""

import os
import sys
from collections.abc import Callable

IS_SUPPORTED = sys.platform in ("linux", "darwin")


class _Caller:
    """The process that the user started. That is this one, unless the helper runs the command for it."""

    pid: int | None = None
    wait_for_terminal: Callable[[], object] = staticmethod(lambda: None)
    """Returns once the command is in the foreground, where it may read keys."""

    def process_id(self) -> int:
        return self.pid or os.getpid()


caller = _Caller()
