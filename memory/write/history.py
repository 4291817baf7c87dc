"""Stores turns that were said elsewhere: each once, in the transcript and in memory together."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import datetime

from ..base.secrets import mask, secrets_in, without_echoes
from ..base.text import clean, passages, storable
from ..records import ASSISTANT, DOCUMENT, USER, Turn
from ..store.database import Tables
from ..store.erasure import Forgotten
from ..store.transcript import TranscriptTable
from ..store.transfer import Notes
from ..understand.boilerplate import without_boilerplate
from ..understand.encoders import again_if_moved
from ..understand.needle import is_commonplace
from ..understand.speech import could_be_an_answer
from .intake import Embedded, Intake, fingerprint

ALREADY_THERE = "already imported"
FORGOTTEN = "forgotten earlier"

_BROKEN_NAMED = 20

_BATCH_MESSAGES, _BATCH_CHARACTERS = 256, 400_000


@dataclass
class Report:
    messages: int = 0
    memories: int = 0
    masked: int = 0
    skipped: Counter[str] = field(default_factory=Counter[str])
    broken: int = 0
    faults: list[str] = field(default_factory=list[str])
    rules: list[str] = field(default_factory=list[str])
    """The standing rules that it brought."""
    mended: int = 0
    """Turns that an earlier release took for the user's words, though they were not."""
    superseded: int = 0
    """Passages that their documents no longer have."""
    deleted: list[str] = field(default_factory=list[str])
    """Notes that were imported earlier, and are now gone or empty."""

    def fault(self, place: str, reason: str) -> None:
        self.broken += 1
        if len(self.faults) < _BROKEN_NAMED:
            self.faults.append(f"{place}: {reason.rstrip('.')}.")


@dataclass(frozen=True)
class _Waiting:
    turn: Turn
    digest: bytes
    occurrence: int
    """Of this text at this time, or with no time. People do say the same thing twice."""
    unmasked: str
    once: bool
    even_forgotten: bool

    @property
    def forms(self) -> set[tuple[str, str]]:
        """The speaker and each text under which the turn may have been forgotten."""
        return {(self.turn.speaker, self.unmasked), (self.turn.speaker, self.turn.text)}


@dataclass(frozen=True)
class History(Tables):
    """What it takes to store another program's turns in one scope."""

    intake: Intake
    transcript: TranscriptTable
    forgotten: Forgotten
    notes: Notes
    after_batch: Callable[[str], None]
    """It is given the scope."""

    def absorb(self, turns: Iterable[Turn]) -> None:
        """Store what was never seen, unless the user had it forgotten."""
        writer = HistoryWriter(self, Report())
        for turn in turns:
            if text := without_boilerplate(turn.text) if turn.speaker == USER else turn.text:
                writer.add(replace(turn, text=text))
        writer.flush()


