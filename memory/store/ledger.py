"""One row for each call to a provider: what was sent, what the baselines would have sent, and the price."""

from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from ..usage import NANO, Account, Grouping, Outcome, Rates, Selected, Spending, Usage
from . import ledger_totals
from .ledger_totals import COUNTS, MEASURES
from .table import Table

_SUMS = ", ".join(f"sum({name})" for name in MEASURES)


class Ledger(Table):
    def snapshot(self) -> AbstractContextManager[object]:
        return self._database.read()

    def record(
        self, account: Account, model: str, outcome: Outcome, usage: Usage, rates: Rates | None, at: float
    ) -> None:
        with self._database.write() as db:
            call = self._insert(
                "ledger",
                user_id=self._owner.user,
                scope=self._owner.scope,
                at=at,
                model=model,
                outcome=outcome,
                estimated=usage.estimated_calls,
                cost_nanodollars=None if usage.cost_usd is None else int(usage.cost_usd / NANO),
                **asdict(account),
                **{name: getattr(usage, name) for name in COUNTS},
                **(asdict(rates) if rates else {}),
            )
            ledger_totals.add(db, call, at)

    def cost_since(self, start: datetime) -> Decimal:
        return self.total(Selected(since=start)).usage.priced_usd

    def total(self, selected: Selected) -> Spending:
        calls, values = ledger_totals.calls(self._owner.user, selected, None)
        sums = self._one(f"SELECT {_SUMS} FROM ({calls}) AS calls", *values)
        return _spending("", *sums) if sums[0] else Spending()

    def report(self, by: Grouping, selected: Selected, limit: int | None = None) -> list[Spending]:
        """Days come in order, and all of them. Otherwise it is the `limit` that cost most, dearest first."""
        if by == "day":
            return self._days(selected)
        calls, values = ledger_totals.calls(self._owner.user, selected, by)
        sql = f"""SELECT label, {_SUMS} FROM ({calls}) AS calls GROUP BY label
                  ORDER BY sum(cost_nanodollars) DESC, sum(prompt_tokens) DESC, label
                  {f"LIMIT {limit}" if limit else ""}"""
        rows = self._all(sql, *values)
        return [_spending(*row) for row in rows]

    def timeline(self, selected: Selected, points: int) -> list[tuple[datetime, Spending]]:
        """Equal slices of the time, each by its end. Those without a call are left out."""
        first, last = self._time_of(selected, "ASC"), self._time_of(selected, "DESC")
        if first is None or last is None:
            return []
        edges = [
            datetime.fromtimestamp(first - 0.001 + (last - first + 0.002) * step / points).astimezone()
            for step in range(points + 1)
        ]
        edges[0], edges[-1] = max(edges[0], selected.since or edges[0]), min(edges[-1], selected.until or edges[-1])
        slices = [(end, self.total(replace(selected, since=start, until=end))) for start, end in pairwise(edges)]
        return [(end, line) for end, line in slices if line.usage.calls]

    def _days(self, selected: Selected) -> list[Spending]:
        # A day is local, which SQL cannot tell.
        lines: list[Spending] = []
        while (first := self._time_of(selected, "ASC")) is not None:
            day = datetime.fromtimestamp(first).astimezone().date()
            end = datetime.combine(day + timedelta(1), datetime.min.time()).astimezone()
            line = self.total(replace(selected, until=min(end, selected.until or end)))
            lines.append(replace(line, key=day.isoformat()))
            selected = replace(selected, since=end)
        return lines

    def _time_of(self, selected: Selected, order: str) -> float | None:
        values: list[object] = []
        condition = ledger_totals.where(self._owner.user, selected, *ledger_totals.bounds(selected), values)
        row = self._one(f"SELECT at FROM ledger WHERE {condition} ORDER BY at {order} LIMIT 1", *values)
        return row and row[0]


def _spending(key: str, calls: int, priced: int, estimated: int, cost: int, *sums: Any) -> Spending:
    counts = dict(zip(COUNTS, sums, strict=False))
    replies, *prompts = sums[len(COUNTS) :]
    usage = Usage(calls, estimated, calls - priced, cost * NANO, **counts)
    return Spending(key, usage, *(round((prompt + replies) * 1_000) * NANO for prompt in prompts))
