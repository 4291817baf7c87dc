"""Books each provider call in the ledger, and holds the work to its cost limit."""

from dataclasses import replace
from decimal import Decimal

from ..memory.store.ledger import Account, Ledger, Outcome, Usage
from ..memory.tokens import count_tokens
from .errors import LimitReached
from .messages import Prompt
from .models.gateway import Model
from .models.reply import Reply, ReportedCounts


class Budget:
    """What one command may spend, over all of its cycles."""

    def __init__(self, max_cost: float | None) -> None:
        self._limit = None if max_cost is None else Decimal(str(max_cost))
        self._warned: set[str] = set()
        self.spent = Usage()

    def check(self, prompt: Prompt, model: Model) -> str | None:
        """Raises if the prompt alone would pass the limit. Returns a warning, once, if there is no telling."""
        if self._limit is None:
            return None
        upcoming = model.rates.cost(prompt.counts.sent_tokens, 0, 0) if model.rates else 0
        if self.spent.priced_usd + upcoming > self._limit:
            raise LimitReached(
                f"Stopped at the cost limit of ${self._limit:f}: ${self.spent.priced_usd:.4f} is spent, and the next "
                "call would pass it.\nRaise --max-cost to go on."
            )
        if model.rates or model.name in self._warned:
            return None
        self._warned.add(model.name)
        return f"The price of {model.name} is unknown, so --max-cost cannot be enforced. Set it under 'prices'."


class Meter:
    """One cycle's spending."""

    def __init__(self, ledger: Ledger, account: Account, budget: Budget) -> None:
        self._ledger = ledger
        self._account = account
        self.budget = budget
        self.spent = Usage()

    def charge(self, model: Model, prompt: Prompt, reply: Reply, outcome: Outcome) -> Usage:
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
        self.budget.spent += usage
        self._ledger.record(self._account, model.name, outcome, usage, model.rates)
        return usage


def _estimate(prompt: Prompt, reply: Reply) -> ReportedCounts:
    reasoning = count_tokens(reply.reasoning)
    return ReportedCounts(prompt.counts.sent_tokens, 0, reply.message().output_tokens + reasoning, reasoning)
