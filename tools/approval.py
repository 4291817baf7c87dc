"""Who may do what. A tool says what it is about to do, and goes on only if that is granted."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

ANYWHERE = "anywhere"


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

    @property
    def grant(self) -> str:
        """What to give `--allow` for it. Empty if nothing would do."""
        if self.always_asks:
            return ""
        return f"{self.tool}:{ANYWHERE}" if self.caution else self.tool


Decision = Literal["once", "session", "no"]
Approver = Callable[[Proposal], Awaitable[Decision]]


class Refused(Exception):
    """The user did not allow it, or was not there to ask."""


class Approvals:
    def __init__(self, allowed: Iterable[str] = (), approver: Approver | None = None) -> None:
        self.allowed = tuple(allowed)
        self.refusals: list[Proposal] = []
        self._approver = approver
        self._granted: set[tuple[str, str]] = set()
        self._timer: asyncio.Timeout | None = None

    def covers(self, proposal: Proposal) -> bool:
        if proposal.always_asks:
            return False
        for grant in self.allowed:
            pattern, _, place = grant.partition(":")
            fits = place in (ANYWHERE, proposal.place) if place else not proposal.caution
            if fits and fnmatchcase(proposal.tool, pattern):
                return True
        return (proposal.tool, proposal.place) in self._granted

    async def require(self, proposal: Proposal) -> None:
        if self.covers(proposal):
            return
        decision = await self._ask(self._approver, proposal) if self._approver else "no"
        if decision == "session":
            self._granted.add((proposal.tool, proposal.place))
        elif decision != "once":
            self.refusals.append(proposal)
            raise Refused

    def end_session(self) -> None:
        self._granted.clear()

    @asynccontextmanager
    async def time_limit(self, seconds: float) -> AsyncGenerator[None]:
        """A timeout whose clock stands still while the user decides."""
        try:
            async with asyncio.timeout(seconds) as self._timer:
                yield
        finally:
            self._timer = None

    async def _ask(self, approver: Approver, proposal: Proposal) -> Decision:
        if (timer := self._timer) is None:
            return await approver(proposal)
        now = asyncio.get_running_loop().time
        left = (timer.when() or 0) - now()
        timer.reschedule(None)
        decision = await approver(proposal)
        timer.reschedule(now() + left)
        return decision
