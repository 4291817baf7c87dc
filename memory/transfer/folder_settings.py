"""What the user's settings say about the folders in which coding agents worked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FolderSettings:
    scope_of: Callable[[Path], str | None]
    is_paused: Callable[[Path], bool]
    has_pauses: bool
    named: Sequence[Path]
    """Those that have a setting, to tell one by its hash."""
