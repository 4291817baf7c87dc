"""What was spent and saved, in all scopes."""

from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ....memory.base.usage import Selected, Spending
from ..templating import Chart, chart
from ..visit import Visiting

router = APIRouter()

_POINTS, _ROWS = 90, 31
_NAMES = ("camer", "Resending your whole history", "Resending this session alone")


@router.get("/cost")
def cost(visit: Visiting, days: Annotated[int, Query(ge=0, le=9_999)] = 0) -> Response:
    first_day = datetime.now().astimezone().date() - timedelta(days - 1)
    selected = Selected(since=datetime.combine(first_day, time.min).astimezone() if days else None)
    ledger = visit.memory.ledger
    with ledger.reading():
        total, timeline = ledger.total(selected), ledger.timeline(selected, _POINTS)
        reports = {by: ledger.report(by, selected, _ROWS) for by in ("model", "project")}
        reports["day"] = ledger.report("day", selected)[::-1][:_ROWS]
    return visit.show(
        "cost",
        days=days,
        total=total,
        reports=reports,
        most_rows=_ROWS,
        times=[at for at, _ in timeline],
        tokens=_cumulative(timeline, _tokens) if timeline else None,
        money=_cumulative(timeline, _money) if total.usage.priced_usd else None,
    )


def _tokens(line: Spending) -> Sequence[float]:
    return line.usage.sent_tokens, line.usage.full_context_tokens, line.usage.session_context_tokens


def _money(line: Spending) -> Sequence[Decimal]:
    return line.usage.priced_usd, line.full_context_cached_usd, line.session_context_cached_usd


def _cumulative(
    timeline: Sequence[tuple[datetime, Spending]], measure: Callable[[Spending], Sequence[float | Decimal]]
) -> Chart:
    """Chart the running totals. The lines start from zero, so that a single call draws one too."""
    times = [at.timestamp() for at, _ in timeline]
    start = times[0] - ((times[-1] - times[0]) / _POINTS or 1)
    totals = [measure(each) for each in accumulate((line for _, line in timeline), initial=Spending())]
    return chart([start, *times], {name: [float(each[place]) for each in totals] for place, name in enumerate(_NAMES)})
