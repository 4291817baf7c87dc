"""camer cost"""

import re
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from ...memory import InputError
from . import output
from .options import STORE_FLAGS, Options, command


class By(StrEnum):
    day = "day"
    session = "session"
    model = "model"
    scope = "scope"
    project = "project"
    script = "script"
    task = "task"


_PLOTTED_POINTS = 200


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
    from ...memory import Selected
    from ..models.budget import start_of_month
    from ..plots import check_plot, write_plot
    from . import cost_views

    if as_csv and options.json:
        raise InputError("Choose one of --csv and --json.")
    selected = Selected(options.flags["scope"], only, _moment("--since", since), _moment("--until", until))
    if selected.since and selected.until and selected.since >= selected.until:
        raise InputError(f"--since {since} is after --until {until}.")
    with options.open_store() as memory, memory.ledger.snapshot():
        maker = f"camer cost {memory.maintenance.mark()}"
        if plot:
            check_plot(plot, maker)
        total = memory.ledger.total(selected)
        lines = memory.ledger.report(by.value, selected, None if options.json or as_csv else cost_views.ROWS_SHOWN + 1)
        timeline = memory.ledger.timeline(selected, _PLOTTED_POINTS) if plot else []
        month = memory.ledger.cost_since(start_of_month())
    if plot and timeline:  # first, since a reader such as `head` may end the command early
        write_plot(plot, maker, cost_views.curves(timeline))
    if options.json:
        output.print_json(
            cost_views.line_json(total)
            | {"by": by, "rows": [{by: line.key} | cost_views.line_json(line) for line in lines]}
        )
    elif as_csv:
        cost_views.write_csv(by, lines)
    elif lines:
        cost_views.show_total(total, month, options.settings.monthly_budget)
        output.say()
        cost_views.show_lines(by, lines)
    if not lines:
        tell = output.note if options.json or as_csv else output.say
        tell("No model calls yet." if selected == Selected() else "No model calls in that range.")


def _moment(flag: str, text: str | None) -> datetime | None:
    from ...memory.base.timestamps import parse_timestamp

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
