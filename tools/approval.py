"""Approval of tool calls. A tool says what it is about to do, and goes on only if that is granted."""

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from .folder import Folder
from .session_patterns import SessionPattern, is_covered, patterns_to_offer
from .threads import off_loop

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
    """The commands that a grant for the session would allow, where `*` stands for operands but for no option.

    With none, it allows only this very command.
    """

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
    """Split one value of `--allow` into its grants."""
    return [grant for each in _GRANT.findall(text) if (grant := each.strip())]


def command_pattern(grant: str) -> str:
    """Return the pattern in a grant such as `shell:git status *`, or "" for any other grant."""
    tool, _, place = grant.partition(":")
    return place if tool == SHELL and place != ANYWHERE else ""


class Approvals:
    def __init__(self, allowed: Iterable[str] = (), approver: Approver | None = None) -> None:
        self.allowed = tuple(allowed)
        self.refusals: list[Proposal] = []
        self._approver = approver
        self._granted: set[tuple[str, str]] = set()
        self._granted_patterns: list[SessionPattern] = []
        self._timer: asyncio.Timeout | None = None

    def covers(self, proposal: Proposal, folder: Folder | None = None) -> bool:
        """Whether the proposal is already granted. A command would run in `folder`, by default the current one."""
        if proposal.always_asks:
            return False
        for grant in self.allowed:
            pattern, _, place = grant.partition(":")
            fits = place in (ANYWHERE, proposal.place) if place else not proposal.caution
            if fits and fnmatchcase(proposal.tool, pattern):
                return True
        if _session_grant(proposal) in self._granted:
            return True
        if proposal.tool != SHELL or not (self._written_patterns() or self._granted_patterns):
            return False
        return is_covered(
            proposal.detail, self._written_patterns(), self._granted_patterns, folder or _current_folder()
        )

    async def require(self, proposal: Proposal, folder: Folder | None = None) -> None:
        """Ask the user unless the proposal is already granted. Raise `Refused` if they do not allow it."""
        # A command's check may walk a large folder.
        if await off_loop(self.covers, proposal, folder) if proposal.tool == SHELL else self.covers(proposal):
            return
        offered: tuple[SessionPattern, ...] = ()
        if proposal.tool == SHELL and self._approver:
            known = self._written_patterns(), self._granted_patterns
            offered = await off_loop(patterns_to_offer, proposal.detail, *known, folder or _current_folder())
            proposal = replace(proposal, patterns=tuple(dict.fromkeys(map(str, offered))))
        decision = await self._ask(self._approver, proposal) if self._approver else "no"
        if decision == "session":
            self._granted.add(_session_grant(proposal))
            self._granted_patterns += offered
        elif decision != "once":
            self.refusals.append(proposal)
            raise Refused(decision.reason if isinstance(decision, Refusal) else "")

    def end_session(self) -> None:
        self._granted.clear()
        self._granted_patterns.clear()

    @asynccontextmanager
    async def time_limit(self, seconds: float) -> AsyncGenerator[None]:
        """Limit a call's time, with a clock that stands still while the user decides."""
        try:
            async with asyncio.timeout(seconds) as self._timer:
                yield
        finally:
            self._timer = None

    def _written_patterns(self) -> list[str]:
        return list(filter(None, map(command_pattern, self.allowed)))

    async def _ask(self, approver: Approver, proposal: Proposal) -> Decision:
        if (timer := self._timer) is None:
            return await approver(proposal)
        now = asyncio.get_running_loop().time
        left = (timer.when() or 0) - now()
        timer.reschedule(None)
        decision = await approver(proposal)
        timer.reschedule(now() + left)
        return decision


def _current_folder() -> Folder:
    return Folder(Path.cwd())


def _session_grant(proposal: Proposal) -> tuple[str, str]:
    """Return what a grant for the session covers beside its patterns: the tool, and its command or place."""
    return proposal.tool, proposal.detail if proposal.tool == SHELL else proposal.place
