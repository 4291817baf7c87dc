"""Stores messages that were said elsewhere: each once, in the transcript and in memory together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from .. import intake
from ..core import Core
from ..lifecycle.upkeep import tidy_if_due
from ..masking import mask
from ..speech import is_small_talk
from ..text import clean, storable
from .chats import Message
from .report import ALREADY_THERE, FORGOTTEN, Report

_BATCH_MESSAGES, _BATCH_CHARACTERS = 256, 400_000


@dataclass(frozen=True)
class _Waiting:
    message: Message
    digest: bytes
    occurrence: int
    """Of this text at this time, or in this session if it has no time. People do say the same thing twice."""
    was_masked: bool


class HistoryWriter:
    def __init__(
        self,
        core: Core,
        report: Report,
        *,
        undated: datetime | None = None,
        even_forgotten: bool = False,
        anywhere: bool = False,
    ) -> None:
        """With `anywhere`, a text that was said in any session counts as seen."""
        self._anywhere = anywhere
        self._core = core
        self._report = report
        self._undated = undated or datetime.now().astimezone()
        self._even_forgotten = even_forgotten
        self._occurrences: Counter[tuple[bytes, object]] = Counter()
        self._exchanges: list[list[_Waiting]] = []
        self._size = 0.0

    def add(self, message: Message) -> None:
        text = clean(message.text)
        message = replace(message, text=mask(text), session=storable(message.session))
        last = self._exchanges[-1][-1].message if self._exchanges else None
        if (
            not (last and message.role == "assistant" and last.role != "document" and last.session == message.session)
            or self._size >= 4
        ):
            if self._size >= 1:
                self.flush()
            self._exchanges.append([])
        digest = self._core.store.owner.digest(message.role, message.text)
        self._occurrences[key := (digest, message.at or message.session)] += 1
        self._exchanges[-1].append(_Waiting(message, digest, self._occurrences[key], message.text != text))
        self._size += max(1 / _BATCH_MESSAGES, len(text) / _BATCH_CHARACTERS)

    def flush(self) -> None:
        """One transaction, with the embedding done before it."""
        core, store = self._core, self._core.store
        while True:
            exchanges, skipped = self._new()
            if not exchanges:
                self._exchanges, self._size = [], 0
                self._report.skipped += skipped
                return
            turns = [each for exchange in exchanges for each in exchange]
            batch = intake.prepare(core, [self._said(each.message, index) for index, each in enumerate(turns)])
            with store.database.write():
                if self._new()[0] != exchanges:
                    continue  # another process is importing the same
                ids = [turn for exchange in exchanges for turn in self._transcribe(exchange)]
                batch.drafts = [replace(draft, turn=ids[draft.turn or 0]) for draft in batch.drafts]
                before = store.memories.count()
                intake.store(core, batch)
                added = store.memories.count() - before
            break
        self._exchanges, self._size = [], 0
        self._report.messages += len(turns)
        self._report.memories += added
        self._report.masked += sum(each.was_masked for each in turns)
        self._report.skipped += skipped
        tidy_if_due(core)

    def _new(self) -> tuple[list[list[_Waiting]], Counter[str]]:
        store, skipped = self._core.store, Counter[str]()
        exchanges: list[list[_Waiting]] = []
        with store.database.read():
            digests = [each.digest for exchange in self._exchanges for each in exchange]
            forgotten = set[bytes]() if self._even_forgotten else store.erasure.forgotten(digests)
            seen = store.transcript.count_seen(digests if self._anywhere else [])
            for exchange in self._exchanges:
                kept = [each for each in exchange if each.digest not in forgotten]
                if len(kept) < len(exchange):
                    kept = [each for each in kept if not is_small_talk(each.message.text)]
                new = [
                    each
                    for each in kept
                    if (seen[each.digest] if self._anywhere else self._times_seen(each)) < each.occurrence
                ]
                skipped.update({FORGOTTEN: len(exchange) - len(kept), ALREADY_THERE: len(kept) - len(new)})
                exchanges += [new] if new else []
        return exchanges, skipped

    def _times_seen(self, waiting: _Waiting) -> int:
        at, session = waiting.message.at, waiting.message.session
        return self._core.store.transcript.times_seen(waiting.digest, at=at, session=None if at else session)

    def _said(self, message: Message, index: int) -> intake.Said:
        at = message.at or self._undated
        return intake.Said(message.text, message.role, at, message.session, source=message.source, turn=index)

    def _transcribe(self, turns: Sequence[_Waiting]) -> list[int]:
        transcript, messages = self._core.store.transcript, [each.message for each in turns]
        exchange = transcript.open(messages[0].session, "import", "imported")
        return [
            transcript.append(exchange, each.role, each.text, each.source, each.at or self._undated)
            for each in messages
        ]
