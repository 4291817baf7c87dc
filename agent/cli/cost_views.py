"""How spending looks: in a terminal, as JSON, as CSV and as curves."""

import csv
import sys
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from itertools import accumulate
from typing import Any

from ...memory import Spending, Usage, shorten
from ..plots import Panel
from . import output
from .views import dollars, saving, usage_json

ROWS_SHOWN = 31
_BAR_WIDTH = 12
_PARTS = {
    "instructions": "instruction_tokens",
    "tools": "tool_tokens",
    "memories": "memory_tokens",
    "recent exchanges": "recent_tokens",
    "messages and steps": "message_tokens",
    "upkeep": "upkeep_tokens",
}


def line_json(line: Spending) -> dict[str, Any]:
    known = not line.usage.unpriced_calls
    return usage_json(line.usage) | {
        name: cost if known else None for name, cost in vars(line).items() if name.endswith("_usd")
    }


def write_csv(by: str, lines: Sequence[Spending]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([by, *line_json(Spending())])
    for line in lines:
        # A spreadsheet would run a name such as =1+1.
        key = "'" * (line.key.lstrip()[:1] in tuple("=+-@＝＋－＠")) + output.inert(line.key)
        writer.writerow(
            [key, *(f"{value:f}" if isinstance(value, Decimal) else value for value in line_json(line).values())]
        )


def show_total(total: Spending, month: Decimal = Decimal(0), budget: float | None = None) -> None:
    usage = total.usage
    uncertain = {"estimated": usage.estimated_calls, "unpriced": usage.unpriced_calls}
    marks = [f"{count:,} {what}" for what, count in uncertain.items() if count]
    parts = (f"{name} {getattr(usage, field) / max(usage.sent_tokens, 1):.0%}" for name, field in _PARTS.items())
    counter = "the provider's count" + " or our estimate" * bool(usage.estimated_calls)
    rows = [
        ("Cost", f"{_spent(usage)} for {output.count(usage.calls, 'call')}" + f" ({', '.join(marks)})" * bool(marks)),
        *(
            [("This month", f"{dollars(month)} of a budget of {dollars(Decimal(str(budget)))}")]
            if budget is not None
            else []
        ),
        ("Prompt tokens", f"{usage.prompt_tokens:,} by {counter}, {usage.cached_tokens:,} of them cached"),
        ("Completion tokens", f"{usage.completion_tokens:,}"),
        ("Sent", f"{usage.sent_tokens:,} tokens by our count: {', '.join(parts)}"),
    ]
    output.table((), rows)
    output.say()
    priced = usage.unpriced_calls < usage.calls
    baselines = [
        (
            name,
            f"{tokens:,}",
            saving(usage.sent_tokens, tokens),
            dollars(cost if priced else None),
            saving(usage.priced_usd, cost) if cost else "",
        )
        for name, tokens, cost in (
            ("Full history", usage.full_context_tokens, total.full_context_usd),
            ("  at the cached rate", usage.full_context_tokens, total.full_context_cached_usd),
            ("  cut to the window", usage.windowed_context_tokens, total.windowed_context_usd),
            ("This session's history", usage.session_context_tokens, total.session_context_usd),
        )
    ]
    headers = ("instead, sending", "tokens", "tokens saved", "would cost", "money saved")
    output.table(headers, baselines, right=headers[1:])


def show_lines(by: str, lines: Sequence[Spending]) -> None:
    shown = lines[-ROWS_SHOWN:] if by == "day" else lines[:ROWS_SHOWN]
    by_money = any(line.usage.priced_usd for line in shown)
    sizes = [float(line.usage.priced_usd) if by_money else line.usage.sent_tokens for line in shown]
    rows = [
        (
            shorten(line.key, 32) or "(none)",
            _spent(line.usage),
            f"{line.usage.calls:,}",
            f"{line.usage.sent_tokens:,}",
            saving(line.usage.sent_tokens, line.usage.full_context_tokens),
            _bar(size / (max(sizes) or 1)),
        )
        for line, size in zip(shown, sizes, strict=True)
    ]
    headers = (by, "cost", "calls", "sent", "saved", "by cost" if by_money else "by tokens")
    output.table(headers, rows, right=headers[1:5])
    if any(mark in row[1] for row in rows for mark in "~+"):
        output.say("~ has calls whose tokens we estimated. + has calls of unknown price on top.")
    if len(lines) > len(shown):
        which = "latest" if by == "day" else "largest"
        output.say(f"These are the {len(shown)} {which}. --csv and --json give them all.")


def curves(timeline: Sequence[tuple[datetime, Spending]]) -> list[Panel]:
    times = [at.replace(tzinfo=None) for at, _ in timeline]
    totals = list(accumulate(line for _, line in timeline))
    tokens = {
        "sent": "sent_tokens",
        "full history": "full_context_tokens",
        "cut to the window": "windowed_context_tokens",
        "session alone": "session_context_tokens",
    }
    counted = {name: [getattr(each.usage, field) for each in totals] for name, field in tokens.items()}
    panels = [Panel("Prompt tokens", "local time", "tokens, cumulative", times, counted)]
    money = {
        "spent": [float(each.usage.priced_usd) for each in totals],
        "full history": [float(each.full_context_usd) for each in totals],
        "at the cached rate": [float(each.full_context_cached_usd) for each in totals],
        "session alone": [float(each.session_context_usd) for each in totals],
    }
    if totals[-1].usage.priced_usd:
        panels.append(Panel("Cost of the priced calls", "local time", "dollars, cumulative", times, money))
    return panels


def _spent(usage: Usage) -> str:
    if usage.unpriced_calls == usage.calls:
        return "unknown"
    return f"{'~' * bool(usage.estimated_calls)}{dollars(usage.priced_usd)}{'+' * bool(usage.unpriced_calls)}"


def _bar(share: float) -> str:
    whole, eighths = divmod(round(share * _BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths]
