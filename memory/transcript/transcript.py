"""What was said, word for word. A turn goes here first, and into memory once its exchange is closed."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from ..base.errors import EmbeddingError, StoreError, first_line
from ..base.media import Media
from ..base.secrets import has_secret, secrets_in, without_echoes
from ..base.text import clean, shorten, storable
from ..core import Core
from ..records import ASSISTANT, BLANK, DOCUMENT, MEMORY_TOOLS, TOOL, USER, Exchange, Mode, Status, Turn
from ..store import Store
from ..understand.boilerplate import without_boilerplate
from ..understand.words import terms
from ..write import intake
from .held import Held
from .resent import ResentHistory

_MOST_SECRETS = 200

# A reply repeats a text that has this share of the terms that the reply adds to the question.
_REPEATED_SHARE, _FEWEST_REPEATED = 0.5, 2
_LONGEST_SOURCE = 200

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


class Transcript:
    def __init__(self, core: Core, mode: Mode) -> None:
        """Unless it saves, turns go to a store that lives in this process alone."""
        self.saves, self.reads = mode == "save", mode != "no-memory"
        self._core = core
        self._stores = [*[core.store] * self.reads, *([] if self.saves else [Store.scratch()])]
        self._table = table = self._stores[-1].transcript
        self.tasks, self.typed_lines, self.resent = self._stores[-1].tasks, core.store.inputs, ResentHistory(core)
        self._unmasked, self.last = Unmasked(core.store.memories.removals), table.last
        self.has, self.without_echoes = table.has, self._unmasked.without_echoes
        self.titles = core.store.titles
        stored = core.store.transcript
        self.set_aside = stored.set_aside
        self.sessions, self.of_session, self.last_session = stored.sessions, stored.of_session, stored.last_session

    def begin(self, session: str, kind: str, message: str, documents: Sequence[_File] = ()) -> tuple[int, int]:
        """Open an exchange with the user's message and its files. Returns the exchange and turn."""
        with self._stores[-1].database.write():
            exchange = self._table.open(session, kind, "open", self._core.store.owner.project)
            turn = self.append(exchange, USER, message)
            for text, source, media in documents:
                self._keep_media(self.append(exchange, DOCUMENT, text, source), text, media)
        return exchange, turn

    def append(self, exchange: int, speaker: str, text: str, source: str | None = None) -> int:
        """Returns the turn, or 0 if the exchange was forgotten meanwhile."""
        self._unmasked.learn(text)
        stored = self._unmasked.without_echoes(text), source and self._unmasked.without_echoes(source)
        with self._stores[-1].database.write():
            turn = self._table.append(exchange, speaker, *stored) if self.has(exchange) else 0
        self._unmasked.keep(turn, text=text, source=source)
        return turn

    def held_for(self, message: str) -> Held:
        return Held(self._core.store, message, saves=self.saves)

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
            self._stores[-1].media.add(turn, media)

    def close(self, exchange: int, status: Status, answer: str, tokens: int, *, to_remember: bool = True) -> None:
        stored = self._unmasked.without_echoes(answer)
        self._unmasked.keep(self._table.close(exchange, status, stored, tokens, to_remember=to_remember), text=answer)

    def recent(self, session: str, tokens: int, more: int) -> list[Exchange]:
        """The session's exchanges that led anywhere, oldest first.

        Only these come with their turns: the first, those in the last `tokens`, and `more` before them.
        Only those in the last `tokens` come with their media.
        """
        sizes = [size for store in self._stores for size in store.transcript.sizes(session)]
        within = bisect_right(list(accumulate(size for _, size in reversed(sizes))), tokens) + 1
        wanted = [exchange for exchange, _ in (*sizes[:1], *sizes[-within - more :])]
        in_view = {exchange for exchange, _ in sizes[-within:]}
        whole = {
            each.id: self._unmasked.restored(store.media.added_to(each) if each.id in in_view else each)
            for store in self._stores
            for each in store.transcript.with_ids(wanted)
        }
        return [whole.get(exchange) or Exchange(exchange, session, "answered", size, ()) for exchange, size in sizes]

    def around(self, turn: int) -> Exchange | None:
        for store in self._stores:
            if found := store.transcript.around(turn):
                return self._unmasked.restored(store.media.added_to(found))
        return None

    def history_tokens(self, session: str) -> tuple[int, int]:
        whole, own = zip(*(store.transcript.history_tokens(session) for store in self._stores), strict=True)
        return sum(whole), sum(own)

    def remember_pending(self, *, but: int = 0, open_for: timedelta = timedelta.max) -> list[str]:
        """Write the memories that exchanges still owe. Returns a line for each that had to be set aside.

        One that has been open for `open_for` may be a dead process's, so its message is not waited for.
        """
        notices: list[str] = []
        for exchange in self._table.to_remember() if self.saves else ():
            age = datetime.now(UTC) - (exchange.turns[-1].at or datetime.now(UTC))
            if exchange.status == "open" and (exchange.id == but or age < open_for):
                continue
            try:
                self._remember(exchange)
            except (StoreError, EmbeddingError):
                raise  # no fault of this exchange's, and it can work later
            except Exception as error:
                if self._table.mark_remembered(
                    exchange, fault := f"{type(error).__name__}: {storable(first_line(error, 150))}"
                ):
                    what = f"An exchange of session {exchange.session} could not be remembered ({fault})."
                    notices.append(f"{what} The transcript keeps it.")
        return notices

    def _remember(self, exchange: Exchange) -> None:
        done = self._table.remembered_turns(exchange.id)
        turns = _worth_remembering(exchange, self._core.settings.filters)
        batch = intake.prepare(self._core, [turn for turn in turns if turn.id not in done and turn.text != BLANK])
        with self._core.store.database.write():
            if self._table.mark_remembered(exchange):
                intake.store(self._core, batch)

    def remember(self, turns: Iterable[Turn]) -> list[int]:
        """Memories that an open exchange gives. They go when it is taken back."""
        turns = (replace(turn, text=self._unmasked.without_echoes(turn.text)) for turn in turns)
        return intake.add(self._core, turns) if self.saves else []

    def take_back(self, session: str) -> Exchange | None:
        """Remove the session's last exchange and the memories that only it gave."""
        store = self._stores[-1]
        with store.database.write(), self._unmasked.taking_back():
            taken = next(map(self._unmasked.restored, map(store.media.added_to, self._table.last(session, 1))), None)
            if taken:
                store.writer.take_back(turn.id for turn in taken.turns)
                self._table.remove(taken.id)
        return taken


