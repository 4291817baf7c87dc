"""camer cost and /cost: spending as tables, JSON, CSV and curves."""

import csv
import re
import sys
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ....memory import InputError
from ....memory.base.text import shorten
from ...amounts import dollars, saving, spent
from .. import output
from ..options import STORE_FLAGS, Options, command
from ..views import usage_json

if TYPE_CHECKING:
    from ....memory.base.usage import Spending
    from ...plots import Panel

_PLOTTED_POINTS = 200
ROWS_SHOWN = 31
_BAR_WIDTH, _KEY_WIDTH = 12, 32
_PARTS = {
    "instructions": "instruction_tokens",
    "tools": "tool_tokens",
    "memories": "memory_tokens",
    "recent exchanges": "recent_tokens",
    "messages and steps": "message_tokens",
    "upkeep": "upkeep_tokens",
}
# Spreadsheets find a column by its place, so those that came later stay last.
_LATER_COLUMNS = ("cache_write_tokens", "session_context_cached_usd")
_METHOD = """\
Both sides cache. A plain client reads from the cache what it sent in the last
5 minutes (longer if camer got a hit), and pays to write the rest where charged."""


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
    from ....memory.base.usage import Selected
    from ...models.budget import start_of_month
    from ...plots import check_plot, write_plot

    if as_csv and options.json:
        raise InputError("Choose one of --csv and --json.")
    selected = Selected(options.flags["scope"], only, _moment("--since", since), _moment("--until", until))
    if selected.since and selected.until and selected.since >= selected.until:
        raise InputError(f"--since {since} is after --until {until}.")
    with options.open_store() as memory, memory.ledger.reading():
        maker = f"camer cost {memory.transfer.mark()}"
        if plot:
            check_plot(plot, maker)
        total = memory.ledger.total(selected)
        lines = memory.ledger.report(by.value, selected, None if options.json or as_csv else ROWS_SHOWN + 1)
        timeline = memory.ledger.timeline(selected, _PLOTTED_POINTS) if plot else []
        month = memory.ledger.cost_since(start_of_month())
    if plot and timeline:  # first, since a reader such as `head` may end the command early
        write_plot(plot, maker, curves(timeline))
    if options.json:
        output.print_json(line_json(total) | {"by": by, "rows": [{by: line.key} | line_json(line) for line in lines]})
    elif as_csv:
        write_csv(by, lines)
    elif lines:
        show_total(total, month, options.settings.monthly_budget)
        output.say()
        show_lines(by, lines)
    if not lines:
        tell = output.note if options.json or as_csv else output.say
        tell("No model calls yet." if selected == Selected() else "No model calls in that range.")


def _moment(flag: str, text: str | None) -> datetime | None:
    from ....memory.base.timestamps import parse_timestamp

    if text is None:
        return None
    back = {"today": "0d", "yesterday": "1d"}.get(text.strip().lower(), text.strip().lower())
    try:
        if re.fullmatch(r"\d{1,4}d", back):
            day = datetime.now().astimezone().date() - timedelta(int(back[:-1]))
        elif re.search(r":|\d ?[ap]m|\d{9}", back):
            return parse_timestamp(text)
        else:
            day = parse_timestamp(text).date()
        return datetime.combine(day + timedelta(flag == "--until"), datetime.min.time()).astimezone()
    except (ValueError, OverflowError) as error:
        raise InputError(f"{flag}: {error}.") from None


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


