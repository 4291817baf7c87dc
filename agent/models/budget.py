"""Holds the work to its cost limits."""

from datetime import datetime
from decimal import Decimal

from ...memory import Ledger, Usage
from ..errors import LimitReached
from .messages import Prompt
from .model import Model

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
        rates = model.profile.rates
        upcoming = rates.cost(prompt.counts.sent_tokens, 0, 0) if rates else 0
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
        named = {"--max-cost": self._limit, "monthly_budget": self._monthly}
        limits = [name for name, limit in named.items() if limit is not None]
        if limits and not rates:
            unenforced = f"{' and '.join(limits)} cannot be enforced"
            warnings[model.name] = f"The price of {model.name} is unknown, so {unenforced}. Set it under 'prices'."
        new = [text for key, text in warnings.items() if key not in self._warned]
        self._warned.update(warnings)
        return new


def start_of_month() -> datetime:
    return datetime.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0).astimezone()
