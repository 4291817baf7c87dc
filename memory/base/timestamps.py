"""Reads dates and times as files write them."""

import contextlib
import re
import time
from datetime import UTC, datetime, tzinfo

from dateutil import parser, tz

FIRST_YEAR, LAST_YEAR = 1000, 9000

# Later than this as seconds would be the year 5000, so it is milliseconds.
_MILLISECONDS_FROM = 1e11
_DEFAULTS = (datetime(2000, 1, 1), datetime(2002, 3, 3))  # noqa: DTZ001
_DAY_AND_MONTH_FIRST = re.compile(r"\s*(\d{1,2})[-/](\d{1,2})[-/]\d{2,4}\b")


class _UnknownZone(Exception):
    """A time zone's name is ambiguous. It is no ValueError, which dateutil would put in its own words."""


def parse_timestamp(value: object) -> datetime:
    """Return the time that a value spells, or raise ValueError with the reason. A time with no zone is local."""
    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{9,14}(\.\d+)?", text):
            return datetime.fromtimestamp(float(text) / (1_000 if float(text) > _MILLISECONDS_FROM else 1), UTC)
        moment = _written(text)
        if not FIRST_YEAR <= moment.year <= LAST_YEAR:
            raise OverflowError
        return moment if moment.tzinfo else moment.astimezone()
    except _UnknownZone as error:
        raise ValueError(str(error)) from None
    except (parser.ParserError, OverflowError, OSError):
        raise ValueError(f"{text[:40]!r} is not a date. Write it as 2025-03-14 or 2025-03-14T09:30") from None


def in_users_zone(moment: datetime) -> datetime:
    """Return the time in the local zone, unless it has an offset other than UTC's, which tells where the user was."""
    return moment if moment.utcoffset() else moment.astimezone()


def _written(text: str) -> datetime:
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text)
    if (parts := _DAY_AND_MONTH_FIRST.match(text)) and len({*map(int, parts.groups())} & {*range(1, 13)}) == 2:
        raise ValueError(f"{text[:40]!r} could have the day or the month first. Write it as year-month-day")
    text = re.sub(r"\(\w+\)", " ", text[:100])  # a weekday in brackets
    dotted = re.match(r"\d{1,2}\.\d{1,2}\.", text) is not None
    # dateutil fills what is missing from a default, so two defaults show whether the text names a whole date.
    first, second = (parser.parse(text, default=each, dayfirst=dotted, tzinfos=_zone) for each in _DEFAULTS)
    if first != second:
        raise parser.ParserError(text)
    return first


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Return the zone of an offset, and refuse a bare name: dateutil would drop it, and names are ambiguous."""
    if offset is None and name and name not in time.tzname:
        raise _UnknownZone(f"the time zone {name} is ambiguous. Write an offset, such as -08:00")
    return None if offset is None else tz.tzoffset(name, offset)
