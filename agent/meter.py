"""Books each provider call in the ledger, and holds the work to its cost limit."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from ..memory.store.ledger import Ledger
from ..memory.store.usage import Account, Outcome, Usage
from ..memory.tokens import count_tokens
from .errors import LimitReached, ModelError
from .messages import Prompt
from .models.gateway import Model
from .models.reply import Reply, ReportedCounts

_WARN_FROM = Decimal("0.8")


class Budget:
    """What one command may spend over all of its cycles, and the user in a month."""

    def __init__(self, max_cost: float | None, monthly: float | None) -> None:
        self._limit, self._monthly = (None if each is None else Decimal(str(each)) for each in (max_cost, monthly))
        self.has_limits = max_cost is not None or monthly is not None
        self._warned: set[str] = set()
        self.spent = Usage()

    def check(self, prompt: Prompt, model: Model, ledger: Ledger) -> list[str]:
        """Raises if the prompt alone would pass a limit. Returns each warning once."""
        upcoming = model.rates.cost(prompt.counts.sent_tokens, 0, 0) if model.rates else 0
        warnings: dict[str, str] = {}
        if self._limit is not None and self.spent.priced_usd + upcoming > self._limit:
            raise LimitReached(
                f"Stopped at the cost limit of ${self._limit:f}: ${self.spent.priced_usd:.4f} is spent, and the next "
                "call would pass it.\nRaise --max-cost to go on."
            )
        if self._monthly is not None and upcoming:
            month = ledger.cost_since(start_of_month())
            standing = f"${month:.4f} of the monthly budget of ${self._monthly:f} is spent"
            if month + upcoming > self._monthly:
                raise LimitReached(
                    f"Stopped: {standing}, and the next call would pass it.\nRaise monthly_budget to go on."
                )
            if month >= _WARN_FROM * self._monthly:
                warnings["month"] = f"Warning: {standing}."
        limits = [
            name
            for name, limit in (("--max-cost", self._limit), ("monthly_budget", self._monthly))
            if limit is not None
        ]
        if limits and not model.rates:
            unenforced = f"{' and '.join(limits)} cannot be enforced"
            warnings[model.name] = f"The price of {model.name} is unknown, so {unenforced}. Set it under 'prices'."
        new = [text for key, text in warnings.items() if key not in self._warned]
        self._warned.update(warnings)
        return new


def start_of_month() -> datetime:
    return datetime.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0).astimezone()


class Meter:
    """One cycle's spending."""

    def __init__(self, ledger: Ledger, account: Account, budget: Budget) -> None:
        self._ledger = ledger
        self._account = account
        self._budget = budget
        self.spent = self.last = Usage()

    def check(self, prompt: Prompt, model: Model) -> list[str]:
        return self._budget.check(prompt, model, self._ledger)

    async def call(self, model: Model, prompt: Prompt, reply: Reply) -> AsyncGenerator[str]:
        """Stream a reply, and book it however it ends."""
        outcome: Outcome | None = "interrupted"
        try:
            async with aclosing(model.stream(prompt, reply)) as texts:
                async for text in texts:
                    yield text
            outcome = "complete"
        except ModelError:
            outcome = "failed" if reply.accepted else None  # a refused request is not billed
            raise
        finally:
            if outcome:
                self.charge(model, prompt, reply, outcome)

    def charge(self, model: Model, prompt: Prompt, reply: Reply, outcome: Outcome) -> None:
        counts = reply.counts or _estimate(prompt, reply)
        usage = replace(
            prompt.counts,
            calls=1,
            estimated_calls=int(reply.counts is None),
            unpriced_calls=int(model.rates is None),
            priced_usd=model.rates.cost(counts.prompt, counts.cached, counts.completion) if model.rates else Decimal(0),
            prompt_tokens=counts.prompt,
            cached_tokens=counts.cached,
            completion_tokens=counts.completion,
            reasoning_tokens=counts.reasoning,
        )
        self.spent += usage
        self._budget.spent += usage
        self.last = usage
        self._ledger.record(self._account, model.name, outcome, usage, model.rates, time.time())


def _estimate(prompt: Prompt, reply: Reply) -> ReportedCounts:
    reasoning = count_tokens(reply.reasoning)
    return ReportedCounts(prompt.counts.sent_tokens, 0, reply.message().output_tokens + reasoning, reasoning)
