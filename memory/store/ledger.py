"""One row for each call to a provider: what was sent, what the baselines would have sent, and the price."""

import time
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any, Literal

from .database import Database, Owner, insert

Outcome = Literal["complete", "interrupted", "failed"]

Grouping = Literal["day", "session", "model", "scope", "script", "task"]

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
# In millionths of a dollar: the replies, which every baseline pays for alike, and then each one's prompts.
# No baseline does upkeep. With a prompt cache, all but the new message is read at the cached rate.
_BASELINE_COSTS = (
    "CASE upkeep_tokens WHEN 0 THEN completion_tokens * output_price END",
    "full_context_tokens * input_price",
    "(full_context_tokens - message_tokens) * cached_price + message_tokens * input_price",
    "windowed_context_tokens * input_price",
    "session_context_tokens * input_price",
)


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


@dataclass(frozen=True)
class Selected:
    """Which of the user's calls. None is any. The time runs up to `until`, without it."""

    scope: str | None = None
    session: str | None = None
    since: datetime | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Line:
    """Some calls, and what each baseline would have cost for those of them that have a price."""

    key: str = ""
    usage: Usage = Usage()
    full_context_usd: Decimal = Decimal(0)
    full_context_cached_usd: Decimal = Decimal(0)
    windowed_context_usd: Decimal = Decimal(0)
    session_context_usd: Decimal = Decimal(0)

    def __add__(self, other: "Line") -> "Line":
        return Line(self.key, *(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)[1:]))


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

    def report(self, by: Grouping, selected: Selected) -> list[Line]:
        if by != "day":
            return self._lines(by, selected)
        # A day is local, which SQL cannot tell. One range of the index for each also spares it a sort.
        lines: list[Line] = []
        while first := self.span(selected):
            day = datetime.fromtimestamp(first[0]).astimezone().date()
            end = datetime.combine(day + timedelta(1), datetime.min.time()).astimezone()
            within = replace(selected, until=min(end, selected.until or end))
            lines += [replace(line, key=day.isoformat()) for line in self._lines("''", within)]
            selected = replace(selected, since=end)
        return lines

    def span(self, selected: Selected) -> tuple[float, float] | None:
        """The times of the first call and the last."""
        condition, values = self._where(selected)
        with self._database.read() as db:
            ends = [
                db.execute(f"SELECT at FROM ledger WHERE {condition} ORDER BY at {order} LIMIT 1", values).fetchone()
                for order in ("ASC", "DESC")
            ]
        return (ends[0][0], ends[1][0]) if ends[0] else None

    def timeline(self, selected: Selected, points: int) -> list[tuple[datetime, Line]]:
        """Equal slices of the time, each by its end."""
        if (span := self.span(selected)) is None:
            return []
        edges = [
            datetime.fromtimestamp(span[0] - 0.001 + (span[1] - span[0] + 0.002) * step / points).astimezone()
            for step in range(points + 1)
        ]
        edges[0], edges[-1] = max(edges[0], selected.since or edges[0]), min(edges[-1], selected.until or edges[-1])
        return [
            (end, line)
            for start, end in pairwise(edges)
            for line in self._lines("''", replace(selected, since=start, until=end))
        ]

    def _lines(self, key: str, selected: Selected) -> list[Line]:
        condition, values = self._where(selected)
        sums = ", ".join(
            f"coalesce(sum({each}), 0)" for each in ("estimated", "cost_nanodollars", *_COUNTS, *_BASELINE_COSTS)
        )
        with self._database.read() as db:
            rows = db.execute(
                f"""SELECT {key}, count(*), count(cost_nanodollars), {sums} FROM ledger
                    WHERE {condition} {"GROUP BY 1" * key.isalpha()}""",
                values,
            ).fetchall()
        return [_line(*row) for row in rows if row[1]]

    def _where(self, selected: Selected) -> tuple[str, list[object]]:
        since, until = (each and each.timestamp() for each in (selected.since, selected.until))
        filters = {
            "user_id =": self._owner.user,
            "scope =": selected.scope,
            "session =": selected.session,
            "at >=": since,
            "at <": until,
        }
        chosen = {test: value for test, value in filters.items() if value is not None}
        return " AND ".join(f"{test} ?" for test in chosen), list(chosen.values())


def _line(key: str | None, calls: int, priced: int, estimated: int, cost: int, *sums: Any) -> Line:
    counts = dict(zip(_COUNTS, sums, strict=False))
    output, *prompts = sums[len(_COUNTS) :]
    usage = Usage(calls, estimated, calls - priced, cost * _NANO, **counts)
    return Line(key or "", usage, *(round((prompt + output) * 1_000) * _NANO for prompt in prompts))