def _worth_remembering(exchange: Exchange, filters: bool) -> list[Turn]:
    """Files come first, so that the message and its answer are neighbours."""
    files = [turn for turn in exchange.turns if turn.speaker == DOCUMENT]
    said = [turn for turn in exchange.turns if turn.speaker == USER]
    answer = [turn for turn in exchange.turns[-1:] if exchange.status == "answered" and turn.speaker == ASSISTANT]
    return [
        *files,
        *(replace(turn, text=without_boilerplate(turn.text)) if filters else turn for turn in said),
        *(replace(turn, source=_repeated_source(turn, exchange)) for turn in answer),
    ]


def _repeated_source(reply: Turn, exchange: Exchange) -> str | None:
    """The file or tool call whose claim the reply passes on. Retelling must not make it the assistant's own."""
    outside = [
        turn
        for turn in exchange.turns
        if turn.speaker == DOCUMENT or (turn.speaker == TOOL and not (turn.source or "").startswith(MEMORY_TOOLS))
    ]
    if not outside:
        return None
    added = set(terms(reply.text)).difference(terms(exchange.text_of(USER)))
    shared = {turn.source or turn.speaker: added.intersection(terms(turn.text)) for turn in outside}
    if len(set[str]().union(*shared.values())) < max(
        _REPEATED_SHARE * len(added), min(_FEWEST_REPEATED, len(added)), 1
    ):
        return None
    return shorten(max(shared, key=lambda source: len(shared[source])), _LONGEST_SOURCE)
