"""What goes into the ledger and comes out of it: tokens, money, and what they are booked under."""

from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from typing import Literal

Outcome = Literal["complete", "interrupted", "failed"]

Grouping = Literal["day", "session", "model", "scope", "project", "script", "task"]

NANO = Decimal("1e-9")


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

    # The same calls with all that the memory holds; with that cut to the model's window; with this session alone.
    full_context_tokens: int = 0
    windowed_context_tokens: int = 0
    session_context_tokens: int = 0

    cache_write_tokens: int = 0
    """The provider's count of the prompt's tokens that it added to its cache."""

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


@dataclass(frozen=True)
class Rates:
    """Dollars for a million tokens."""

    input_price: float
    cached_price: float
    output_price: float
    write_price: float | None = None
    """For adding to the cache, where that is not the price of any other input."""
    tiers: tuple[tuple[int, "Rates"], ...] = ()
    """In rising order. If a prompt has more than so many tokens, the whole call pays those rates."""
    shortest_cached: int = 1_024
    """The provider caches no prompt of fewer tokens."""

    def tier(self, prompt: int) -> "Rates":
        return next((rates for above, rates in reversed(self.tiers) if prompt > above), self)

    def cost(self, prompt: int, cached: int, completion: int, written: int = 0, for_an_hour: int = 0) -> Decimal:
        """The prompt includes what was read from the cache and written to it, of which some may be `for_an_hour`."""
        rates = self.tier(prompt)
        parts = (
            (max(prompt - cached - written, 0), rates.input_price),
            (cached, rates.cached_price),
            (written - for_an_hour, rates.input_price if rates.write_price is None else rates.write_price),
            (for_an_hour, 2 * rates.input_price),  # Anthropic's rule, for all of its models
            (completion, rates.output_price),
        )
        return (sum((tokens * Decimal(str(price)) for tokens, price in parts), Decimal(0)) / 10**6).quantize(NANO)

    def cost_with_cache(self, prompt: int, repeated: int, completion: int) -> Decimal:
        """For a client that caches every prompt. The first `repeated` tokens of this one were sent a moment ago."""
        cached = repeated if repeated >= self.shortest_cached else 0
        return self.cost(prompt, cached, completion, prompt - cached if prompt >= self.shortest_cached else 0)


@dataclass(frozen=True)
class Account:
    """What a call is booked under."""

    session: str
    task: str | None = None
    script: str | None = None


@dataclass(frozen=True)
class Selected:
    """Which of the user's calls. None is any. The time runs up to `until`, without it."""

    scope: str | None = None
    session: str | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Supplied:
    """The memories that one client was given in one project, by a hook or by MCP. The client's own model pays."""

    door: str
    client: str | None
    project: str | None
    times: int
    tokens: int


@dataclass(frozen=True)
class Spending:
    """Some calls, and what each baseline would have cost for those of them that have a price."""

    key: str = ""
    usage: Usage = Usage()
    full_context_usd: Decimal = Decimal(0)
    full_context_cached_usd: Decimal = Decimal(0)
    windowed_context_usd: Decimal = Decimal(0)
    session_context_usd: Decimal = Decimal(0)
    session_context_cached_usd: Decimal = Decimal(0)

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(self.key, *(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)[1:]))
