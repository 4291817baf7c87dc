"""The turns of this process's own conversation, as they were said. The store has only their masked text."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import replace

from .media import Media
from .records import Exchange
from .text.cleaning import clean
from .text.masking import has_secret, secrets_in, without_echoes

_MOST_SECRETS = 200


class Unmasked:
    """All are dropped once the user forgets anything: no search of the store can tell which of them echo it."""

    def __init__(self, removals: Callable[[], int]) -> None:
        self._removals = removals
        self._seen = 0
        self._secrets: list[str] = []
        self._fields: dict[int, dict[str, str]] = {}
        self._media: dict[int, tuple[Media, ...]] = {}

    def learn(self, text: str) -> None:
        """Note the secrets that a text names, since a model may repeat one without its label."""
        self._secrets = [*dict.fromkeys([*self._secrets, *sorted(secrets_in(text))])][-_MOST_SECRETS:]

    def without_echoes(self, text: str) -> str:
        """Return the text with each noted secret masked, or as it is if it has none."""
        return without_echoes(text, self._secrets)

    def keep(self, turn: int, **fields: str | None) -> None:
        secret = {
            name: clean(text)
            for name, text in fields.items()
            if text and (has_secret(text) or self.without_echoes(text) != text)
        }
        if secret:
            self._catch_up()
            self._fields[turn] = self._fields.get(turn, {}) | secret

    def keep_media(self, turn: int, media: tuple[Media, ...]) -> None:
        """Of a turn whose text is kept."""
        self._media[turn] = media

    def restored(self, exchange: Exchange) -> Exchange:
        if self._fields.keys().isdisjoint(turn.id for turn in exchange.turns):
            return exchange
        self._catch_up()
        turns = tuple(replace(turn, **self._fields.get(turn.id, {})) for turn in exchange.turns)
        media = {turn.id: self._media[turn.id] for turn in turns if turn.id in self._media}
        return replace(exchange, turns=turns, media={**exchange.media, **media})

    @contextmanager
    def taking_back(self) -> Generator[None]:
        """That is no forgetting: it removes the last exchange, which nothing has echoed yet."""
        self._catch_up()
        yield
        self._seen = self._removals()

    def _catch_up(self) -> None:
        if self._seen != (removals := self._removals()):
            self._seen, self._fields, self._media = removals, {}, {}
