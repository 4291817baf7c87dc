"""The days that a text refers to, such as yesterday or last March, and the limits of a search in time.

English is read here, and other languages by `date_phrases.py`. A general date parser takes a second to load, and sees
dates in words such as "may", "so" and "die".
"""

import calendar
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from ..base.errors import InputError
from ..base.timestamps import FIRST_YEAR, LAST_YEAR, parse_timestamp
from .date_phrases import UNSPACED, Meaning, meaning_alone, phrases_in

# A memory that mentions "last year" is not about each day of it.
LONGEST_MENTION = 31
_YEARS_BACK = 10

Limit = date | str | None

_HAS_A_TIME = re.compile(r"\d:\d\d|\d ?[ap]m\b|\d{9}", re.I)
_UNSPACED_WORDS = re.compile(f"[{UNSPACED}]+")
_YEAR_AND_MONTH = re.compile(r"(\d{4})-(\d\d?)")


class Period(NamedTuple):
    """Days as ordinals, with both ends included."""

    first: int
    last: int

    @classmethod
    def of(cls, start: date, days: int = 1) -> "Period":
        return cls(start.toordinal(), start.toordinal() + days - 1)


class Span(NamedTuple):
    """A caller's limits on when something was said. A date counts whole, and a time with no zone is local."""

    since: date | None = None
    until: date | None = None

    def moments(self) -> tuple[datetime | None, datetime | None]:
        """Return the first moment inside the span, and the first one past it."""
        return self.since and _moment(self.since, 0), self.until and _moment(self.until, 1)


ALWAYS = Span()


def _moment(limit: date, days_on: int) -> datetime:
    return (
        limit if isinstance(limit, datetime) else datetime.combine(limit + timedelta(days_on), time.min)
    ).astimezone()


MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NEAR_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}
_SHIFTS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1}

_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SHIFT = f"(?P<shift>{'|'.join(_SHIFTS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|a couple of|a few|few|{'|'.join(_NUMBERS)})"
_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)})"

# These name a day only where something is known to lie ahead.
_IN_SO_LONG = re.compile(rf"\bin {_COUNT} (?P<unit>day|week|month)s?\b")
_DAY_ALONE = re.compile(
    r"\bthe ([0-3]?\d)(?:st|nd|rd|th)\b|\b(?:am|den|zum) ([0-3]?\d)\.(?!\d)|\b(?:el|le) ([0-3]?\d)\b"
    r"|([0-3]?\d)[号號日일]"
)

_ALSO_A_VERB = re.compile(r"\b(?:may|march|mar)\b", re.I)
_LEADS_TO_A_DATE = re.compile(
    r"(?:\b(?:on|by|until|till|from|since|before|after|due) (?:the )?\d\d? |\d(?:st|nd|rd|th) (?:of )?"
    r"|\b(?:on|by|until|till|from|since|before|during) )$"
)
_LEADS_TO_A_MONTH = re.compile(r"\b(?:in|of|last|next|this|early|mid|late)[ -]$")
# What cannot be the verb after "may", nor the things counted in "march 20 miles".
_FOLLOWS_A_DATE = re.compile(
    r"""(?:\ (?:the\ )?\d\d?)?(?: $ | [^\w\ ] | (?<=\d)(?:st|nd|rd|th) | \ \W | \ (?:19|20)\d\d\b
    | \ (?:i|we|you|he|she|it|they|my|our|and|or|but|so|at|in|to|for|of|with|about|when|that|this|last|next|until
        |is|was|were|has|had|did|will|went|works|\w+[^e\W]ed|\w{3,}ing)\b )""",
    re.VERBOSE,
)

Found = dict[str, str]


def periods(text: str, today: date, years_back: int = _YEARS_BACK) -> list[Period]:
    """Return the periods that a text names. A date without a year stands for that date in each recent year."""
    found: list[Period] = []
    for start, stop, meaning in phrases_in(text):
        found += _meant(meaning, today, years_back)
        text = text[:start] + "|" * (stop - start) + text[stop:]  # "3. April 2024" is not also "April 2024"
    text = _UNSPACED_WORDS.sub("|", text)  # they touch a date such as 2024-04-03
    text = _ALSO_A_VERB.sub(_unless_a_verb, " ".join(text.split())).lower()
    for pattern, resolve in _RULES:
        for match in (matches := list(pattern.finditer(text))):
            try:
                parts = {name: value for name, value in match.groupdict().items() if value}
                found += resolve(parts | {"years_back": str(years_back)}, today)
            except (ValueError, OverflowError):
                continue  # such as 31 February
        if matches:
            text = pattern.sub("|", text)  # "8 May 2023" is not also "May 2023"
    return list(dict.fromkeys(found))


