"""A text to be forgotten, as it stands in others: in any case or accents, and digits however they are grouped."""

import json
import re

from .cleaning import folded

_DIGIT_GAP = r"[ \u2010-\u2015-]{0,3}"
_LETTER_OR_DIGIT = r"[^\W_]"


class Needle:
    def __init__(self, text: str, *, whole_words: bool = False) -> None:
        # Tool calls and task state hold text as JSON spells it.
        cased = {text, text.lower(), text.upper(), text.title()}
        escaped = (json.dumps(each, ensure_ascii=plain)[1:-1] for each in cased for plain in (False, True))
        anywhere = "|".join(map(_pattern, {folded(text), *map(folded, escaped)}))
        self._as_words = re.compile(rf"(?:(?<!{_LETTER_OR_DIGIT})|(?<=\\[nrt]))(?:{anywhere})(?!{_LETTER_OR_DIGIT})")
        self._wanted = self._as_words if whole_words else re.compile(anywhere)
        self.reach = 4 * len(text) + 20
        """The most characters that a match can span."""

    def is_in(self, *texts: str | None) -> bool:
        return self._wanted.search(folded("\0".join(filter(None, texts)))) is not None

    def longer_word(self, text: str) -> str | None:
        """The word that it stands inside, if it never stands alone in `text`."""
        plain = folded(text)
        if self._as_words.search(plain) or (match := self._wanted.search(plain)) is None:
            return None
        before, after = plain[max(match.start() - 30, 0) : match.start()], plain[match.end() : match.end() + 30]
        return re.split(r"[\W_]", before)[-1] + match[0] + re.split(r"[\W_]", after)[0]


def _pattern(spelling: str) -> str:
    pieces = re.split(rf"(?<=\d){_DIGIT_GAP}(?=\d)", spelling)
    return _DIGIT_GAP.join(map(re.escape, pieces))
