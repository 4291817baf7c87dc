"""A wrapper around a model that holds each call to the budget, and books it in the ledger."""

import asyncio
import time
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ...memory import Ledger
from ...memory.base.tokens import count_tokens
from ...memory.base.usage import Account, Outcome, Usage
from ...tools.threads import off_loop, start
from ..errors import ModelError
from .budget import Budget
from .messages import Message, Prompt
from .model import Model
from .reply import Reply, ReportedCounts


class MeteredModel:
    def __init__(self, model: Model, ledger: Ledger, account: Account, budget: Budget) -> None:
        self.model = model
        self._ledger = ledger
        self._account = account
        self._budget = budget
        self.spent = self.last = Usage()

    async def check(self, prompt: Prompt) -> list[str]:
        """Raise LimitReached if the call would pass a limit. Return the warnings not given before.

        It reserves nothing, since a caller may stop here. The call does, and raises too if others took what was left.
        """
        return await off_loop(self._budget.check, prompt, self.model, self._ledger) if self._budget.has_limits else []

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        async with self.metered(prompt, reply), aclosing(self.model.stream(prompt, reply)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def whole(self, prompt: Prompt, reply: Reply) -> Any:
        async with self.metered(prompt, reply):
            return await self.model.whole(prompt, reply)

    async def complete(self, messages: list[Message], counts: Usage) -> str:
        """Make one call outside any cycle, and return its text."""
        await self.check(prompt := Prompt(messages, [], counts))
        return "".join([text async for _, text in self.stream(prompt, Reply())])

    @asynccontextmanager
    async def metered(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[None]:
        async with self._budget.reserved(prompt, self.model, self._ledger), self._booked(prompt, reply):
            yield

    @asynccontextmanager
    async def _booked(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[None]:
        outcome: Outcome | None = "interrupted"
        try:
            yield
            outcome = "complete"
        except ModelError:
            outcome = "failed" if reply.accepted else None  # a refused request is not billed
            raise
        finally:
            if outcome:
                self.last = usage = self._usage(prompt, reply)
                self.spent += usage
                self._budget.spend(usage)
                booking = (self._account, self.model.name, outcome, usage, self.model.profile.rates, time.time())
                await _finish_booking(start(lambda: self._budget.compare(self._ledger.record(*booking))))

    def _usage(self, prompt: Prompt, reply: Reply) -> Usage:
        counts, rates = reply.counts or _estimate(prompt, reply), self.model.profile.rates
        return replace(
            prompt.counts,
            calls=1,
            estimated_calls=int(reply.counts is None),
            unpriced_calls=int(rates is None),
            priced_usd=sum(map(self._cost, counts.iterations or [counts]), Decimal(0)) if rates else Decimal(0),
            prompt_tokens=counts.prompt,
            cached_tokens=counts.cached,
            cache_write_tokens=counts.cache_write,
            completion_tokens=counts.completion,
            reasoning_tokens=counts.reasoning,
        )

    def _cost(self, counts: ReportedCounts) -> Decimal:
        rates = self.model.rates_of(counts.model)
        sizes = counts.prompt, counts.cached, counts.completion, counts.cache_write, counts.hourly_write
        return rates.cost(*sizes) if rates else Decimal(0)


async def _finish_booking(booking: Future[None]) -> None:
    """Wait for the booking even when cancelled, so that the reservation lasts until the cost is in the ledger."""
    try:
        await asyncio.wrap_future(booking)
    except asyncio.CancelledError:
        await off_loop(booking.exception)
        raise


def _estimate(prompt: Prompt, reply: Reply) -> ReportedCounts:
    reasoning = count_tokens(reply.reasoning)
    return ReportedCounts(prompt.counts.sent_tokens, 0, reply.message().output_tokens + reasoning, reasoning)
