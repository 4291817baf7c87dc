"""A tokenizer and its chat template, saved as transformers understood them, for use without it."""

import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from .transformers_engine import TransformersTokenizer

# transformers' own tag, which marks a reply for training and changes no text.
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(?=\s*[-+]?%\})")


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
