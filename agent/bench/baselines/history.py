"""Baselines that search nothing: they send the history, a part of it, or a summary."""

from collections.abc import Callable

from ....prompts import render
from . import Baseline, Recalled

WINDOW = 10

_SUMMARY_WORDS = 150


class Window(Baseline):
    """Sends the last `size` things said, queries included. 0 is No Memory, and None is Full History."""

    def __init__(self, size: int | None, *, keeps_queries: bool = True) -> None:
        self._size = size
        self._keeps_queries = keeps_queries
        self._said: list[tuple[int | None, str]] = []
        self._added = 0

    def add(self, text: str) -> None:
        self._said.append((self._added, text))
        self._added += 1

    def recall(self, query: str) -> Recalled:
        shown = self._said[0 if self._size is None else max(len(self._said) - self._size, 0) :]
        if self._keeps_queries:
            self._said.append((None, query))
        return Recalled([text for _, text in shown], [index for index, _ in shown if index is not None])


class RollingSummary(Baseline):
    """A chat model folds every `WINDOW` messages into one summary, which is sent with those that came since."""

    def __init__(self, complete: Callable[[str, str], str]) -> None:
        self._complete = complete
        self._summary = ""
        self._since: list[str] = []

    def add(self, text: str) -> None:
        self._since.append(text)
        if len(self._since) == WINDOW:
            request = render("bench_summary", summary=self._summary, texts=self._since, words=_SUMMARY_WORDS)
            self._summary, self._since = self._complete("", request), []

    def recall(self, query: str) -> Recalled:
        texts = [*filter(None, [self._summary]), *self._since]
        self.add(query)
        return Recalled(texts, None)
