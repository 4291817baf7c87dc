"""Who may do what. A tool says what it is about to do, and goes on only if that is granted."""

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from .command_patterns import not_allowed
from .command_prefixes import patterns_to_offer

ANYWHERE = "anywhere"
SHELL = "shell"
# A command may hold commas, so a pattern ends only at the end of the text, at a lone `*`, or before the next pattern.
_GRANT = re.compile(rf"\s*({SHELL}:(?!{ANYWHERE}\s*(?:,|$)|,).*?(?:\s\*(?=\s*,)|(?=,\s*{SHELL}:)|$)|[^,]+)", re.DOTALL)


@dataclass(frozen=True)
class Proposal:
    tool: str
    detail: str
    """Exactly what would happen: the command, the diff or the URL."""
    place: str = ""
    """What a grant for the session is limited to, such as a path or a host."""
    caution: str = ""
    """Why allowing the tool by its name alone does not cover this."""
    always_asks: bool = False
    """No grant covers it, and an answer holds for this once."""
    patterns: tuple[str, ...] = ()
    """The commands that a grant for the session would allow. With none, it allows only this very command."""

    @property
    def grant(self) -> str:
        """What to give `--allow` for it. Empty if nothing would do."""
        if self.always_asks:
            return ""
        return f"{self.tool}:{ANYWHERE}" if self.caution else self.tool


@dataclass(frozen=True)
class Refusal:
    """A no, with a reason that the model is told."""

    reason: str


Decision = Literal["once", "session", "no"] | Refusal
Approver = Callable[[Proposal], Awaitable[Decision]]


class Refused(Exception):
    """The user did not allow it, or was not there to ask."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


def split_grants(text: str) -> list[str]:
    """The grants in one value of `--allow`."""
    return [grant for each in _GRANT.findall(text) if (grant := each.strip())]


def command_pattern(grant: str) -> str:
    """The pattern in a grant such as `shell:git status *`. Empty for any other grant."""
    tool, _, place = grant.partition(":")
    return place if tool == SHELL and place != ANYWHERE else ""


class Approvals:
    def __init__(self, allowed: Iterable[str] = (), approver: Approver | None = None) -> None:
        self.allowed = tuple(allowed)
        self.refusals: list[Proposal] = []
        self._approver = approver
        self._granted: set[tuple[str, str]] = set()
        self._granted_patterns: list[str] = []
        self._timer: asyncio.Timeout | None = None

    def covers(self, proposal: Proposal) -> bool:
        if proposal.always_asks:
            return False
        for grant in self.allowed:
            pattern, _, place = grant.partition(":")
            fits = place in (ANYWHERE, proposal.place) if place else not proposal.caution
            if fits and fnmatchcase(proposal.tool, pattern):
                return True
        if _extent(proposal) in self._granted:
            return True
        patterns = self._patterns() if proposal.tool == SHELL else []
        return bool(patterns) and not_allowed(proposal.detail, patterns) == []

    async def require(self, proposal: Proposal) -> None:
        if self.covers(proposal):
            return
        if proposal.tool == SHELL and self._approver:
            proposal = replace(proposal, patterns=patterns_to_offer(proposal.detail, self._patterns()))
        decision = await self._ask(self._approver, proposal) if self._approver else "no"
        if decision == "session":
            self._granted.add(_extent(proposal))
            self._granted_patterns += proposal.patterns
        elif decision != "once":
            self.refusals.append(proposal)
            raise Refused(decision.reason if isinstance(decision, Refusal) else "")

    def end_session(self) -> None:
        self._granted.clear()
        self._granted_patterns.clear()

    @asynccontextmanager
    async def time_limit(self, seconds: float) -> AsyncGenerator[None]:
        """A timeout whose clock stands still while the user decides."""
        try:
            async with asyncio.timeout(seconds) as self._timer:
                yield
        finally:
            self._timer = None

    def _patterns(self) -> list[str]:
        return [*filter(None, map(command_pattern, self.allowed)), *self._granted_patterns]

    async def _ask(self, approver: Approver, proposal: Proposal) -> Decision:
        if (timer := self._timer) is None:
            return await approver(proposal)
        now = asyncio.get_running_loop().time
        left = (timer.when() or 0) - now()
        timer.reschedule(None)
        decision = await approver(proposal)
        timer.reschedule(now() + left)
        return decision


def _extent(proposal: Proposal) -> tuple[str, str]:
    """What a grant for the session covers, beside its patterns."""
    return proposal.tool, proposal.detail if proposal.tool == SHELL else proposal.place