class HistoryWriter:
    def __init__(
        self,
        history: History,
        report: Report,
        *,
        undated: datetime | None = None,
        even_forgotten: bool = False,
    ) -> None:
        self._ended_on_news = False
        self._history, self._intake, self._transcript = history, history.intake, history.transcript
        self._report = report
        self._undated = undated or datetime.now().astimezone()
        self._even_forgotten = even_forgotten
        self._occurrences: Counter[tuple[bytes, object]] = Counter()
        self._taken_once: set[tuple[str, str, str | None]] = set()
        self._exchanges: list[list[_Waiting]] = []
        self._size = 0.0
        self._embedding: tuple[list[list[_Waiting]], Future[Embedded]] | None = None
        self._secrets: set[str] = set()

    def add(self, turn: Turn, *, once: bool = False, even_forgotten: bool = False) -> None:
        """With `once`, the same words from the same source are the same turn, whatever their date."""
        text = clean(turn.text)
        masked = mask(without_echoes(text, self._secrets) if turn.speaker == ASSISTANT else text)
        if turn.speaker != ASSISTANT:  # the replies may repeat its secret with no label
            self._secrets = secrets_in(text if masked != text else "")
        turn = replace(turn, text=masked, speaker=storable(turn.speaker), session=storable(turn.session or ""))
        if once:
            if (words := (turn.speaker, turn.text, turn.source or turn.rules_in)) in self._taken_once:
                return
            self._taken_once.add(words)
        last = self._exchanges[-1][-1].turn if self._exchanges else None
        if (
            not (last and turn.speaker == "assistant" and last.speaker != "document" and last.session == turn.session)
            or self._size >= 4
        ):
            if self._size >= 1:
                self._pass_on()
            self._exchanges.append([])
        digest = self._transcript.owner.digest(turn.speaker, turn.text)
        self._occurrences[key := (digest, turn.at)] += 1
        self._exchanges[-1].append(_Waiting(turn, digest, self._occurrences[key], text, once, even_forgotten))
        self._size += max(1 / _BATCH_MESSAGES, len(text) / _BATCH_CHARACTERS)

    def _pass_on(self) -> None:
        """Start to embed the full batch, and meanwhile store the one before it."""
        full, before = self._exchanges, self._embedding
        vectors = before and before[1].result()
        texts = (each.turn.text for exchange in self._new(full)[0] for each in exchange)
        self._exchanges, self._size, self._embedding = [], 0, (full, self._intake.embed_ahead(texts))
        if before:
            self._store(before[0], vectors)

    def flush(self) -> None:
        """Store all turns that are waiting."""
        last, before = self._exchanges, self._embedding
        self._exchanges, self._size, self._embedding = [], 0, None
        if before:
            self._store(before[0], before[1].result())
        self._store(last, None)

    @again_if_moved
    def _store(self, waiting: list[list[_Waiting]], vectors: Embedded | None) -> None:
        """Store a batch in one transaction, with the embedding done before it."""
        while True:
            exchanges, skipped = self._new(waiting)
            if not exchanges:
                self._ended_on_news = False
                self._report.skipped += skipped
                return
            turns = [each for exchange in exchanges for each in exchange]
            numbered = (replace(each.turn, id=number) for number, each in enumerate(turns, 1))
            batch = self._intake.prepare([replace(turn, at=turn.at or self._undated) for turn in numbered], vectors)
            with self._transcript.writing():
                if self._new(waiting)[0] != exchanges:
                    continue  # another process is importing the same
                ids = [turn for exchange in exchanges for turn in self._transcribe(exchange)]
                batch.drafts = [replace(draft, turn=ids[(draft.turn or 1) - 1]) for draft in batch.drafts]
                before = self._intake.memories.count()
                self._intake.store(batch)
                added = self._intake.memories.count() - before
            break
        self._ended_on_news = turns[-1] is waiting[-1][-1]
        self._report.messages += len(turns)
        self._report.memories += added
        self._report.masked += sum(each.unmasked != each.turn.text for each in turns)
        self._report.skipped += skipped
        self._history.after_batch(self._transcript.owner.scope)

    def _new(self, batch: list[list[_Waiting]]) -> tuple[list[list[_Waiting]], Counter[str]]:
        skipped = Counter[str]()
        exchanges: list[list[_Waiting]] = []
        waiting = [each for exchange in batch for each in exchange]
        sessions = {each.turn.session: ("session", each.turn.session or "") for each in waiting}
        after_news = self._ended_on_news
        with self._transcript.reading():
            said = [*(form for each in waiting for form in each.forms), *sessions.values()]
            forgotten = self._history.forgotten.among(() if self._even_forgotten else said)
            undated = self._transcript.count_seen([each.digest for each in waiting if each.once or not each.turn.at])
            for exchange in batch:
                kept = [each for each in exchange if each.even_forgotten or forgotten.isdisjoint(each.forms)]
                if len(kept) < len(exchange):
                    kept = [each for each in kept if not is_commonplace(each.turn.text)]
                elif sessions[kept[0].turn.session] in forgotten and all(
                    is_commonplace(each.turn.text) and not each.even_forgotten for each in kept
                ):
                    kept = []  # a parting "thanks" must not bring back a forgotten session's title
                new: list[_Waiting] = []
                for each in kept:
                    after_news = self._is_new(each, undated, after_news)
                    new += [each] * after_news
                skipped.update({FORGOTTEN: len(exchange) - len(kept), ALREADY_THERE: len(kept) - len(new)})
                exchanges += [new] if new else []
        return exchanges, skipped

    def _is_new(self, waiting: _Waiting, undated: Counter[bytes], after_news: bool) -> bool:
        turn = waiting.turn
        if waiting.once and turn.speaker == DOCUMENT:
            # Not by its digest, which knows no source, and misses an edit of letter case.
            first = passages(turn.text, self._intake.settings.passage_bytes)[0]
            return not self._history.notes.has(fingerprint(DOCUMENT, first, turn.source))
        if waiting.unmasked != turn.text:  # an earlier release may have stored it with its secret
            earlier = {waiting.unmasked, mask(waiting.unmasked)} - {turn.text}
            if self._transcript.count_seen([self._transcript.owner.digest(turn.speaker, text) for text in earlier]):
                return False
        if waiting.once:
            return not undated[waiting.digest]
        if turn.at:
            return self._transcript.times_seen(waiting.digest, turn.at) < waiting.occurrence
        # With no date, the same words are the same turn, whatever the file is called. But "yes" is one of many.
        if undated[waiting.digest] < waiting.occurrence:
            return True
        return (
            after_news and turn.speaker != "document" and (could_be_an_answer(turn.text) or is_commonplace(turn.text))
        )

    def _transcribe(self, turns: Sequence[_Waiting]) -> list[int]:
        transcript, said = self._transcript, [each.turn for each in turns]
        exchange = transcript.open(said[0].session or "", "import", "imported", said[0].project, said[0].via)
        return [
            transcript.append(exchange, each.speaker, each.text, each.source, each.at or self._undated) for each in said
        ]
