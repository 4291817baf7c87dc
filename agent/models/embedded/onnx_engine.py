"""Runs a converted model and its tokenizer on onnxruntime, with neither torch nor transformers."""

import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .checkpoint import GRAPH, TOKENIZER
from .transformers_engine import TransformersTokenizer

_ROOM_STEP = 128  # tokens. For the default model's whole window, the attention cache would take 3.2 GB

# transformers' own tag, which marks a reply for training and changes no text.
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(?=\s*[-+]?%\})")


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


def save_tokenizer(source: Path, target: Path) -> None:
    import transformers

    library: Any = transformers
    tokenizer = library.AutoTokenizer.from_pretrained(source, local_files_only=True, trust_remote_code=False)
    known = TransformersTokenizer(tokenizer)
    saved = {
        "tokenizer": tokenizer.backend_tokenizer.to_str(),
        "template": tokenizer.get_chat_template(),
        "variables": tokenizer.special_tokens_map,
        "markers": known.markers,
        "end": known.end,
    }
    target.write_text(json.dumps(saved))


class SavedTokenizer:
    """A tokenizer and its chat template, saved as transformers understood them, for use without it."""

    def __init__(self, path: Path) -> None:
        saved = json.loads(path.read_bytes())
        self.markers: list[str] = saved["markers"]
        self.end: int | None = saved["end"]
        self._tokenizer: Any = Tokenizer.from_str(saved["tokenizer"])
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A template is a stranger's code. These are the options and names that transformers gives it.
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = _to_json
        names = {"raise_exception": _refuse, "strftime_now": _now, "tools": None, "documents": None}
        template = _GENERATION_TAG.sub(lambda tag: tag[1] + ("endif" if tag[2] else "if true"), saved["template"])
        self._template = sandbox.from_string(template, names | saved["variables"])

    def encode(self, chat: list[dict[str, str]]) -> list[int]:
        text = self._template.render(messages=chat, add_generation_prompt=True)
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)  # Jinja's own escapes HTML


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _now(pattern: str) -> str:
    return datetime.now().astimezone().strftime(pattern)
