"""Keeps two processes on this machine from running the same job. A lock ends with its process."""

import hashlib

from filelock import FileLock, Timeout

from ...memory import CamerError
from ...memory.base.locations import is_url
from ..settings.fields import StoreSettings


class Lock:
    def __init__(self, settings: StoreSettings, job: str) -> None:
        """Takes the lock, or raises at once. `job` reads as the subject of a sentence."""
        database = settings.store_name if is_url(settings.location) else None
        name = hashlib.sha256(repr((database, settings.user, settings.scope, job)).encode()).hexdigest()[:24]
        folder = settings.locks_path
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / name, blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise CamerError(f"{job} is already running on this store. Wait for it, or stop it.") from None

    def release(self) -> None:
        self._lock.release()
