"""A small language model, run in this process by transformers."""

import threading
from collections.abc import Callable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from ....memory import first_line, keep_offline
from ...errors import ModelError

_PREFILL_STEP = 128


def is_on_disk(repository: str) -> bool:
    keep_offline()
    import huggingface_hub

    hub: Any = huggingface_hub
    weights = ("model.safetensors", "model.safetensors.index.json")
    try:
        cached = any(isinstance(hub.try_to_load_from_cache(repository, name), str) for name in weights)
    except ValueError:  # a path, or a name that the hub would refuse
        cached = False
    return cached or Path(repository).is_dir()


def _pretrained(repository: str, *, download: bool) -> tuple[Any, Any]:
    """The tokenizer and the model."""
    import transformers

    library: Any = transformers
    if download:
        library.logging.enable_progress_bar()
    else:
        library.logging.disable_progress_bar()
    # The weights come last, so that having them means having the rest.
    tokenizer = library.AutoTokenizer.from_pretrained(repository, local_files_only=not download)
    return tokenizer, library.AutoModelForCausalLM.from_pretrained(
        repository, local_files_only=not download, use_safetensors=True, dtype="auto"
    )


class LocalModel:
    def __init__(self, repository: str, *, may_quantise: bool = True) -> None:
        self._repository = repository
        self._may_quantise = may_quantise
        self._lock = threading.Lock()
        self._model: Any = None
        self.tokenizer: Any = None
        # The attention cache of the last call, and its tokens. A prompt's start rarely changes between calls.
        self._cache: Any = None
        self._cached: list[int] = []

    def load(self) -> None:
        with self._lock:
            if self._model is not None:
                return
            try:
                self._load()
            except Exception as error:  # the hub and transformers share no base class
                raise ModelError(
                    f"Cannot load the embedded model {self._repository}: {first_line(error)}.\n"
                    "The first run needs to reach huggingface.co. Or choose another model with -m."
                ) from error

    def _load(self) -> None:
        keep_offline()
        import torch

        from .quantised import gains_from_quantising, quantise

        try:
            self.tokenizer, model = _pretrained(self._repository, download=False)
        except (OSError, ValueError):  # not on disk, or its download was cut short
            self.tokenizer, model = _pretrained(self._repository, download=True)
        if torch.cuda.is_available():
            model = model.to("cuda")
        elif self._may_quantise and gains_from_quantising(model):
            quantise(model)
        self._model = model

    def generate(self, prompt: list[int], limit: int, cancelled: Callable[[], bool]) -> Iterator[int]:
        """Greedy decoding. The last token is the end marker, unless `limit` came first."""
        import torch

        with self._lock, torch.inference_mode():
            self._rewind_to(prompt[:-1])
            waiting = prompt[len(self._cached) :]
            while limit and not cancelled():
                step, waiting = waiting[:_PREFILL_STEP], waiting[_PREFILL_STEP:]
                tokens = torch.tensor([step], device=self._model.device)
                output = self._model(tokens, cache=self._cache, use_cache=True, logits_to_keep=1)
                self._cached += step
                if not waiting:
                    token = int(output.logits[0, -1].argmax())
                    yield token
                    if token == self.tokenizer.eos_token_id:
                        return
                    waiting, limit = [token], limit - 1

    def _rewind_to(self, prompt: list[int]) -> None:
        from transformers import DynamicCache

        pairs = zip(prompt, self._cached, strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if shared == 0:
            self._cache = DynamicCache(config=self._model.config)
        elif shared < len(self._cached):
            self._cache.crop(shared - len(self._cached))
        del self._cached[shared:]


local_model = cache(LocalModel)
