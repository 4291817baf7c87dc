"""Tells whether a later rule only makes another choice than an earlier one, such as imperial for metric units.

Similarity cannot: "run the unit tests" is nearer to "run the integration tests". So it knows a few closed sets of
choices, by their English names. All other rules stay side by side, and are sent with their dates.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ..base.words import content_words, stems

_ANSWERS = r"(?:answers|replies|responses|explanations|messages|suggestions|recommendations)"
_SPEAKS = r"(?:answer|reply|respond|speak|talk)"
_CHOICES = {
    name: re.compile(rf"\b(?:{source})\b", re.X)
    for name, source in {
        "units": r"metric|imperial|(?:si|us|customary)\ units",
        "temperature": r"celsius|fahrenheit|centigrade|kelvin",
        "distance": r"miles|kilomet(?:re|er)s|km",
        "mass": r"grams|ounces|cups|kilos|kilograms",
        "clock": r"(?:12|24)[-\ ]?h(?:our)?|am/pm|military\ time",
        "dates": r"yyyy\S*|dd\W\S+|iso\ (?:8601|dates)|dates\ (?:as|in)|date\ format",
        "currency": r"euros?|dollars|sterling|yen|francs|rupees|kroner|usd|eur|gbp",
        "spelling": r"(?:british|american|uk|us|canadian|australian)\ (?:english|spellings?)",
        "language": rf"""(?:{_SPEAKS}|write|use|{_ANSWERS})\ (?:\w+\ ){{0,3}}(?<!british\ )(?<!american\ )(?<!plain\ )
            (?:english|french|german|spanish|portuguese|italian|dutch|polish|russian|ukrainian|swedish|norwegian|danish
            |finnish|turkish|greek|arabic|hebrew|hindi|chinese|mandarin|japanese|korean)""",
        "length": rf"""(?:short|brief|concise|terse|long|detailed|thorough)(?:er)?\ {_ANSWERS}
            |(?:be|{_ANSWERS})\ (?:\w+\ )?(?:short|brief|concise|terse|long|detailed|thorough|verbose|under\ \d+)
            |{_SPEAKS}\ (?:briefly|at\ length|in\ detail)""",
        "name": r"(?<!n't\ )(?<!not\ )(?<!never\ )(?:call|address)\ me",
        "tone": r"formal(?:ly)?|informal(?:ly)?|casual(?:ly)?",
        "emoji": r"emojis?|emoticons?",
        "bullets": r"bullets?|bulleted",
        "indentation": r"tabs|(?:\d|two|four|use|with)\ spaces",
    }.items()
}
# Words that any rule may have.
_WORDING = frozenset(
    stems(
        """never use stop quit actually future forward going moving henceforth starting default rule anymore longer need
        want like give answer reply response instead ask thanks okay ok oh make sure time include add last""".split()  # noqa: SIM905
    )
)


class _Gist(NamedTuple):
    choices: frozenset[str]
    rest: frozenset[str]
    """The words that are left without its choices, such as the "Go" of "use tabs in Go"."""


def replaces(later: str, earlier: str) -> bool:
    """Tell whether two rules differ in nothing but the choice that they make."""
    new, old = _gist(later), _gist(earlier)
    if new.choices == old.choices == frozenset({"name"}):
        return True
    covered = new.choices | {"temperature", "distance", "mass"} if "units" in new.choices else new.choices
    # One that says two things stays for the sake of the other.
    return bool(old.choices) and covered >= old.choices and new.rest == old.rest


@lru_cache(maxsize=1_024)
def _gist(rule: str) -> _Gist:
    rest = rule.lower().replace("’", "'")
    choices = frozenset(name for name, pattern in _CHOICES.items() if pattern.search(rest))
    for name in sorted(choices):
        # A language is the last word of its match. Those before it may say to whom.
        rest = _CHOICES[name].sub((lambda found: found[0].rpartition(" ")[0]) if name == "language" else " ", rest)
    return _Gist(choices, frozenset(stems(content_words(rest))) - _WORDING - set(stems(list(choices))))
