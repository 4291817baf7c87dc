"""Gemini's activity in Google Takeout: single prompts, the newest first, in no conversation."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from os.path import commonprefix
from typing import NamedTuple

from ...records import ASSISTANT, USER, Turn
from ..reading import Reading

_PAUSE = timedelta(minutes=30)
_ENGLISH = "Prompted "
_FEWEST_TO_COMPARE = 3


class _Activity(NamedTuple):
    at: datetime
    title: str
    html: str
    place: str


def recognises(reading: Reading) -> bool:
    return all(map(reading.head.has, ("header", "title")))


def read(reading: Reading) -> None:
    found: list[_Activity] = []
    for place, record in reading.records():
        with reading.faults_at(place):
            if not re.search("gemini|bard", f"{record.get('header')} {record.get('products')}", re.I):
                reading.report.skipped["activity of another Google product"] += 1
                continue
            if (at := record.moment()) is None:
                raise ValueError("it has no 'time'")
            html = "\n".join(each.text("html") for each in record.children("safehtmlitem"))
            title = re.sub(r"^(\S+)\xa0", r"\1 ", record.text("title"))
            found.append(_Activity(at, title, html, place))
    found.reverse()  # for those with the same time
    prefix = _prefix(found)
    session, last = "", None
    for at, title, html, place in sorted(found, key=lambda each: each.at):
        if not (title.startswith(prefix) if prefix else html):
            reading.report.skipped["activity that is no prompt"] += 1
            continue
        if last is None or at - last > _PAUSE:
            session = f"Gemini {at.astimezone(UTC):%Y-%m-%d %H:%M}"
        last = at
        with reading.faults_at(place):
            reading.take(place, [Turn(title.removeprefix(prefix), USER, at, session)])
            reading.take(place, [Turn(_markdown(html), ASSISTANT, at, session)] if html else [])


def _prefix(found: Collection[_Activity]) -> str:
    """Find the translated word for "Prompted", which all answered prompts begin with. In doubt, return nothing."""
    if any(each.title.startswith(_ENGLISH) for each in found):
        return _ENGLISH
    titles = sorted({each.title for each in found if each.html})
    shared = commonprefix(titles)  # noqa: RUF071
    label = re.match(r"[^:：]{1,40}[:：]", shared)
    words = re.match(r".{1,40}\s", shared) if len(titles) >= _FEWEST_TO_COMPARE else None
    return match[0] if (match := label or words) else ""


def _markdown(html: str) -> str:
    from markdownify import markdownify  # pyright: ignore[reportUnknownVariableType]

    try:
        return markdownify(html, heading_style="atx", escape_asterisks=False, escape_underscores=False, strip=["img"])
    except RecursionError:
        raise ValueError("its reply is nested too deeply to be text") from None
