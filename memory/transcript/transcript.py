"""What was said, word for word. A turn goes here first, and into memory once its exchange is closed."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from ..base.media import Media
from ..base.secrets import has_secret, secrets_in, without_echoes
from ..base.text import clean
from ..records import ASSISTANT, DOCUMENT, USER, Exchange, Status, Turn
from ..store.titles import Titles
from ..store.transcript import Inputs, MediaTable, TranscriptTable
from ..store.writer import Writer
from .held import Guard, Held

_MOST_SECRETS = 200


_File = tuple[str, str, tuple[Media, ...]]
"""Its text, source and media."""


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


class Log(NamedTuple):
    """The tables of one store that exchanges are kept in."""

    turns: TranscriptTable
    media: MediaTable
    writer: Writer


class Transcript:
    def __init__(
        self, stored: Log, scratch: Log | None, titles: Titles, inputs: Inputs, guard: Guard, *, reads: bool = True
    ) -> None:
        """With a `scratch` log, which lives in this process alone, new turns go there and nothing is saved."""
        self.saves, self.reads = scratch is None, reads
        self._log, self._guard = scratch or stored, guard
        self.undoing: dict[int, list[Callable[[], None]]] = {}
        """By exchange, what else to undo if this process takes it back."""
        self._logs = [*[stored] * reads, *filter(None, [scratch])]
        self._table, self._unmasked = self._log.turns, Unmasked(guard.memories.removals)
        self.has, self.get, self.last = self._table.has, self._table.get, self._table.last
        self.without_echoes, self.set_aside = self._unmasked.without_echoes, stored.turns.set_aside
        self.sessions, self.of_session = stored.turns.sessions, stored.turns.of_session
        self.last_session, self.latest_sessions, self.search = stored.turns.last_session, titles.latest, titles.search
        self.title, self.other_scopes_with, self.media_kinds = (
            titles.title,
            titles.other_scopes_with,
            stored.media.kinds,
        )
        self.typed_lines, self.add_typed_line = inputs.newest, inputs.append

    def begin(
        self, session: str, kind: str, message: str, documents: Sequence[_File] = (), retried: Turn | None = None
    ) -> tuple[int, int]:
        """Open an exchange with the user's message and its files. Returns the exchange and turn.

        A `retried` message still counts as said where it first was, or a retry in a repository would share it there.
        """
        project, via = self._table.owner.project, self._table.owner.caller.via
        if retried:
            was_shared = retried.via and retried.via.reach != "chats"
            project, via = retried.project, replace(via, reach="project" if was_shared else "chats")
        with self._table.writing():
            exchange = self._table.open(session, kind, "open", project, via)
            turn = self.append(exchange, USER, message)
            for text, source, media in documents:
                self._keep_media(self.append(exchange, DOCUMENT, text, source), text, media)
        return exchange, turn

    def append(self, exchange: int, speaker: str, text: str, source: str | None = None) -> int:
        """Returns the turn, or 0 if the exchange was forgotten meanwhile."""
        self._unmasked.learn(text)
        stored = self._unmasked.without_echoes(text), source and self._unmasked.without_echoes(source)
        with self._table.writing():
            turn = self._table.append(exchange, speaker, *stored) if self.has(exchange) else 0
        self._unmasked.keep(turn, text=text, source=source)
        return turn

    def held_for(self, message: str) -> Held:
        return Held(self._guard, message, saves=self.saves)

    def rewrite(self, turn: int, speaker: str, text: str, media: tuple[Media, ...] = ()) -> None:
        self._unmasked.learn(text)
        self._table.rewrite(turn, speaker, self._unmasked.without_echoes(text))
        self._unmasked.keep(turn, text=text)
        self._keep_media(turn, text, media)

    def _keep_media(self, turn: int, text: str, media: tuple[Media, ...]) -> None:
        """A secret cannot be masked inside a PDF, so only this process keeps that file."""
        if any(each.has_text for each in media) and has_secret(text):
            self._unmasked.keep_media(turn, media)
        else:
            self._log.media.add(turn, media)

    def close(self, exchange: int, status: Status, answer: str, tokens: int, *, to_remember: bool = True) -> None:
        stored = self._unmasked.without_echoes(answer)
        self._unmasked.keep(self._table.close(exchange, status, stored, tokens, to_remember=to_remember), text=answer)

    def close_again(self, exchange: int, status: Status, answer: str, tokens: int, *, to_remember: bool = True) -> None:
        """Close an exchange that another program may retry. A new answer takes the place of an earlier one."""
        with self._table.writing():
            if (found := self._table.get(exchange)) is None or (found.status == "answered" != status):
                return
            if replaced := [turn.id for turn in found.turns if turn.speaker == ASSISTANT]:
                self._log.writer.take_back(replaced)
                self._table.remove_turns(replaced)
            self._table.close(exchange, status, answer, tokens, to_remember=to_remember)

    def recent(self, session: str, tokens: int, more: int) -> list[Exchange]:
        """Return the session's exchanges that led anywhere, oldest first.

        Only these come with their turns: the first, those in the last `tokens`, and `more` before them.
        Only those in the last `tokens` come with their media.
        """
        sizes = [size for log in self._logs for size in log.turns.sizes(session)]
        within = bisect_right(list(accumulate(size for _, size in reversed(sizes))), tokens) + 1
        wanted = [exchange for exchange, _ in (*sizes[:1], *sizes[-within - more :])]
        in_view = {exchange for exchange, _ in sizes[-within:]}
        whole = {
            each.id: self._unmasked.restored(log.media.added_to(each) if each.id in in_view else each)
            for log in self._logs
            for each in log.turns.with_ids(wanted)
        }
        return [whole.get(exchange) or Exchange(exchange, session, "answered", size, ()) for exchange, size in sizes]

    def around(self, turn: int) -> Exchange | None:
        for log in self._logs:
            if found := log.turns.around(turn):
                return self._unmasked.restored(log.media.added_to(found))
        return None

    def history_tokens(self, session: str) -> tuple[int, int]:
        whole, own = zip(*(log.turns.history_tokens(session) for log in self._logs), strict=True)
        return sum(whole), sum(own)

    def take_back(self, session: str) -> Exchange | None:
        """Remove the session's last exchange and the memories that only it gave."""
        log = self._log
        with self._table.writing(), self._unmasked.taking_back():
            taken = next(map(self._unmasked.restored, map(log.media.added_to, self._table.last(session, 1))), None)
            if taken:
                for undo in reversed(self.undoing.pop(taken.id, [])):
                    undo()
                log.writer.take_back(turn.id for turn in taken.turns)
                self._table.remove(taken.id)
        return taken
