"""`Agent`, by which a Python program asks camer questions and gives it tasks."""

import os
from collections.abc import AsyncGenerator
from typing import Any, Self

from ..tools.approval import Approver
from .cycle.chat import Request
from .events import Event, Result
from .session import Session
from .settings.loading import settings_from


class Agent:
    """An assistant with a memory, for one session. It takes one message at a time.

    Keyword arguments are settings, such as `model=` or `store=`, and rank as the command line's flags do.
    `approve` is awaited with a `Proposal` for what `allow=` does not cover, and returns "once", "session", "no"
    or a `Refusal` with a reason for the model.
    """

    def __init__(
        self,
        *,
        session: str | None = None,
        config: str | os.PathLike[str] | None = None,
        save: bool = True,
        approve: Approver | None = None,
        **settings: Any,
    ) -> None:
        mode = "save" if save else "no-save"
        self._session = Session(
            settings_from(config, **settings), name=session, door="library", mode=mode, approver=approve
        )

    @property
    def session(self) -> str:
        return self._session.name

    def stream(self, message: str) -> AsyncGenerator[Event]:
        """Run one cycle, as events that end with `Done`. Raises `ModelError` or `LimitReached` if no answer comes."""
        return self._session.stream(Request(message))

    def ask(self, message: str) -> Result:
        """Run one cycle and return its result, for code that has no event loop of its own."""
        return self._finish(Request(message))

    def task(self, goal: str) -> Result:
        """Work until the goal is met. Raises `GaveUp` or `LimitReached` if it is not."""
        return self._finish(Request(goal, is_task=True))

    def _finish(self, request: Request) -> Result:
        async def finish() -> Result:
            async for _ in self._session.stream(request):
                pass
            return self._session.result

        return self._session.run(finish())

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
