"""Loads a model once and generates tokens: on onnxruntime for a plain Llama on a processor, else on transformers."""

import threading
from collections.abc import Callable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from ....memory.base.downloads import fetch_weights
from ....memory.base.errors import first_line
from ...errors import ModelError
from .checkpoint import Conversion, download_description, download_weights, folder_on_disk, llama_shape
from .transformers_engine import TransformersEngine, has_graphics_card

_PREFILL_STEP = 128


class ChatTokenizer(Protocol):
    markers: list[str]
    """The texts that stand for special tokens."""
    end: int | None
    """The token that ends a reply."""

    def encode(self, chat: list[dict[str, str]]) -> list[int]:
        """Return the chat's tokens, up to where the reply begins."""
        ...

    def decode(self, tokens: list[int]) -> str:
        """Return the text of the tokens, without the special ones."""
        ...


class Engine(Protocol):
    @property
    def tokenizer(self) -> ChatTokenizer: ...

    def next_token(self, kept: int, tokens: list[int]) -> int:
        """Return the likeliest token to follow the first `kept` tokens read so far and then `tokens`."""
        ...


class LocalModel:
    """A model that is loaded once for the process, and does not read a prompt's unchanged start again."""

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
        """Yield the reply's tokens, by greedy decoding. The last is the end marker, unless `limit` came first."""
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


def pending_setup(repository: str) -> str | None:
    """Describe the download or conversion that the next load has to do first, if any."""
    try:
        if (source := folder_on_disk(repository)) is None:
            return f"Downloading {repository}"
        conversion = _conversion(repository, source)
    except Exception:  # damaged files, which the load will report
        return None
    return f"Converting {repository} to 4-bit weights" if conversion and not conversion.is_done else None


def load_engine(repository: str) -> Engine:
    advice = "The first run needs to reach huggingface.co"
    try:
        conversion = _conversion(repository, folder_on_disk(repository) or _download(repository))
        if conversion is None:
            return TransformersEngine(repository)
        if not conversion.is_done:
            conversion.run()
        from .onnx_engine import OnnxEngine

        advice = f"To have it converted again, delete {conversion.folder}"
        return OnnxEngine(conversion.folder)
    except ModelError:
        raise
    except Exception as error:  # the hub and the engines share no base class
        raise ModelError(
            f"Cannot load the embedded model {repository}: {first_line(error)}.\n"
            f"{advice}. Or choose another model with -m."
        ) from error


def _download(repository: str) -> Path:
    fetch_weights(repository, "model*.safetensors")
    source = download_description(repository)
    if llama_shape(source):  # transformers knows best which files the others need
        download_weights(repository, source)
    return source


def _conversion(repository: str, source: Path) -> Conversion | None:
    if llama_shape(source) is None or has_graphics_card():
        return None
    conversion = Conversion.of(repository, source)
    return conversion if conversion.is_done or conversion.can_be_kept else None