def _unless_a_verb(word: re.Match[str]) -> str:
    """Return "may" or "march" if it is a month, by its capital or the words around it, and else a separator."""
    before = word.string[max(0, word.start() - 20) : word.start()].lower()
    is_month = (
        (word[0].istitle() and before.rstrip()[-1:].isalnum())
        or _LEADS_TO_A_DATE.search(before)
        or (word[0].lower() != "may" and _LEADS_TO_A_MONTH.search(before))
        or _FOLLOWS_A_DATE.match(word.string[word.end() : word.end() + 40].lower())
    )
    return word[0] if is_month else "|"


def mentions(text: str, said: date) -> list[Period]:
    """Return the days that a memory is about. A date without a year is taken to be in a near one."""
    return [each for each in periods(text, said, years_back=1) if each.last - each.first < LONGEST_MENTION]


def due_date(text: str, said: date, *, may_be_past: bool = False) -> date | None:
    """Return the first day from `said` on that a text names. A week or a month is due on its last day."""
    today, lowered = said.toordinal(), text.lower()
    ahead = [each.last for each in periods(text, said, years_back=0) if each.last >= today or may_be_past]
    if coming := [day for day in ahead if day >= today]:
        return date.fromordinal(min(coming))
    if found := _IN_SO_LONG.search(lowered):
        days = {"day": 1, "week": 7, "month": 30}[found["unit"]]
        return said + timedelta(days * _counts(found.groupdict())[1])
    if found := _DAY_ALONE.search(lowered):
        day = int(next(filter(None, found.groups())))
        return next((each for count in range(62) if (each := said + timedelta(count)).day == day), None)
    if found := re.search(rf"\b{_WEEKDAY}", lowered):
        return said + timedelta((_WEEKDAYS.index(found["weekday"]) - said.weekday()) % 7 or 7)
    return date.fromordinal(max(ahead)) if ahead else None


def _calendar_date(found: Found, today: date) -> Iterator[Period]:
    month = int(found["month"]) if found["month"].isdigit() else MONTHS.index(found["month"][:3]) + 1
    if "year" in found:
        years = [int(found["year"])]
    elif shift := _SHIFTS.get(found.get("shift", "")):
        years = [today.year if (month - today.month) * shift > 0 else today.year + shift]
    elif "shift" in found:
        years = [today.year]
    else:
        years = range(today.year - int(found["years_back"]), today.year + 2)
    for year in years:
        length = calendar.monthrange(year, month)[1]
        if "day" not in found:
            yield Period.of(date(year, month, 1), length)
        elif 1 <= int(found["day"]) <= length:
            yield Period.of(date(year, month, int(found["day"])))


def _shifted(unit: str, count: int, today: date) -> Period:
    """Return the calendar day, week, weekend, month or year that lies `count` of them from today's."""
    monday = today - timedelta(today.weekday())
    if unit == "day":
        return Period.of(today + timedelta(count))
    if unit == "week":
        return Period.of(monday + timedelta(weeks=count), 7)
    if unit == "weekend":
        return Period.of(monday + timedelta(5, weeks=count), 2)
    if unit == "year":
        return Period.of(date(today.year + count, 1, 1), 365 + calendar.isleap(today.year + count))
    year, month = divmod(today.year * 12 + today.month - 1 + count, 12)
    return Period.of(date(year, month + 1, 1), calendar.monthrange(year, month + 1)[1])


def _counts(found: Found) -> tuple[int, int]:
    count = found.get("count", "one")
    if count in ("a few", "few", "a couple of"):
        return 2, 4
    exact = int(count) if count.isdigit() else max(1, _NUMBERS.index(count))
    return exact, exact


def _ago(found: Found, today: date) -> Iterator[Period]:
    least, most = _counts(found)
    yield Period(_shifted(found["unit"], -most, today).first, _shifted(found["unit"], -least, today).last)


def _up_to_now(found: Found, today: date) -> Iterator[Period]:
    days = _counts(found)[1] * {"day": 1, "week": 7, "month": 31, "year": 365}[found["unit"]]
    yield Period(today.toordinal() - days, today.toordinal())


