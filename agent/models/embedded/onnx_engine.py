"""Runs a converted model on onnxruntime, with neither torch nor transformers."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .conversion import GRAPH, TOKENIZER
from .saved_tokenizer import SavedTokenizer

_ROOM_STEP = 128  # tokens. For the default model's whole window, the attention cache would take 3.2 GB


class OnnxEngine:
    def __init__(self, folder: Path) -> None:
        import onnxruntime

        runtime: Any = onnxruntime
        options = runtime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = runtime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
        self._past = [each for each in self._session.get_inputs() if each.name not in ("tokens", "length")]
        self._cache: list[NDArray[np.float32]] = [
            np.zeros((*each.shape[:2], 0, each.shape[3]), np.float32) for each in self._past
        ]
        self.tokenizer = SavedTokenizer(folder / TOKENIZER)

    def next_token(self, kept: int, tokens: list[int]) -> int:
        return int(self.logits(kept, tokens).argmax())

    def logits(self, kept: int, tokens: list[int]) -> NDArray[np.float32]:
        length = kept + len(tokens)
        self._make_room(length)
        binding = self._session.io_binding()
        binding.bind_cpu_input("tokens", np.array([tokens], np.int64))
        binding.bind_cpu_input("length", np.array(length, np.int32))
        binding.bind_output("logits")
        for past, array in zip(self._past, self._cache, strict=True):
            # One buffer as both input and output, so that the new tokens are added in place.
            buffer = ("cpu", 0, np.float32, array.shape, array.ctypes.data)
            binding.bind_input(past.name, *buffer)
            binding.bind_output(f"{past.name}.after", *buffer)
        self._session.run_with_iobinding(binding)
        return binding.get_outputs()[0].numpy()[0, 0]

    def _make_room(self, length: int) -> None:
        if (missing := length - self._cache[0].shape[2]) > 0:
            more = missing + -missing % _ROOM_STEP
            for index, array in enumerate(self._cache):  # one at a time, so that there are never two whole caches
                self._cache[index] = np.pad(array, ((0, 0), (0, 0), (0, more), (0, 0)))
