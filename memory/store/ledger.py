"""One row for each call to a provider: what was sent, what the baselines would have sent, and the price."""

import time
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from decimal import Decimal
from typing import Literal

from .database import Database, Owner, insert

Outcome = Literal["complete", "interrupted", "failed"]

_NANO = Decimal("1e-9")


@dataclass(frozen=True)
class Usage:
    """Tokens and money, for one call or summed over many."""

    calls: int = 0
    estimated_calls: int = 0
    """Calls for which the provider reported no counts, so ours stand in."""
    unpriced_calls: int = 0
    priced_usd: Decimal = Decimal(0)

    # The provider's counts. Cached tokens are part of the prompt, and reasoning tokens of the completion.
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0

    # Our counts of what was sent, by part.
    instruction_tokens: int = 0
    tool_tokens: int = 0
    memory_tokens: int = 0
    recent_tokens: int = 0
    message_tokens: int = 0
    upkeep_tokens: int = 0

    # The same calls with the whole history; with that cut to the model's window; with this session's alone.
    full_context_tokens: int = 0
    windowed_context_tokens: int = 0
    session_context_tokens: int = 0

    @property
    def sent_tokens(self) -> int:
        fixed = self.instruction_tokens + self.tool_tokens + self.message_tokens
        return fixed + self.memory_tokens + self.recent_tokens + self.upkeep_tokens

    @property
    def saved_tokens(self) -> int:
        """Negative on the first turns."""
        return self.full_context_tokens - self.sent_tokens

    @property
    def cost_usd(self) -> Decimal | None:
        """None if any call had no known price."""
        return None if self.unpriced_calls else self.priced_usd

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{field.name: getattr(self, field.name) + getattr(other, field.name) for field in fields(self)})


_COUNTS = [field.name for field in fields(Usage) if field.name.endswith("_tokens")]


@dataclass(frozen=True)
class Rates:
    """Dollars for a million tokens."""

    input_price: float
    cached_price: float
    output_price: float

    def cost(self, prompt: int, cached: int, completion: int) -> Decimal:
        parts = ((prompt - cached, self.input_price), (cached, self.cached_price), (completion, self.output_price))
        return (sum((tokens * Decimal(str(price)) for tokens, price in parts), Decimal(0)) / 10**6).quantize(_NANO)


@dataclass(frozen=True)
class Account:
    """What a call is booked under."""

    session: str
    task: str | None = None
    script: str | None = None


class Ledger:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def record(self, account: Account, model: str, outcome: Outcome, usage: Usage, rates: Rates | None) -> None:
        with self._database.write() as db:
            insert(
                db,
                "ledger",
                user_id=self._owner.user,
                scope=self._owner.scope,
                at=time.time(),
                model=model,
                outcome=outcome,
                estimated=usage.estimated_calls,
                cost_nanodollars=None if usage.cost_usd is None else int(usage.cost_usd / _NANO),
                **asdict(account),
                **{name: getattr(usage, name) for name in _COUNTS},
                **(asdict(rates) if rates else {}),
            )

    def cost_since(self, start: datetime) -> Decimal:
        with self._database.read() as db:
            sql = "SELECT coalesce(sum(cost_nanodollars), 0) FROM ledger WHERE user_id = ? AND at >= ?"
            return db.execute(sql, (self._owner.user, start.timestamp())).fetchone()[0] * _NANO

    def total(self, *, scope: str | None = None, session: str | None = None) -> Usage:
        """All of the user's spending, in every scope unless one is named."""
        filters = {"user_id": self._owner.user, "scope": scope, "session": session}
        chosen = {column: value for column, value in filters.items() if value is not None}
        sums = ", ".join(f"coalesce(sum({name}), 0)" for name in ("estimated", "cost_nanodollars", *_COUNTS))
        with self._database.read() as db:
            calls, priced, estimated, cost, *counts = db.execute(
                f"""SELECT count(*), count(cost_nanodollars), {sums} FROM ledger
                    WHERE {" AND ".join(f"{column} = ?" for column in chosen)}""",
                list(chosen.values()),
            ).fetchone()
        return Usage(calls, estimated, calls - priced, cost * _NANO, **dict(zip(_COUNTS, counts, strict=True)))
