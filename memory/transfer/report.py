"""What an import has done so far. It counts only what is committed."""

from collections import Counter
from dataclasses import dataclass, field

ALREADY_THERE = "already imported"
FORGOTTEN = "forgotten earlier"

_BROKEN_NAMED = 20


@dataclass
class Report:
    messages: int = 0
    memories: int = 0
    masked: int = 0
    skipped: Counter[str] = field(default_factory=Counter[str])
    broken: int = 0
    faults: list[str] = field(default_factory=list[str])
    rules: list[str] = field(default_factory=list[str])
    """The standing rules that it brought."""
    superseded: int = 0
    """Passages that their documents no longer have."""
    deleted: list[str] = field(default_factory=list[str])
    """Notes that were imported earlier, and are now gone or empty."""

    def fault(self, place: str, reason: str) -> None:
        self.broken += 1
        if len(self.faults) < _BROKEN_NAMED:
            self.faults.append(f"{place}: {reason.rstrip('.')}.")
