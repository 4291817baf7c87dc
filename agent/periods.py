"""The period of a report on spending. The command and the browser read it alike."""

import re
from datetime import datetime, time, timedelta

from ..memory import InputError
from ..memory.base.timestamps import parse_timestamp
from ..memory.base.usage import Selected


def period(since: str | None, until: str | None, names: tuple[str, str]) -> Selected:
    """Read two limits, each a local date or time, "today", "yesterday" or "7d". `names` are for an error."""
    start, end = _moment(names[0], since, 0), _moment(names[1], until, 1)
    if start and end and start >= end:
        raise InputError(f"{names[0]} {since} is after {names[1]} {until}.")
    return Selected(since=start, until=end)


def in_words(selected: Selected) -> str:
    """Say which days are counted. The last one counts whole."""
    since, until = selected.since, selected.until
    end = _written(until, 1) if until else "now"
    return f"{_written(since, 0)} to {end}" if since else f"up to {end}" if until else "all time"


def _written(moment: datetime, days_back: int) -> str:
    moment = moment.astimezone()
    return f"{moment.date() - timedelta(days_back)}" if moment.time() == time.min else f"{moment:%Y-%m-%d %H:%M}"


def _moment(name: str, text: str | None, days_on: int) -> datetime | None:
    if not text:
        return None
    back = {"today": "0d", "yesterday": "1d"}.get(text.strip().lower(), text.strip().lower())
    try:
        if re.fullmatch(r"\d{1,4}d", back):
            day = datetime.now().astimezone().date() - timedelta(int(back[:-1]))
        elif re.search(r":|\d ?[ap]m|\d{9}", back):
            return parse_timestamp(text)
        else:
            day = parse_timestamp(text).date()
        return datetime.combine(day + timedelta(days_on), time.min).astimezone()
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name}: {error}.") from None
