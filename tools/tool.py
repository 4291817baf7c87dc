"""A typed function, as a model sees it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast, get_type_hints

from pydantic import ConfigDict, create_model

from ..memory.base.media import Media

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Illustrated:
    """A tool's result, with the pictures that belong to it."""

    text: str
    media: tuple[Media, ...] = ()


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
    """The docstring is the description. It is sent with every call, so keep it short."""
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
    """A JSON schema without the parts that cost tokens and tell a model nothing."""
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
