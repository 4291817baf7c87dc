"""Lists sessions with their titles, and finds one by what was said in it.

A title is read from the transcript each time, so it goes when its text is forgotten.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from ..base.text import COLOUR_CODE, clean, folded, shorten
from ..records import ASSISTANT, BLANK, DOCUMENT, QUOTED_SPEAKERS, TOOL
from ..understand.boilerplate import without_boilerplate
from ..understand.speech import is_courtesy
from .database import Table, scan
from .transcript import TURNS, SessionSummary, TranscriptTable

_LONGEST_TITLE, _SHORTEST_TITLE = 60, 20
_MESSAGES_LOOKED_AT = 5
_LONGEST_MATCH, _WORDS_BEFORE_MATCH = 100, 4
_EVERY = 2**62
_STOPS = r"[\p{Quotation_Mark}\p{Terminal_Punctuation}\p{Ps}\p{Pe}`¿¡]+"
_AROUND_A_WORD = regex.compile(f"^{_STOPS}|{_STOPS}$")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s|(?<=[。？！])|\n")


@dataclass(frozen=True)
class TitledSession:
    summary: SessionSummary
    title: str
    match: str | None = None
    """The words around what a search found."""
    turn: int | None = None
    """Where they are."""


class _Match(NamedTuple):
    closeness: float = 0
    words: str = ""
    turn: int | None = None


@dataclass
class _Found:
    """What one session has of a search."""

    words: set[str] = field(default_factory=set[str])
    best: _Match = _Match()  # noqa: RUF009 (a tuple)


class Titles(Table):
    def latest(self, limit: int) -> list[TitledSession]:
        return [TitledSession(each, self._title(each)) for each in self._summaries(limit)]

    def search(self, text: str, limit: int) -> list[TitledSession]:
        """Return the sessions with every word, in any case or accents: first where they stand together."""
        if not (wanted := _words_of(text)):
            return []
        found = self._scan(wanted, self._owner.visible)
        matches = [
            (each, own.best)
            for each in self._summaries(_EVERY)
            if (own := found[each.scope or "", each.name])
            and all(word in own.words or word in folded(each.name) for word in wanted)
        ]
        matches.sort(key=lambda match: -match[1].closeness)
        return [TitledSession(each, self._title(each), best.words, best.turn) for each, best in matches[:limit]]

    def other_scopes_with(self, text: str) -> list[str]:
        """Return the scopes that this one does not see, and in which a session has every word."""
        wanted = _words_of(text)
        found = self._scan(wanted, "user_id = $1 AND scope NOT IN ('', $2)") if wanted else {}
        return sorted({scope for (scope, _), each in found.items() if each.words.issuperset(wanted)})

    def _scan(self, wanted: list[str], sessions: str) -> dict[tuple[str, str], _Found]:
        found: dict[tuple[str, str], _Found] = defaultdict(_Found)
        select = f"SELECT turns.id, scope, name, role, source, text FROM {TURNS} WHERE {self._unindexed}{sessions}"
        for page in scan(self._database, select, "turns.id", self._owner.key):
            for turn, scope, name, role, source, text in page:
                plain = folded(said := f"{source} {text}" if role in QUOTED_SPEAKERS and source else text)
                if words := {word for word in wanted if word in plain}:
                    (own := found[scope, name]).words |= words
                    # What people said comes before a tool's text that fits as well.
                    closeness = len(words) + (" ".join(wanted) in plain) - (role in QUOTED_SPEAKERS) / 2
                    if closeness > own.best.closeness:
                        own.best = _Match(closeness, _around(COLOUR_CODE.sub("", said), words), turn)
        return found

    def _summaries(self, limit: int) -> list[SessionSummary]:
        return TranscriptTable(self._database, self._owner).sessions(min(limit, _EVERY))

    def _title(self, session: SessionSummary) -> str:
        return self.title(session.name, session.scope) or shorten(session.first_message, _LONGEST_TITLE)

    def title(self, name: str, scope: str | None) -> str:
        """Return the start of the session's first message that is more than small talk."""
        sql = f"""SELECT substr(text, 1, 2000) FROM {TURNS}
                  WHERE user_id = $1 AND scope = $2 AND name = $3 AND role NOT IN ($4, $5, $6)
                  ORDER BY exchanges.id, turns.id LIMIT {_MESSAGES_LOOKED_AT}"""
        rows = self._all(sql, self._owner.user, scope or "", name, ASSISTANT, TOOL, DOCUMENT)
        messages = [without_boilerplate(text).replace(BLANK, "") for (text,) in rows]
        titles = (_opening(message) for message in messages)
        return next((title for title in titles if title), "")


def _words_of(text: str) -> list[str]:
    """Return a search's words, without the quotes and stops around them."""
    return [_AROUND_A_WORD.sub("", word) or word for word in folded(clean(text)).split()]


def _opening(message: str) -> str:
    """Return a message's first sentences, without the greeting."""
    title = ""
    for sentence in _SENTENCE_END.split(message):
        if len(title) < _SHORTEST_TITLE and not is_courtesy(sentence):
            title += f" {sentence}"
    return shorten(title, _LONGEST_TITLE).removesuffix(".")


def _around(text: str, found: set[str]) -> str:
    words = text.split()
    first = next((place for place, word in enumerate(words) if any(each in folded(word) for each in found)), 0)
    start = max(first - _WORDS_BEFORE_MATCH, 0)
    return shorten("…" * bool(start) + " ".join(words[start : start + _LONGEST_MATCH]), _LONGEST_MATCH)
