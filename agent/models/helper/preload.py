"""Loads litellm ahead of any call, and notes which environment variables were read as it loaded."""

import importlib
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel

# By the interpreter, the linker, libc and OpenSSL, where Python cannot watch.
_READ_NATIVELY = (
    *("PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONUTF8", "LD_LIBRARY_PATH"),
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "OPENSSL_CONF", "OPENSSL_MODULES"),
)
_REDIRECT_CONNECTIONS = ("LD_PRELOAD", "RES_OPTIONS", "LOCALDOMAIN", "HOSTALIASES")

INHERITED = (
    *_READ_NATIVELY,
    *("HOME", "PATH", "TMPDIR", "TEMP", "TMP", "NO_COLOR", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("TIKTOKEN_CACHE_DIR", "REQUESTS_CA_BUNDLE", "OPENAI_API_TYPE", "OPENAI_API_VERSION", "AZURE_OPENAI_ENDPOINT"),
)
"""The only variables that the helper gets from the command that starts it. None is a secret."""

Values = dict[str, str | None]


def loaded_here() -> dict[str, list[str]]:
    """Return the arguments for `preload`: what this process has loaded. litellm puts off much until a call."""
    return {"modules": list(sys.modules), "schemas": [_name(each) for each in _models() if each.__pydantic_complete__]}


def preload(modules: Iterable[str], schemas: Iterable[str]) -> None:
    """Do the work that each call would repeat. It contacts nothing and starts no thread, so a fork is safe."""
    importlib.import_module("litellm")
    packages = {name.partition(".")[0] for name in sys.modules} - {__name__.partition(".")[0]}
    for name in modules:
        if name not in sys.modules and name.partition(".")[0] in packages:
            with suppress(Exception):  # a call that needs it will meet the fault itself
                importlib.import_module(name)
    wanted = set(schemas)
    for model in [each for each in _models() if _name(each) in wanted]:
        model.model_rebuild(raise_errors=False)


def _models(base: type[BaseModel] = BaseModel) -> Iterator[type[BaseModel]]:
    for model in base.__subclasses__():
        yield model
        yield from _models(model)


def _name(model: type[BaseModel]) -> str:
    return f"{model.__module__}.{model.__qualname__}"


def inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ}


def differing(fixed: Mapping[str, str | None]) -> list[str]:
    return sorted(name for name, value in fixed.items() if os.environ.get(name) != value)


@contextmanager
def watching_reads() -> Generator[Values]:
    """Collect each variable that is looked up, with its value at the start. litellm reads some 400 as it loads."""
    start = dict(os.environ)
    read: Values = {name: start.get(name) for name in (*_READ_NATIVELY, *_REDIRECT_CONNECTIONS)}
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def watched(environment: object, name: str | bytes) -> object:
        read[os.fsdecode(name)] = start.get(os.fsdecode(name))
        return look_up(environment, name)

    kind.__getitem__ = watched
    try:
        yield read
    finally:
        kind.__getitem__ = look_up