def show_total(total: "Spending", month: Decimal = Decimal(0), budget: float | None = None) -> None:
    usage = total.usage
    uncertain = {"estimated": usage.estimated_calls, "unpriced": usage.unpriced_calls}
    marks = [f"{count:,} {what}" for what, count in uncertain.items() if count]
    sizes = {name: getattr(usage, field) for name, field in _PARTS.items()}
    parts = (f"{name} {size / usage.sent_tokens:.0%}" for name, size in sizes.items() if size)
    counter = "the provider's count" + " or our estimate" * bool(usage.estimated_calls)
    rows = [
        ("Cost", f"{spent(usage)} for {output.count(usage.calls, 'call')}" + f" ({', '.join(marks)})" * bool(marks)),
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
    output.say()
    _show_baselines(total)


def _show_baselines(total: "Spending") -> None:
    usage = total.usage
    priced = usage.unpriced_calls < usage.calls
    rows = [
        (
            name,
            f"{tokens:,}",
            saving(usage.sent_tokens, tokens),
            dollars(cost if priced else None),
            saving(usage.priced_usd, cost) if cost else "",
        )
        for name, tokens, cost in (
            ("your whole history", usage.full_context_tokens, total.full_context_cached_usd),
            ("this session alone", usage.session_context_tokens, total.session_context_cached_usd),
        )
    ]
    headers = ("a plain client resending", "would send", "tokens saved", "would cost", "money saved")
    output.table(headers, rows, right=headers[1:])
    output.say()
    output.say("An ordinary chat client resends the session alone, and remembers no other.")
    output.say("A negative saving means that camer took more.")
    if usage.priced_usd:
        output.say(_METHOD)
    if priced and usage.unpriced_calls:
        output.say("Money is compared only for the calls that have a price.")


def show_lines(by: str, lines: Sequence["Spending"]) -> None:
    shown = lines[-ROWS_SHOWN:] if by == "day" else lines[:ROWS_SHOWN]
    by_money = any(line.usage.priced_usd for line in shown)
    sizes = [float(line.usage.priced_usd) if by_money else line.usage.sent_tokens for line in shown]
    rows = [
        (
            (_end_of(line.key) if by == "project" else shorten(line.key, _KEY_WIDTH)) or "(none)",
            spent(line.usage),
            f"{line.usage.calls:,}",
            f"{line.usage.sent_tokens:,}",
            saving(line.usage.sent_tokens, line.usage.full_context_tokens),
            _bar(size / (max(sizes) or 1)),
        )
        for line, size in zip(shown, sizes, strict=True)
    ]
    headers = (by, "cost", "calls", "sent", "saved", "by cost" if by_money else "by tokens")
    output.table(headers, rows, right=headers[1:5])
    output.say("Saved is in tokens, against resending your whole history.")
    if any(mark in row[1] for row in rows for mark in "~+"):
        output.say("~ has calls whose tokens we estimated. + has calls of unknown price on top.")
    if len(lines) > len(shown):
        which = "latest" if by == "day" else "largest"
        output.say(f"These are the {len(shown)} {which}. --csv and --json give them all.")


def curves(timeline: Sequence[tuple[datetime, "Spending"]]) -> list["Panel"]:
    from ...plots import Panel

    times = [at.replace(tzinfo=None) for at, _ in timeline]
    totals = list(accumulate(line for _, line in timeline))
    tokens = {
        "sent": "sent_tokens",
        "whole history": "full_context_tokens",
        "cut to the window": "windowed_context_tokens",
        "session alone": "session_context_tokens",
    }
    counted = {name: [getattr(each.usage, field) for each in totals] for name, field in tokens.items()}
    panels = [Panel("Prompt tokens", "local time", "tokens, cumulative", times, counted)]
    money = {
        "spent": [float(each.usage.priced_usd) for each in totals],
        "whole history, uncached": [float(each.full_context_usd) for each in totals],
        "whole history, cached": [float(each.full_context_cached_usd) for each in totals],
        "session alone, cached": [float(each.session_context_cached_usd) for each in totals],
    }
    if totals[-1].usage.priced_usd:
        panels.append(Panel("Cost of the priced calls", "local time", "dollars, cumulative", times, money))
    return panels


def _end_of(path: str) -> str:
    return path if len(path) <= _KEY_WIDTH else f"…{path[1 - _KEY_WIDTH :]}"


def _bar(share: float) -> str:
    whole, eighths = divmod(round(share * _BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths]
