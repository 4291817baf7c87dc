"""Finds the times, numbers and names in a text. Two statements that differ in one may be about the same fact."""

import re
from collections.abc import Mapping
from functools import lru_cache

_COUNTS = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fifteen|twenty|thirty|forty|fifty|hundred"
_ORDINALS = "second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth"
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
# A text that lists more of a kind differs from any other in some of them.
_MOST_OF_A_KIND = 3
_VALUE = re.compile(
    rf"""\b(?:
      (?P<time> \d{{1,2}}:\d\d | \d{{1,2}}\ ?[ap]m )
    | (?P<number> \d+(?:[.,-]\d+)* | (?i:{_COUNTS}|{_ORDINALS})\b )
    | (?P<weekday> (?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day )
    | (?P<month> (?:{_MONTHS})\b )
    | (?<=[\w,]\ )(?P<name> [A-Z]\w+ )
    )""",
    re.VERBOSE,
)


@lru_cache(maxsize=2_048)
def values(text: str) -> Mapping[str | None, set[str]]:
    found: dict[str | None, set[str]] = {}
    for match in _VALUE.finditer(text):
        found.setdefault(match.lastgroup, set()).add(match[0].lower())
    return {kind: given for kind, given in found.items() if len(given) <= _MOST_OF_A_KIND}


def give_rival_values(first: str, second: str) -> bool:
    """Tell whether each text has a value of some kind that the other lacks, such as two prices or two towns."""
    ours, theirs = values(first), values(second)
    return any(ours[kind] - theirs[kind] and theirs[kind] - ours[kind] for kind in ours.keys() & theirs.keys())
