"""camer cost and /cost: spending as tables, JSON, CSV and curves."""

import csv
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ....memory import InputError
from ....memory.base.text import shorten
from ... import amounts
from ...amounts import ALL_MEMORY, PLAIN_CLIENT, dollars, money_difference, spent, token_difference, told_apart
from .. import output
from ..options import STORE_FLAGS, Options, command
from ..views import usage_json

if TYPE_CHECKING:
    from ....memory.base.usage import Spending, Supplied
    from ...plots import Panel

_PLOTTED_POINTS = 200
ROWS_SHOWN = 31
_KEY_WIDTH, _TEXT_WIDTH = 24, 80
_PARTS = {
    "instructions": "instruction_tokens",
    "tools on offer": "tool_tokens",
    "memories": "memory_tokens",
    "recent exchanges": "recent_tokens",
    "messages and steps": "message_tokens",
    "upkeep": "upkeep_tokens",
}
# Spreadsheets find a column by its place, so those that came later stay last.
_LATER_COLUMNS = ("cache_write_tokens", "session_context_cached_usd")


class By(StrEnum):
    day = "day"
    session = "session"
    model = "model"
    scope = "scope"
    project = "project"
    script = "script"
    task = "task"


@command(*STORE_FLAGS)
def cost(
    options: Options,
    by: Annotated[By, Option(case_sensitive=False, help="One row for each.")] = By.day,
    since: Annotated[str | None, Option(metavar="DATE", help="From this local date or time, or 7d, or today.")] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="Up to this local time, or to the end of this date.")
    ] = None,
    only: Annotated[str | None, Option("--session", help="Only this session.")] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the rows as CSV.")] = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Also draw the cumulative curves.")] = None,
) -> None:
    """Show what was spent, and what was saved."""
    from ...models.budget import start_of_month
    from ...periods import in_words, period
    from ...plots import check_plot, write_plot

    if as_csv and options.json:
        raise InputError("Choose one of --csv and --json.")
    selected = replace(period(since, until, ("--since", "--until")), scope=options.flags["scope"], session=only)
    with options.open_store() as memory, memory.ledger.reading():
        maker = f"camer cost {memory.transfer.mark()}"
        if plot:
            check_plot(plot, maker)
        total = memory.ledger.total(selected)
        lines = memory.ledger.report(by.value, selected, None if options.json or as_csv else ROWS_SHOWN + 1)
        timeline = memory.ledger.timeline(selected, _PLOTTED_POINTS) if plot else []
        supplied = memory.ledger.supplied(selected)
        month = memory.ledger.cost_since(start_of_month())
    if plot and timeline:  # first, since a reader such as `head` may end the command early
        write_plot(plot, maker, curves(timeline))
    if options.json:
        rows = [{by: line.key} | line_json(line) for line in lines]
        output.print_json(line_json(total) | {"by": by, "rows": rows, "supplied": list(map(vars, supplied))})
    elif as_csv:
        write_csv(by, lines)
    elif lines:
        show_total(total, month, options.settings.monthly_budget, in_words(selected))
        show_lines(by, lines)
    if not lines:
        tell = output.note if options.json or as_csv else output.say
        tell("No model calls in that range." if any(vars(selected).values()) else "No model calls yet.")
    if supplied and not (options.json or as_csv):
        show_supplied(supplied)


def line_json(line: "Spending") -> dict[str, Any]:
    known = not line.usage.unpriced_calls
    values = usage_json(line.usage) | {
        name: cost if known else None for name, cost in vars(line).items() if name.endswith("_usd")
    }
    later = {name: values.pop(name) for name in _LATER_COLUMNS}
    return values | later


def write_csv(by: str, lines: Sequence["Spending"]) -> None:
    from ....memory.base.usage import Spending

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([by, *line_json(Spending())])
    for line in lines:
        # A spreadsheet would run a name such as =1+1.
        key = "'" * (line.key.lstrip()[:1] in tuple("=+-@＝＋－＠")) + output.inert(line.key)
        writer.writerow(
            [key, *(f"{value:f}" if isinstance(value, Decimal) else value for value in line_json(line).values())]
        )


