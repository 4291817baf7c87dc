"""Holds the work to its limits of cost and time, also while several calls are under way."""

import asyncio
import secrets
import threading
import time
from collections.abc import AsyncGenerator, Awaitable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from ...memory import Ledger
from ...memory.base.usage import Usage
from ...tools.threads import off_loop, start
from ..errors import LimitReached
from .messages import Prompt
from .model import Model

_WARN_FROM = Decimal("0.8")
_LONGEST_REPLY = 128_000
_MOST_CHOICES = 128
_LONGEST_WAIT = 120
_SECONDS_BETWEEN_TRIES = 0.2
_SECONDS_TO_SETTLE = 60

T = TypeVar("T")


class Budget:
    """The limits on what one command may spend over all of its cycles, and the user in a month.

    A call goes ahead if its prompt fits beside what is spent and the most that the calls under way may cost. So calls
    that run together pass a limit by no more than calls in turn would: by the last one's reply.
    """

    def __init__(self, max_cost: float | None, monthly: float | None) -> None:
        self._limit, self._monthly = (None if each is None else Decimal(str(each)) for each in (max_cost, monthly))
        self.has_limits = max_cost is not None or monthly is not None
        self._warned: set[str] = set()
        self._reserved: dict[str, Decimal] = {}
        self._lock = threading.Lock()
        self.spent = Usage()
        self.plain_usd = Decimal(0)
        """What a chat with no memory would have paid for the same calls."""

    def check(self, prompt: Prompt, model: Model, ledger: Ledger) -> list[str]:
        """Raise LimitReached if the prompt alone would pass a limit. Return the warnings not given before."""
        upcoming, most = _price(prompt, model)
        warnings: dict[str, str] = {}
        self._left_of_limit(upcoming)
        if self._monthly is not None and most:
            month = self._monthly - _left_of_month(self._monthly, upcoming, ledger)
            if month >= _WARN_FROM * self._monthly:
                warnings["month"] = f"Warning: {_month_so_far(month, self._monthly)}."
        named = {"--max-cost": self._limit, "monthly_budget": self._monthly}
        limits = [name for name, limit in named.items() if limit is not None]
        if limits and not model.profile.rates:
            unenforced = f"{' and '.join(limits)} cannot be enforced"
            warnings[model.name] = f"The price of {model.name} is unknown, so {unenforced}. Set it under 'prices'."
        with self._lock:
            new = [text for key, text in warnings.items() if key not in self._warned]
            self._warned.update(warnings)
        return new

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.spent += usage

    def compare(self, plain_usd: Decimal) -> None:
        with self._lock:
            self.plain_usd += plain_usd

    @asynccontextmanager
    async def reserved(self, prompt: Prompt, model: Model, ledger: Ledger) -> AsyncGenerator[None]:
        """Reserve a call's highest cost while it runs. Wait if only other reservations leave no room for it."""
        upcoming, most = _price(prompt, model)
        if not (self.has_limits and most):
            yield
            return
        call, deadline = secrets.token_hex(8), time.monotonic() + _LONGEST_WAIT

        def reserve() -> bool:
            until = time.time() + model.settings.reply_timeout + _SECONDS_TO_SETTLE
            return self._reserve(call, upcoming, most, ledger, until)

        attempt = start(reserve)
        try:
            while not await asyncio.wrap_future(attempt):
                if time.monotonic() > deadline:
                    raise LimitReached(
                        "Stopped: calls that are still under way may use up the rest of the budget.\n"
                        "Try again when they have ended, or raise the limit."
                    )
                await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
                attempt = start(reserve)
            yield
        finally:
            await off_loop(self._release, call, attempt, ledger)

    def _reserve(self, call: str, upcoming: Decimal, most: Decimal, ledger: Ledger, until: float) -> bool:
        with self._lock:
            if sum(self._reserved.values()) + upcoming > self._left_of_limit(upcoming):
                return False
            self._reserved[call] = most
        if self._monthly is None:
            return True
        with ledger.writing():  # other processes share the month
            if ledger.reserved(time.time()) + upcoming <= _left_of_month(self._monthly, upcoming, ledger):
                ledger.reserve(call, min(most, self._monthly), until)
                return True
        with self._lock:
            del self._reserved[call]
        return False

    def _release(self, call: str, attempt: Future[bool], ledger: Ledger) -> None:
        # A hang-up does not stop the thread that is reserving, so its end is waited for.
        succeeded = attempt.exception() is None and attempt.result()
        with self._lock:
            self._reserved.pop(call, None)
        if succeeded and self._monthly is not None:
            ledger.release(call, time.time())

    def _left_of_limit(self, upcoming: Decimal) -> Decimal:
        if self._limit is None:
            return Decimal("Infinity")
        if (spent := self.spent.priced_usd) + upcoming > self._limit:
            raise LimitReached(
                f"Stopped at the cost limit of ${self._limit:f}: ${spent:.4f} is spent, and the next "
                "call would pass it.\nRaise --max-cost to go on."
            )
        return self._limit - spent


class Deadline:
    """One time limit over several pieces of work."""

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


def start_of_month() -> datetime:
    return datetime.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0).astimezone()


def _left_of_month(budget: Decimal, upcoming: Decimal, ledger: Ledger) -> Decimal:
    if (spent := ledger.cost_since(start_of_month())) + upcoming > budget:
        raise LimitReached(
            f"Stopped: {_month_so_far(spent, budget)}, and the next call would pass it.\nRaise monthly_budget to go on."
        )
    return budget - spent


def _month_so_far(spent: Decimal, budget: Decimal) -> str:
    return f"${spent:.4f} of the monthly budget of ${budget:f} is spent"


def _price(prompt: Prompt, model: Model) -> tuple[Decimal, Decimal]:
    """Return the price of the prompt with nothing cached, and that price with the longest reply added."""
    if (rates := model.profile.rates) is None:
        return Decimal(0), Decimal(0)
    asked = {"max_tokens": model.settings.max_reply_tokens} if prompt.parameters is None else prompt.parameters
    cap = asked.get("max_completion_tokens") or asked.get("max_tokens")
    reply = _at_most(cap, _LONGEST_REPLY) * _at_most(asked.get("n") or 1, _MOST_CHOICES)
    sent = prompt.counts.sent_tokens
    written = sent if sent >= rates.shortest_cached else 0
    return rates.cost(sent, 0, 0, written), rates.cost(sent, 0, reply, written)


def _at_most(asked: object, most: int) -> int:
    return asked if isinstance(asked, int) and 0 < asked < most else most
