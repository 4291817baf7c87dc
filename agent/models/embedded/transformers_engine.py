"""Runs any causal model as it was published, on a graphics card if there is one."""

import ctypes
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ....memory.base.offline import keep_offline


@cache
def has_graphics_card() -> bool:
    """Return whether torch has a graphics card. It is slow to import, so it is asked only if there is a driver."""
    if not _has_driver():
        return False
    import torch

    return torch.cuda.is_available()


def _has_driver() -> bool:
    for nvidia in ("libcuda.so.1", "nvcuda.dll"):
        with suppress(OSError):
            ctypes.CDLL(nvidia)
            return True
    return any(Path(device).exists() for device in ("/dev/kfd", "/dev/dxg"))  # AMD's, on Linux and under WSL


class TransformersTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        added = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self.markers: list[str] = sorted({*tokenizer.all_special_tokens, *added})
        self.end: int | None = tokenizer.eos_token_id

    def encode(self, chat: list[dict[str, str]]) -> list[int]:
        return self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True)


class TransformersEngine:
    def __init__(self, repository: str) -> None:
        keep_offline()
        try:
            tokenizer, model = _pretrained(repository, download=False)
        except (OSError, ValueError):  # not on disk, or its download was cut short
            tokenizer, model = _pretrained(repository, download=True)
        self.tokenizer = TransformersTokenizer(tokenizer)
        self._model: Any = model.to("cuda") if has_graphics_card() else model
        self._cache: Any = None

    def next_token(self, kept: int, tokens: list[int]) -> int:
        import torch
        from transformers import DynamicCache

        with torch.inference_mode():
            if kept == 0:
                self._cache = DynamicCache(config=self._model.config)
            elif surplus := self._cache.get_seq_length() - kept:
                self._cache.crop(-surplus)
            inputs = torch.tensor([tokens], device=self._model.device)
            return int(self._model(inputs, cache=self._cache, use_cache=True, logits_to_keep=1).logits[0, -1].argmax())


def _pretrained(repository: str, *, download: bool) -> tuple[Any, Any]:
    """Load the tokenizer and the model."""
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
