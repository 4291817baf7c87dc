"""The keyword registry: which words matter to this user."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from ..store.keywords import Dynamic, KeywordTable
from ..understand.words import words

CORE_WEIGHT = 2.0

_START, _GAIN, _FADE = 1.0, 0.1, 0.998
_LIGHTEST = 0.3
# Turns without a use, after which a word that was used once is rare, and any word is stale.
_RARE_AFTER, _STALE_AFTER = 200, 2_000
_MOST_KEYWORDS = 5_000


def faded(entry: Dynamic, turn: int) -> float:
    return entry.weight * _FADE ** (turn - entry.turn)


def normalised(weight: float) -> float:
    """1 stays 1, and no amount of use reaches a core keyword's weight."""
    return CORE_WEIGHT * weight / (1 + weight)


def weights_of(entries: Mapping[str, Dynamic], turn: int) -> dict[str, float]:
    return {word: normalised(faded(entry, turn)) for word, entry in entries.items()}


def after_uses(known: Mapping[str, Dynamic], uses: Counter[str], turn: int) -> dict[str, Dynamic]:
    """The new entries of the words that were used."""
    return {
        word: Dynamic(faded(known[word], turn) + _GAIN * count, known[word].uses + count, turn)
        if word in known
        else Dynamic(_START + _GAIN * (count - 1), count, turn)
        for word, count in uses.items()
    }


def to_prune(entries: Mapping[str, Dynamic], turn: int) -> set[str]:
    weights = {word: faded(entry, turn) for word, entry in entries.items()}
    pruned = {
        word
        for word, entry in entries.items()
        if weights[word] < _LIGHTEST or turn - entry.turn > (_RARE_AFTER if entry.uses == 1 else _STALE_AFTER)
    }
    return pruned.union(sorted(entries.keys() - pruned, key=lambda word: (-weights[word], word))[_MOST_KEYWORDS:])


class Registry:
    """The weights as of the last upkeep. They are read again only after the next."""

    def __init__(self, table: KeywordTable, core_keywords: Iterable[str]) -> None:
        self._table = table
        self.core = {word: CORE_WEIGHT for phrase in core_keywords for word in words(phrase)}
        self._loaded: tuple[Collection[object], Mapping[str, float]] = ([], self.core)

    def weights(self) -> Mapping[str, float]:
        if (versions := self._table.versions()) != self._loaded[0]:
            weights: dict[str, float] = {}
            for scope, turn, _ in versions:
                weights |= weights_of(self._table.of_scope(scope), turn)  # a scope's own come last, and win
            self._loaded = versions, weights | self.core
        return self._loaded[1]
