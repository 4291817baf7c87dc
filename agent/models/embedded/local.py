"""A small language model, loaded once for the process, that does not read a prompt's unchanged start again."""

import threading
from collections.abc import Callable, Iterator
from functools import cache
from itertools import takewhile

from .engine import Engine
from .loading import load_engine

_PREFILL_STEP = 128


class LocalModel:
    def __init__(self, repository: str) -> None:
        self._repository = repository
        self._loading, self._generating = threading.Lock(), threading.Lock()
        self._engine: Engine | None = None
        self._cached: list[int] = []
        """The tokens in the engine's attention cache."""

    def load(self) -> Engine:
        with self._loading:
            self._engine = self._engine or load_engine(self._repository)
            return self._engine

    def generate(self, prompt: list[int], limit: int, cancelled: Callable[[], bool]) -> Iterator[int]:
        """Greedy decoding. The last token is the end marker, unless `limit` came first."""
        engine = self.load()
        with self._generating:
            pairs = zip(prompt[:-1], self._cached, strict=False)
            del self._cached[len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))) :]
            waiting = prompt[len(self._cached) :]
            while limit and not cancelled():
                step, waiting = waiting[:_PREFILL_STEP], waiting[_PREFILL_STEP:]
                token = engine.next_token(len(self._cached), step)
                self._cached += step
                if not waiting:
                    yield token
                    if token == engine.tokenizer.end:
                        return
                    waiting, limit = [token], limit - 1


local_model = cache(LocalModel)
