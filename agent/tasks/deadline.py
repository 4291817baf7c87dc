"""One time limit over several pieces of work."""

import asyncio
import time
from collections.abc import Awaitable
from typing import TypeVar

from ..errors import LimitReached

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._start = time.monotonic()

    async def keep(self, work: Awaitable[T]) -> T:
        if self._seconds is None:
            return await work
        try:
            async with asyncio.timeout(self._start + self._seconds - time.monotonic()):
                return await work
        except TimeoutError:
            raise LimitReached(
                f"Stopped at the time limit of {self._seconds:g} s.\nRaise --timeout to allow more."
            ) from None
