"""Rebuilds the date phrases that come from Unicode's CLDR: `python -m camer.agent.bench.cldr_dates`.

Babel holds them, but takes too long to load for a hook, so they ship as a text file.
"""

from collections.abc import Iterator
from typing import Any

from babel import Locale
from babel.core import get_cldr_version

from ...memory.understand.date_phrases import CLDR_FILE, TYPED_FILE, sections

_UNITS = ("day", "week", "month", "year")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_LOCALES = {"pt": ("pt", "pt_PT"), "zh": ("zh", "zh_Hant")}
# Their "last Tuesday" is the Tuesday of last week, which the typed phrases put together.
_BY_CALENDAR_WEEK = ("ja", "zh")
# Their months are numbered, not named.
_NUMBERED_MONTHS = ("ja", "ko", "vi", "zh")


def table() -> str:
    """Return the text of the file, for each language that has typed phrases."""
    lines = [
        f"# From CLDR {get_cldr_version()}, Copyright Unicode, Inc. Its licence is in UNICODE-LICENSE.txt.",
        "# Do not edit: `python -m camer.agent.bench.cldr_dates` writes this file.",
    ]
    for language in sorted(sections(TYPED_FILE).keys() - {"en"}):
        locales = map(Locale.parse, _LOCALES.get(language, (language,)))
        lines += ["", f"[{language}]", *dict.fromkeys(line for each in locales for line in _lines(each))]
    return "\n".join(lines) + "\n"


def _lines(locale: Locale) -> Iterator[str]:
    # Babel has no public way to the relative phrases.
    fields: Any = locale._data["date_fields"]  # pyright: ignore[reportPrivateUsage]
    for context in ("format", "stand-alone"):
        if locale.language not in _NUMBERED_MONTHS:
            yield "months: " + ", ".join(locale.months[context]["wide"][month] for month in range(1, 13))
        yield "weekdays: " + ", ".join(locale.days[context]["wide"][day] for day in range(7))
    for unit in _UNITS:
        for shift, phrase in sorted(fields[unit]["relative"].items()):
            yield f"{unit}={shift}: {phrase}"
        for count, pattern in sorted(fields[unit]["past"].items()):
            # Arabic and Hebrew have words for "one day" and "two days", with no number in them.
            phrase = pattern.removesuffix(" ({0})")
            implied = "" if "{0}" in phrase else f" n={1 if count == 'one' else 2}"
            yield f"ago unit={unit}{implied}: {phrase.replace('{0}', '{n}')}"
    if locale.language not in _BY_CALENDAR_WEEK:
        for number, name in enumerate(_WEEKDAYS, 1):
            for shift, phrase in sorted(fields[name]["relative"].items()):
                yield f"date weekday={number} shift={shift}: {phrase}"


if __name__ == "__main__":
    CLDR_FILE.write_text(table(), encoding="utf-8")
