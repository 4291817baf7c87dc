"""Runs blocking work on threads, so that it does not hold up Ctrl-C."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def start(work: Callable[[], T]) -> Future[T]:
    """Run `work` on a daemon thread. An executor's threads would be waited for at exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


async def off_loop(work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    return await asyncio.wrap_future(start(lambda: work(*arguments, **keywords)))
