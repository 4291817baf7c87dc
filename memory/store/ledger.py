"""One row for each call to a provider: what was sent, what the baselines would have sent, and the price."""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, fields, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any

from ..base.errors import StoreError
from ..base.usage import NANO, Account, Grouping, Outcome, Rates, Selected, Spending, Supplied, Usage
from .changes import note_changed
from .database import Connection, Table, id_list

# Every provider keeps a prompt for five minutes. One that has just given us a hit may keep it for up to a day.
_CACHE_SECONDS, _LONGEST_CACHE_SECONDS = 300, 86_400
# A client's side requests, for a title or tags, come between those of its conversation.
_CALLS_LOOKED_BACK = 8

COUNTS = [field.name for field in fields(Usage) if field.name.endswith("_tokens")]

# In the order of `Spending`.
BASELINES = ("full_cost", "cached_cost", "windowed_cost", "session_cost", "session_cached_cost")

LABELS = ("session", "script", "project")
_PRICES = ("input_price", "cached_price", "output_price", "write_price")
CALL = (
    "scope",
    "at",
    "task",
    "model",
    "outcome",
    "estimated",
    "cost_nanodollars",
    *LABELS,
    *COUNTS,
    *_PRICES,
    *BASELINES,
)

# A column of the totals, and what one call adds to it.
MEASURES = {
    "calls": "1",
    "priced": "CASE WHEN cost_nanodollars IS NULL THEN 0 ELSE 1 END",
    "estimated": "estimated",
    "cost_nanodollars": "cost_nanodollars",
    **{name: name for name in COUNTS},
    # In millionths of a dollar: the replies, and then what each baseline pays on top. No baseline does upkeep.
    "replies_cost": "CASE upkeep_tokens WHEN 0 THEN completion_tokens * output_price END",
    **{name: name for name in BASELINES},
}
_SUMS = ", ".join(f"sum({name})" for name in MEASURES)
_OF_A_CALL = ", ".join(f"coalesce({value}, 0) AS {name}" for name, value in MEASURES.items())

# Running totals stand in for whole hours and days, so that a report reads few rows.
# The seconds that a total spans, and the labels that it keeps apart. Hours are short enough to add up to a
# local day. Sessions are too many to keep by the hour.
_SPANS = {3_600: ("scope", "model", "script"), 86_400: ("scope", "session", "task")}
_END_OF_TIME = 1e12


