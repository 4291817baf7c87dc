"""What was spent and saved, in all scopes."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ... import amounts
from ...periods import in_words, period
from ..templating import chart
from ..visit import Text, Visiting

router = APIRouter()

_POINTS, _ROWS = 90, 31


@router.get("/cost")
def cost(
    visit: Visiting, days: Annotated[int, Query(ge=0, le=9_999)] = 0, since: Text = "", until: Text = ""
) -> Response:
    selected, ledger = period(f"{days}d" if days else since, until, ("From", "To")), visit.memory.ledger
    with ledger.reading():
        total, timeline, supplied = (
            ledger.total(selected),
            ledger.timeline(selected, _POINTS),
            ledger.supplied(selected),
        )
        reports = {by: ledger.report(by, selected, _ROWS) for by in ("model", "project")}
        reports["day"] = ledger.report("day", selected)[::-1][:_ROWS]
    across = [at.timestamp() for at, _ in timeline]
    tokens, money = amounts.running_totals(timeline) if timeline else ({}, {})
    return visit.show(
        "cost",
        days=None if since or until else days,
        first_day=selected.since and selected.since.date(),
        last_day=selected.until and (selected.until - timedelta.resolution).date(),
        period=in_words(selected),
        total=total,
        supplied=supplied,
        reports=reports,
        most_rows=_ROWS,
        words=amounts,
        ends=timeline and (timeline[0][0], timeline[-1][0] - timedelta.resolution),
        tokens=tokens and chart(across, tokens),
        money=money and chart(across, money),
    )
