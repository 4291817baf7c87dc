"""Turns typed functions into tools, also those in the user's own modules."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Self, cast, get_type_hints

from pydantic import ConfigDict, create_model

from ..memory import SettingsError
from ..memory.base.errors import first_line
from ..memory.base.media import Media, read_media

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Illustrated:
    """A tool's result, with the pictures that belong to it."""

    text: str
    media: tuple[Media, ...] = ()

    @classmethod
    def of_media(cls, content: bytes, name: str) -> Self:
        """Read an image or a PDF. A PDF that has text becomes that text alone."""
        text, media = read_media(content, name)
        return cls(text, tuple(each for each in media if not each.has_text))


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    parse: Callable[[str], Arguments]
    """From the model's JSON to keyword arguments. Raises pydantic's ValidationError."""
    function: Callable[..., Any]
    has_effects: bool = True
    """Running it twice is not the same as running it once."""
    asks_first: bool = False
    """Every call needs approval. A built-in tool asks by itself instead, as it knows what the call would do."""

    @property
    def schema(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


def tool(function: Callable[..., Any], *, has_effects: bool = True) -> Tool:
    """Make a tool of a typed function. Its docstring is the description and is sent with every call: keep it short."""
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, str), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, protected_namespaces=())
    model = create_model(function.__name__, __config__=config, **fields)
    return Tool(
        name=function.__name__,
        description=" ".join((inspect.getdoc(function) or "").split()),
        parameters=compact(model.model_json_schema()),
        parse=lambda arguments: dict(model.model_validate_json(arguments)),
        function=function,
        has_effects=has_effects,
    )


def compact(schema: Any) -> Any:
    """Return a JSON schema without the parts that cost tokens and tell a model nothing."""
    if isinstance(schema, list):
        return [compact(each) for each in cast(list[Any], schema)]
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    for key, value in cast(dict[str, Any], schema).items():
        if key in ("properties", "$defs"):
            kept[key] = {name: compact(inner) for name, inner in value.items()}
        elif key != "title" and not (key == "additionalProperties" and value is False):
            kept[key] = value if key in ("default", "enum", "const") else compact(value)
    return kept


def module_tools(name: str) -> list[Tool]:
    """Return the public functions of a file or an importable module as tools. `__all__` limits them, if it is set."""
    try:
        module = _load(name)
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        functions = [getattr(module, key) for key in getattr(module, "__all__", own) if not key.startswith("_")]
        return [replace(tool(each), asks_first=True) for each in functions if inspect.isfunction(each)]
    except (Exception, SystemExit) as error:  # the user's code can raise anything
        raise SettingsError(
            f"Cannot load the tools in {name}: {type(error).__name__}: {first_line(error)}.\n"
            "Fix it, or take it out of 'tool_modules'."
        ) from error


def _load(name: str) -> ModuleType:
    if not name.endswith(".py"):
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"camer_tools_{Path(name).stem}", name)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
