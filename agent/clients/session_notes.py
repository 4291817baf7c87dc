"""What the hooks note of a coding agent's session between its events.

It is a small file for each session, and holds nothing that was said. So it works where the store may not be opened, or
cannot be.
"""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from ...tools.atomic import replacing
from ..helper import caller
from ..settings.fields import hook_notes_folder

_KEPT_FOR = 60 * 86_400
_MOST_SEARCHED = 8_000_000  # bytes


class SessionNotes(BaseModel, defer_build=True):
    first_folder: str = ""
    """Where the session began, which is its project wherever the agent goes."""
    ruled_folders: list[str] = []
    """The paused or scoped folders that it has been in."""
    has_gap: bool = False
    """Its latest turns were not camer's to store, so they are not caught up."""
    process: tuple[int, int] | None = None
    """The id and the start time of the client's process."""
    is_at_work: bool = False
    """Its last prompt has had no reply yet."""
    faults: int = 0
    searched_to: int = 0
    has_had_its_thread: bool = True
    """False from a compaction that had no event, until the next prompt."""
    summary: str = ""
    """A hash of its latest compaction's summary, for a client that has no event for that."""

    @classmethod
    def of(cls, session: str) -> Self:
        with suppress(OSError, ValueError):
            return cls.model_validate_json(_path(session).read_bytes())
        return cls()

    def save(self, session: str) -> bool:
        """Write the notes, and return whether that worked."""
        with suppress(OSError):
            if not (path := _path(session)).exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                for old in (each for each in path.parent.iterdir() if each.stat().st_mtime < time.time() - _KEPT_FOR):
                    old.unlink()
            with replacing(path, 0o600) as file:
                file.write(self.model_dump_json().encode())
            return True
        return False

    def note_process(self) -> None:
        """Note the client's process: the nearest above this one that is not the shell that runs the hook."""
        import psutil

        with suppress(psutil.Error, StopIteration):
            client = next(
                each for each in psutil.Process(caller.process_id()).parents() if not each.name().endswith("sh")
            )
            self.process = client.pid, round(client.create_time())

    def is_process_alive(self) -> bool:
        import psutil

        with suppress(psutil.Error):
            return bool(self.process) and abs(psutil.Process(self.process[0]).create_time() - self.process[1]) < 2
        return False

    def look_for_summary(self, transcript: Path, mark: bytes) -> None:
        """Search what the transcript has gained. A summary is written again with each later list of messages."""
        with suppress(OSError, ValueError), transcript.open("rb") as file:
            size = transcript.stat().st_size
            start = file.seek(max(self.searched_to if self.searched_to <= size else 0, size - _MOST_SEARCHED))
            lines = file.read(size - start).rpartition(b"\n")[0]
            if mark in lines:
                summary = hashlib.sha256(lines.rpartition(mark)[2].partition(b'"')[0][:2_000]).hexdigest()
                self.has_had_its_thread &= summary == self.summary
                self.summary = summary
            self.searched_to = start + len(lines)


def _path(session: str) -> Path:
    return hook_notes_folder() / f"{hashlib.sha256(session.encode()).hexdigest()[:32]}.json"
