"""Lists sessions with their titles, and finds one by what was said in it.

A title is read from the transcript each time, so it goes when its text is forgotten.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from ..base.text import clean, folded, shorten
from ..records import ASSISTANT, BLANK, DOCUMENT, TOOL
from ..understand.boilerplate import without_boilerplate
from ..understand.speech import is_courtesy
from .database import Table, scan
from .transcript import TURNS, SessionSummary, TranscriptTable

_LONGEST_TITLE, _SHORTEST_TITLE = 60, 20
_MESSAGES_LOOKED_AT = 5
_LONGEST_MATCH, _WORDS_BEFORE_MATCH = 100, 4
_EVERY = 2**62
_SENTENCE_END = re.compile(r"(?<=[.?!])\s|(?<=[。？！])|\n")


@dataclass(frozen=True)
class TitledSession:
    summary: SessionSummary
    title: str
    match: str | None = None
    """The words around what a search found."""


class Titles(Table):
    def latest(self, limit: int) -> list[TitledSession]:
        return [TitledSession(each, self._title(each)) for each in self._summaries(limit)]

    def search(self, text: str, limit: int) -> list[TitledSession]:
        """Return the sessions with every word, in any case or accents: first where they stand together."""
        phrase = folded(clean(text))
        if not (wanted := set(phrase.split())):
            return []
        seen: dict[tuple[str, str], set[str]] = defaultdict(set)
        best: dict[tuple[str, str], tuple[int, str]] = {}
        select = f"""SELECT turns.id, scope, name, text FROM {TURNS}
                     WHERE {self._unindexed}{self._owner.visible} AND role != '{TOOL}'"""
        for page in scan(self._database, select, "turns.id", self._owner.key):
            for _, scope, name, said in page:
                plain = folded(said)
                found = {word for word in wanted if word in plain}
                seen[scope, name] |= found
                if (closeness := len(found) + (phrase in plain)) > best.get((scope, name), (0, ""))[0]:
                    best[scope, name] = closeness, _around(said, found)
        sessions = {(each.scope or "", each.name): each for each in self._summaries(_EVERY)}
        matches = [
            (each, *best.get(key, (0, "")))
            for key, each in sessions.items()
            if all(word in folded(each.name) for word in wanted - seen[key])
        ]
        matches.sort(key=lambda match: -match[1])
        return [TitledSession(each, self._title(each), words) for each, _, words in matches[:limit]]

    def _summaries(self, limit: int) -> list[SessionSummary]:
        return TranscriptTable(self._database, self._owner).sessions(min(limit, _EVERY))

    def _title(self, session: SessionSummary) -> str:
        """Return the start of the session's first message that is more than small talk."""
        sql = f"""SELECT substr(text, 1, 2000) FROM {TURNS}
                  WHERE user_id = $1 AND scope = $2 AND name = $3 AND role NOT IN ($4, $5, $6)
                  ORDER BY exchanges.id, turns.id LIMIT {_MESSAGES_LOOKED_AT}"""
        rows = self._all(sql, self._owner.user, session.scope or "", session.name, ASSISTANT, TOOL, DOCUMENT)
        messages = [without_boilerplate(text).replace(BLANK, "") for (text,) in rows]
        titles = (_opening(message) for message in messages)
        return next((title for title in titles if title), shorten(session.first_message, _LONGEST_TITLE))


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
