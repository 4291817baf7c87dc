"""A wrapper around a model that books each call in the ledger."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Any

from ...memory import Account, Ledger, Outcome, Usage, count_tokens
from ...tools.threads import off_loop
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
        """Before a call. Raises if it would pass a limit, and returns each warning once."""
        return await off_loop(self._budget.check, prompt, self.model, self._ledger) if self._budget.has_limits else []

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        async with self._booked(prompt, reply), aclosing(self.model.stream(prompt, reply)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def whole(self, prompt: Prompt, reply: Reply) -> Any:
        async with self._booked(prompt, reply):
            return await self.model.whole(prompt, reply)

    async def complete(self, messages: list[Message], counts: Usage) -> str:
        """A call outside any cycle."""
        await self.check(prompt := Prompt(messages, [], counts))
        return "".join([text async for _, text in self.stream(prompt, Reply())])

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
                self._budget.spent += usage
                rates = self.model.profile.rates
                await off_loop(self._ledger.record, self._account, self.model.name, outcome, usage, rates, time.time())

    def _usage(self, prompt: Prompt, reply: Reply) -> Usage:
        counts, rates = reply.counts or _estimate(prompt, reply), self.model.profile.rates
        return replace(
            prompt.counts,
            calls=1,
            estimated_calls=int(reply.counts is None),
            unpriced_calls=int(rates is None),
            priced_usd=rates.cost(counts.prompt, counts.cached, counts.completion) if rates else Decimal(0),
            prompt_tokens=counts.prompt,
            cached_tokens=counts.cached,
            completion_tokens=counts.completion,
            reasoning_tokens=counts.reasoning,
        )


def _estimate(prompt: Prompt, reply: Reply) -> ReportedCounts:
    reasoning = count_tokens(reply.reasoning)
    return ReportedCounts(prompt.counts.sent_tokens, 0, reply.message().output_tokens + reasoning, reasoning)
