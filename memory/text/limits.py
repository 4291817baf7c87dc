"""The limits of a search in time, as people type them."""

import re
from datetime import date, datetime

from ..errors import InputError
from .periods import MONTHS, Period, Span, periods
from .timestamps import FIRST_YEAR, LAST_YEAR, parse_timestamp

Limit = date | str | None

_HAS_A_TIME = re.compile(r"\d:\d\d|\d ?[ap]m\b|\d{9}", re.I)
_YEAR_AND_MONTH = re.compile(r"(\d{4})-(\d\d?)")


def span_of(since: Limit, until: Limit, now: datetime | None = None) -> Span:
    """A period counts whole: since its first day, and until its last. Empty text is no limit."""
    now = now or datetime.now().astimezone()
    first = _limit("since", since, now, None)
    span = Span(first, _limit("until", until, now, first))
    start, end = span.moments()
    if start and end and start >= end:
        raise InputError(f"'since' ({span.since}) is not before 'until' ({span.until}). Swap them.")
    return span


def _limit(name: str, value: object, now: datetime, after: date | None) -> date | None:
    if isinstance(value, str):
        try:
            value = _read(value.strip(), now, after, is_end=name == "until") if value.strip() else None
        except ValueError as error:
            raise InputError(f"'{name}': {error}. Words such as yesterday, last week or March work too.") from None
    if value is None:
        return None
    if not isinstance(value, date):
        raise InputError(f"'{name}' should be a date, a datetime or text, not {type(value).__name__}.")
    if not FIRST_YEAR <= value.year <= LAST_YEAR:
        raise InputError(f"'{name}' should be between the years {FIRST_YEAR} and {LAST_YEAR}, not {value.year}.")
    return value


def _read(text: str, now: datetime, after: date | None, *, is_end: bool) -> date:
    if text.lower() == "now":
        return now
    if _HAS_A_TIME.search(text):
        return parse_timestamp(text)
    if not (named := _periods(text, now.date())):
        return parse_timestamp(text).date()
    # "March" is the latest that has begun, unless that would end the span before it starts.
    possible = [each for each in named if not after or each.last >= after.toordinal()] or named
    period = max((each for each in possible if each.first <= now.toordinal()), default=min(possible))
    return date.fromordinal(max(1, period.last if is_end else period.first))


def _periods(text: str, today: date) -> list[Period]:
    if (month := _YEAR_AND_MONTH.fullmatch(text)) and 1 <= int(month[2]) <= 12:
        text = f"{MONTHS[int(month[2]) - 1]} {month[1]}"
    # Alone, "March", "Monday" and "2024" can only be dates.
    return periods(f"in {text}, on {text}" if text.isalnum() else text, today)
