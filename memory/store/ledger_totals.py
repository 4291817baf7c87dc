"""Running totals of the ledger. They stand in for whole hours and days, so that a report reads few rows."""

import math
from dataclasses import fields

from ..usage import Selected, Usage
from .database import Connection

COUNTS = [field.name for field in fields(Usage) if field.name.endswith("_tokens")]

# In the order of `Spending`.
BASELINES = ("full_cost", "cached_cost", "windowed_cost", "session_cost", "session_cached_cost")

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
_OF_A_CALL = ", ".join(f"coalesce({value}, 0) AS {name}" for name, value in MEASURES.items())

# The seconds that a total spans, and the labels that it keeps apart. Hours are short enough to add up to a
# local day. Sessions are too many to keep by the hour.
_SPANS = {3_600: ("scope", "model", "script"), 86_400: ("scope", "session", "task")}
_END_OF_TIME = 1e12


def _adding(labels: tuple[str, ...]) -> str:
    return f"""
        INSERT INTO ledger_totals (user_id, seconds, at, {", ".join((*labels, *MEASURES))})
        SELECT user_id, $1, $2, {", ".join(f"coalesce({label}, '')" for label in labels)}, {_OF_A_CALL}
        FROM ledger WHERE id = $3
        ON CONFLICT (user_id, seconds, at, scope, model, script, session, task)
        DO UPDATE SET {", ".join(f"{name} = ledger_totals.{name} + excluded.{name}" for name in MEASURES)}"""


def add(db: Connection, call: int, at: float) -> None:
    for seconds, labels in _SPANS.items():
        db.execute(_adding(labels), (seconds, at // seconds * seconds, call))


def calls(user: int, selected: Selected, label: str | None) -> tuple[str, list[object]]:
    """A query whose rows add up to the selected calls: totals for whole spans, and single calls at the two edges."""
    since, until = bounds(selected)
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
    parts = [select + where(user, selected, start, end, values) for select, start, end in ranges]
    return " UNION ALL ".join(parts), values


def bounds(selected: Selected) -> tuple[float, float]:
    since, until = selected.since, selected.until
    return since.timestamp() if since else 0, until.timestamp() if until else _END_OF_TIME


def where(user: int, selected: Selected, since: float, until: float, values: list[object]) -> str:
    """A condition, whose parameters it appends to the statement's `values`."""
    filters = {"user_id =": user, "scope =": selected.scope, "session =": selected.session}
    chosen = {test: value for test, value in filters.items() if value is not None}
    chosen |= {"at >=": float(since), "at <": float(until)}
    first = len(values) + 1
    values += chosen.values()
    return " AND ".join(f"{test} ${number}" for number, test in enumerate(chosen, first))