def show_total(total: "Spending", month: Decimal = Decimal(0), budget: float | None = None, period: str = "") -> None:
    usage = total.usage
    uncertain = {"estimated": usage.estimated_calls, "unpriced": usage.unpriced_calls}
    marks = [f"{count:,} {what}" for what, count in uncertain.items() if count]
    sizes = {name: getattr(usage, field) for name, field in _PARTS.items()}
    parts = (f"{name} {size / usage.sent_tokens:.0%}" for name, size in sizes.items() if size)
    counter = "the provider's count" + " or our estimate" * bool(usage.estimated_calls)
    rows = [
        ("Cost", f"{spent(usage)} for {output.count(usage.calls, 'call')}" + f" ({', '.join(marks)})" * bool(marks)),
        *[("Period", period)] * bool(period),
        *(
            [("This month", f"{dollars(month)} of a budget of {dollars(Decimal(str(budget)))}")]
            if budget is not None
            else []
        ),
        ("Sent", f"{usage.sent_tokens:,} tokens by our count: {', '.join(parts)}"),
        ("Billed", f"{usage.prompt_tokens:,} tokens in and {usage.completion_tokens:,} out, by {counter}"),
        ("Cache", f"{usage.cached_tokens:,} tokens read from it, {usage.cache_write_tokens:,} written to it"),
    ]
    output.table((), rows)
    output.say(f"\nThat is {amounts.against_a_plain_client(usage, total.session_context_cached_usd)},")
    output.say(f"and {amounts.against_all_memory(usage)}.\n")
    priced = usage.unpriced_calls < usage.calls
    compared = [
        ("camer", f"{usage.sent_tokens:,}", spent(usage)),
        (
            PLAIN_CLIENT,
            f"{usage.session_context_tokens:,}",
            amounts.about(total.session_context_cached_usd) if priced else "unknown",
        ),
        (ALL_MEMORY, f"{usage.windowed_context_tokens:,}", ""),
    ]
    output.table(("", "tokens", "cost"), compared, right=("tokens", "cost"))
    _explain(amounts.BASELINES)


def _explain(text: str) -> None:
    output.say(f"\n{textwrap.fill(text, _TEXT_WIDTH)}")


def show_lines(by: str, lines: Sequence["Spending"]) -> None:
    shown = lines[-ROWS_SHOWN:] if by == "day" else lines[:ROWS_SHOWN]
    keys = [line.key for line in shown]
    rows = [
        (
            (told_apart(line.key, keys) if by == "project" else shorten(line.key, _KEY_WIDTH)) or "(none)",
            spent(line.usage),
            f"{line.usage.calls:,}",
            f"{line.usage.sent_tokens:,}",
            token_difference(line.usage.sent_tokens, line.usage.session_context_tokens),
            money_difference(line.usage, line.session_context_cached_usd),
        )
        for line in shown
    ]
    headers = (by, "cost", "calls", "sent", "tokens*", "money*")
    output.say()
    output.table(headers, rows, right=headers[1:5])
    output.say(f"* Compared with {PLAIN_CLIENT}.")
    if any(mark in row[1] for row in rows for mark in "~+"):
        _explain(amounts.MARKS)
    if len(lines) > len(shown):
        which = "latest" if by == "day" else "largest"
        output.say(f"These are the {len(shown)} {which}. --csv and --json give them all.")


def show_supplied(supplied: Sequence["Supplied"]) -> None:
    projects = [each.project for each in supplied]
    rows = [
        (
            each.client or "(unnamed)",
            each.door,
            f"{each.times:,}",
            f"{each.tokens:,}",
            told_apart(each.project or "(none)", projects),
        )
        for each in supplied
    ]
    output.say(f"\nHooks and MCP added {sum(each.tokens for each in supplied):,} tokens to other programs' prompts.")
    output.table(("client", "through", "times", "tokens", "project"), rows, right=("times", "tokens"))
    _explain(amounts.SUPPLIED)


def curves(timeline: Sequence[tuple[datetime, "Spending"]]) -> list["Panel"]:
    from ...plots import Panel

    times, (tokens, money) = [at.replace(tzinfo=None) for at, _ in timeline], amounts.running_totals(timeline)
    panels = [Panel("Prompt tokens", "local time", "tokens, cumulative", times, tokens)]
    return panels + [Panel("Cost of the priced calls", "local time", "dollars, cumulative", times, money)] * bool(money)
