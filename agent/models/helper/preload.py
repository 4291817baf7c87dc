"""The work that each call would otherwise repeat. It contacts nothing and starts no thread, so a fork is safe."""

import importlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pydantic import BaseModel


def loaded_here() -> dict[str, list[str]]:
    """The arguments of `preload`, from a process that has made a call: litellm and openai put off much until then."""
    return {"modules": list(sys.modules), "schemas": [_name(each) for each in _models() if each.__pydantic_complete__]}


def preload(modules: Iterable[str], schemas: Iterable[str]) -> None:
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