class Ledger(Table):
    def reserve(self, call: str, amount: Decimal, until: float) -> None:
        sql = "INSERT INTO reservations (user_id, name, nanodollars, expires) VALUES ($1, $2, $3, $4)"
        self._change(sql, self._owner.user, call, int(amount / NANO), until)

    def reserved(self, now: float) -> Decimal:
        sql = "SELECT nanodollars FROM reservations WHERE user_id = $1 AND expires > $2"
        return sum(amount for (amount,) in self._all(sql, self._owner.user, now)) * NANO

    def release(self, call: str, now: float) -> None:
        """End a call's reservation, and any expired one that a killed process left behind."""
        sql = "DELETE FROM reservations WHERE user_id = $1 AND (name = $2 OR expires <= $3)"
        self._change(sql, self._owner.user, call, now)

    def record(
        self, account: Account, model: str, outcome: Outcome, usage: Usage, rates: Rates | None, at: float
    ) -> Decimal:
        """Book a call, and return what a chat with no memory would have paid for it."""
        with self._database.write() as db:
            prices = self._prices(account, model, usage, rates, at) if rates else {}
            call = self._insert(
                "ledger",
                user_id=self._owner.user,
                scope=self._owner.scope,
                project=self._owner.project,
                at=at,
                model=model,
                outcome=outcome,
                estimated=usage.estimated_calls,
                cost_nanodollars=None if usage.cost_usd is None else int(usage.cost_usd / NANO),
                **asdict(account),
                **{name: getattr(usage, name) for name in COUNTS},
                **prices,
            )
            self._count(db, call, at)
        if (prompt := prices.get("session_cached_cost")) is None:
            return Decimal(0)
        return _dollars(prompt + usage.completion_tokens * (prices["output_price"] or 0))

    def note_supplied(self, tokens: int) -> None:
        """Book what the caller has been given. A store that cannot be written still gives its memories."""
        owner, via = self._owner, self._owner.caller.via
        sql = """INSERT INTO supplied (user_id, scope, at, door, client, project, tokens)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)"""
        with suppress(StoreError):
            self._change(sql, *owner.key, time.time(), via.door, via.client, owner.project, tokens)

    def supplied(self, selected: Selected) -> list[Supplied]:
        """Return what hooks and MCP have added to other programs' prompts, the most first. It has no sessions."""
        if selected.session:
            return []
        values: list[object] = []
        condition = _where(self._owner.user, replace(selected, session=None), *_bounds(selected), values)
        sql = f"""SELECT door, client, project, count(*), sum(tokens) FROM supplied WHERE {condition}
                  GROUP BY door, client, project ORDER BY 5 DESC, 4"""
        return [Supplied(*row) for row in self._all(sql, *values)]

    def _count(self, db: Connection, call: int, at: float, sign: int = 1) -> None:
        for seconds, labels in _SPANS.items():
            db.execute(_adding(labels, sign), (seconds, at // seconds * seconds, call))
        note_changed(db, self._owner.user, "ledger", "id = $1", call)

    def calls(self, ids: Iterable[int]) -> list[dict[str, Any]]:
        rows = self._all(f"SELECT {', '.join(CALL)} FROM ledger WHERE id IN ({id_list(ids)}) ORDER BY id")
        return [dict(zip(CALL, row, strict=True)) for row in rows]

    def find(self, call: Mapping[str, Any]) -> tuple[int, dict[str, str | None]] | None:
        """Return the id and the labels of a call from another store, if it is booked here. Its moment tells it."""
        sql = f"""SELECT id, {", ".join(LABELS)} FROM ledger
                  WHERE user_id = $1 AND at = $2 AND model = $3 AND prompt_tokens = $4"""
        row = self._one(sql, self._owner.user, call["at"], call["model"], call["prompt_tokens"])
        return row and (row[0], dict(zip(LABELS, row[1:], strict=True)))

    def book(self, call: Mapping[str, Any]) -> None:
        with self._database.write() as db:
            self._count(
                db, self._insert("ledger", user_id=self._owner.user, **{name: call[name] for name in CALL}), call["at"]
            )

    def relabel(self, call: int, at: float, labels: Mapping[str, str | None]) -> None:
        with self._database.write() as db:
            self._count(db, call, at, -1)
            db.execute("DELETE FROM ledger_totals WHERE user_id = $1 AND calls = 0", (self._owner.user,))
            sql = f"UPDATE ledger SET ({', '.join(LABELS)}) = ($2, $3, $4) WHERE id = $1"
            db.execute(sql, (call, *(labels[name] for name in LABELS)))
            self._count(db, call, at)

    def has_call(self, session: str, model: str, at: float) -> bool:
        sql = "SELECT 1 FROM ledger WHERE user_id = $1 AND session = $2 AND at = $3 AND model = $4"
        return self._one(sql, self._owner.user, session, at, model) is not None

    def cost_since(self, start: datetime) -> Decimal:
        return self.total(Selected(since=start)).usage.priced_usd

    def total(self, selected: Selected) -> Spending:
        calls, values = _calls_query(self._owner.user, selected, None)
        sums = self._one(f"SELECT {_SUMS} FROM ({calls}) AS calls", *values)
        return _spending("", *sums) if sums[0] else Spending()

    def report(self, by: Grouping, selected: Selected, limit: int | None = None) -> list[Spending]:
        """Return the spending of every day in order, or else of the `limit` dearest groups, dearest first."""
        if by == "day":
            return self._days(selected)
        calls, values = _calls_query(self._owner.user, selected, by)
        sql = f"""SELECT label, {_SUMS} FROM ({calls}) AS calls GROUP BY label
                  ORDER BY sum(cost_nanodollars) DESC, sum(prompt_tokens) DESC, label
                  {f"LIMIT {limit}" if limit else ""}"""
        rows = self._all(sql, *values)
        return [_spending(*row) for row in rows]

    def timeline(self, selected: Selected, points: int) -> list[tuple[datetime, Spending]]:
        """Return the period's start with no spending, and then equal slices of it, each with its end.

        An open period starts on the day of its first call, and ends now. With no calls, there are no slices.
        """
        first, last = self._time_of(selected, "ASC"), self._time_of(selected, "DESC")
        if first is None or last is None:
            return []
        start = selected.since or datetime.combine(_day_of(first), datetime.min.time()).astimezone()
        since, until = start.timestamp(), min(max(time.time(), last + 0.001), _bounds(selected)[1])
        edges = [
            datetime.fromtimestamp(since + (until - since) * step / points).astimezone() for step in range(points + 1)
        ]
        slices = [(end, self.total(replace(selected, since=begin, until=end))) for begin, end in pairwise(edges)]
        return [(start, Spending()), *slices]

    def _prices(self, account: Account, model: str, usage: Usage, rates: Rates, at: float) -> dict[str, float | None]:
        """Return the rates that a call paid, and what it would have cost as each baseline."""
        paid = rates.tier(usage.prompt_tokens)
        prices = {name: getattr(paid, name) for name in _PRICES}
        if usage.upkeep_tokens:
            return prices
        # What we paid follows the provider's count, so a baseline is that count and our count of the difference.
        uncounted, reply = usage.prompt_tokens - usage.sent_tokens, usage.completion_tokens
        full, windowed, session = (
            max(tokens + uncounted, 0)
            for tokens in (usage.full_context_tokens, usage.windowed_context_tokens, usage.session_context_tokens)
        )
        since = at - (_LONGEST_CACHE_SECONDS if usage.cached_tokens else _CACHE_SECONDS)

        def cached(tokens: int, column: str, selected: Selected) -> Decimal:
            before = self._longest_prompt(column, model, selected, since, at)
            # A plain client only appends. If its prompt has shrunk, all but the new message is still there.
            history = max(tokens - usage.message_tokens, 0)
            repeated = before if before <= tokens else history
            return rates.cost_with_cache(tokens, max(repeated, min(usage.cached_tokens, history)), reply)

        costs = (
            rates.cost(full, 0, reply),
            cached(full, "full_context_tokens", Selected()),
            rates.cost(windowed, 0, reply),
            rates.cost(session, 0, reply),
            cached(session, "session_context_tokens", Selected(self._owner.scope, account.session)),
        )
        on_top = (float(cost * 10**6) - reply * paid.output_price for cost in costs)
        return prices | dict(zip(BASELINES, on_top, strict=True))

    def _longest_prompt(self, baseline: str, model: str, selected: Selected, since: float, until: float) -> int:
        """Return the tokens of the longest prompt that a baseline would lately have sent to this model."""
        values: list[object] = [model]
        condition = _where(self._owner.user, selected, since, until, values)
        sent = " + ".join(f"{part}_tokens" for part in ("instruction", "tool", "memory", "recent", "message"))
        sql = f"""SELECT {baseline} + prompt_tokens - ({sent}) FROM ledger
                  WHERE model = $1 AND upkeep_tokens = 0 AND {condition} ORDER BY at DESC LIMIT {_CALLS_LOOKED_BACK}"""
        return max(self._column(sql, *values), default=0)

    def _days(self, selected: Selected) -> list[Spending]:
        # A day is local, which SQL cannot tell.
        lines: list[Spending] = []
        while (first := self._time_of(selected, "ASC")) is not None:
            day = _day_of(first)
            end = datetime.combine(day + timedelta(1), datetime.min.time()).astimezone()
            line = self.total(replace(selected, until=min(end, selected.until or end)))
            lines.append(replace(line, key=day.isoformat()))
            selected = replace(selected, since=end)
        return lines

    def _time_of(self, selected: Selected, order: str) -> float | None:
        values: list[object] = []
        condition = _where(self._owner.user, selected, *_bounds(selected), values)
        row = self._one(f"SELECT at FROM ledger WHERE {condition} ORDER BY at {order} LIMIT 1", *values)
        return row and row[0]


def _spending(key: str, calls: int, priced: int, estimated: int, cost: int, *sums: Any) -> Spending:
    counts = dict(zip(COUNTS, sums, strict=False))
    replies, *prompts = sums[len(COUNTS) :]
    usage = Usage(calls, estimated, calls - priced, cost * NANO, **counts)
    return Spending(key, usage, *(_dollars(prompt + replies) for prompt in prompts))


def _day_of(at: float) -> date:
    return datetime.fromtimestamp(at).astimezone().date()


def _dollars(millionths: float) -> Decimal:
    return round(millionths * 1_000) * NANO


def _adding(labels: tuple[str, ...], sign: int) -> str:
    return f"""
        INSERT INTO ledger_totals (user_id, seconds, at, {", ".join((*labels, *MEASURES))})
        SELECT user_id, $1, $2, {", ".join(f"coalesce({label}, '')" for label in labels)}, {_OF_A_CALL}
        FROM ledger WHERE id = $3
        ON CONFLICT (user_id, seconds, at, scope, model, script, session, task)
        DO UPDATE SET {", ".join(f"{name} = ledger_totals.{name} + {sign} * excluded.{name}" for name in MEASURES)}"""


def _calls_query(user: int, selected: Selected, label: str | None) -> tuple[str, list[object]]:
    """Return a query whose rows add up to the selected calls: totals for whole spans, single calls at the edges."""
    since, until = _bounds(selected)
    # No total keeps projects apart, so that report reads every call.
    seconds = next((seconds for seconds, labels in _SPANS.items() if label in (None, *labels)), 0)
    first, last = (math.ceil(since / seconds) * seconds, math.floor(until / seconds) * seconds) if seconds else (0, 0)
    labelled = f"coalesce({label}, '') AS label, " if label else ""
    single = f"SELECT {labelled}{_OF_A_CALL} FROM ledger WHERE "
    whole = f"SELECT {labelled}{', '.join(MEASURES)} FROM ledger_totals WHERE seconds = {seconds} AND "
    if first >= last or selected.session is not None:
        ranges = [(single, since, until)]
    else:
        ranges = [(single, since, first), (whole, first, last), (single, last, until)]
    values: list[object] = []
    parts = [select + _where(user, selected, start, end, values) for select, start, end in ranges]
    return " UNION ALL ".join(parts), values


def _bounds(selected: Selected) -> tuple[float, float]:
    since, until = selected.since, selected.until
    return since.timestamp() if since else 0, until.timestamp() if until else _END_OF_TIME


def _where(user: int, selected: Selected, since: float, until: float, values: list[object]) -> str:
    """Return the condition for the selected calls, and append its parameters to `values`."""
    filters = {"user_id =": user, "scope =": selected.scope, "session =": selected.session}
    chosen = {test: value for test, value in filters.items() if value is not None}
    chosen |= {"at >=": float(since), "at <": float(until)}
    first = len(values) + 1
    values += chosen.values()
    return " AND ".join(f"{test} ${number}" for number, test in enumerate(chosen, first))