def _weekday(found: Found, today: date) -> Iterator[Period]:
    ahead = (_WEEKDAYS.index(found["weekday"]) - today.weekday()) % 7
    shift = _SHIFTS.get(found.get("shift", ""), 0)
    # Without "last" or "next", only the tense would tell which one is meant.
    for days in {-1: [ahead - 7], 0: [ahead - 7, ahead], 1: [ahead or 7]}[shift]:
        yield Period.of(today + timedelta(days))


def _near_day(found: Found, today: date) -> Iterator[Period]:
    yield _shifted("day", _NEAR_DAYS[found["near"]], today)


def _neighbouring(found: Found, today: date) -> Iterator[Period]:
    yield _shifted(found["unit"], _SHIFTS[found["shift"]], today)


def _year(found: Found, today: date) -> Iterator[Period]:
    yield _shifted("year", int(found["year"]) - today.year, today)


def _meant(meaning: Meaning, today: date, years_back: int) -> list[Period]:
    """Return the periods of a phrase in another language, or none if there is no such date."""
    try:
        return [] if "not" in meaning else list(_resolved(meaning, today, years_back))
    except (ValueError, OverflowError):
        return []


def _resolved(meaning: Meaning, today: date, years_back: int) -> Iterator[Period]:
    shift = int(meaning.get("shift", 0))
    found = {"shift": ("last", "this", "next")[(shift >= 0) + (shift > 0)]} if "shift" in meaning else {}
    if "y" in meaning or "year" in meaning:
        found["year"] = meaning.get("y") or str(today.year + int(meaning["year"]))
    if "ago" in meaning or "within" in meaning:
        if (unit := meaning["unit"]) != "weekend" or "ago" in meaning:
            yield from (_ago if "ago" in meaning else _up_to_now)({"count": meaning["n"], "unit": unit}, today)
    elif month := meaning.get("mon") or meaning.get("m"):
        day = {"day": meaning["d"]} if "d" in meaning else {}
        yield from _calendar_date(found | day | {"month": month, "years_back": str(years_back)}, today)
    elif "weekday" in meaning:
        weekday = int(meaning["weekday"]) - 1
        if "week" in meaning or meaning.get("unit") == "week" or abs(shift) > 1:
            monday = _shifted("week", int(meaning.get("week", shift)), today).first
            yield Period(monday + weekday, monday + weekday)
        else:
            yield from _weekday(found | {"weekday": _WEEKDAYS[weekday]}, today)
    elif "year" in found:
        yield from _year(found, today)
    elif "unit" in meaning:
        if meaning["unit"] != "day":  # "the last day" is not yesterday
            yield _shifted(meaning["unit"], shift, today)
    else:
        unit = next(each for each in ("day", "week", "month") if each in meaning)
        yield from (_shifted(unit, int(meaning[each]), today) for each in (unit, "or") if each in meaning)


_RULES: list[tuple[re.Pattern[str], Callable[[Found, date], Iterator[Period]]]] = [
    (re.compile(rf"\b(?:{pattern})(?!\w)"), resolve)
    for pattern, resolve in (
        (rf"{_YEAR}[-/](?P<month>[01]?\d)[-/]{_DAY}", _calendar_date),
        (rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?", _calendar_date),
        (rf"{_MONTH} (?:the )?{_DAY}(?:, ?| ){_YEAR}", _calendar_date),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar_date),
        (rf"{_MONTH} (?:the )?{_DAY}", _calendar_date),
        (rf"(?!this may)(?:{_SHIFT}|in|during|since|of|early|mid|late)[ -]{_MONTH}", _calendar_date),
        (f"(?P<near>{'|'.join(_NEAR_DAYS)})", _near_day),
        (f"{_COUNT} (?P<unit>day|weekend|week|month|year)s? (?:ago|back)", _ago),
        (f"(?:last|past) {_COUNT} (?P<unit>day|week|month|year)s", _up_to_now),
        ("the past (?P<unit>day|week|month|year)", _up_to_now),
        (f"(?<!the ){_SHIFT} (?P<unit>weekend|week|month|year)", _neighbouring),
        (f"(?:{_SHIFT}|on) {_WEEKDAY}", _weekday),
        (f"(?:in|during|of) {_YEAR}", _year),
    )
]


def span_of(since: Limit, until: Limit, now: datetime | None = None) -> Span:
    """Read a caller's limits. A period counts whole, from its first day to its last. Empty text is no limit."""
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
    elif meaning := meaning_alone(text):
        return _meant(meaning, today, _YEARS_BACK)
    # Alone, "March", "Monday" and "2024" can only be dates.
    return periods(f"in {text}, on {text}" if text.isalnum() else text, today)
