"""Checks nested mappings against a model, and words the first fault for the person who typed it."""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from .errors import SettingsError
from .locations import without_password

Location = tuple[int | str, ...]
M = TypeVar("M", bound=BaseModel)


def _split_at_commas(value: object) -> object:
    if isinstance(value, str):
        return [item for part in value.strip("[] ").split(",") if (item := part.strip(" \"'"))]
    return value


CommaSeparated = BeforeValidator(_split_at_commas)
"""Lets a list be given as one string, as a flag or an environment variable must."""


class Strict(BaseModel):
    """A frozen model that refuses names it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def validate(
    model: type[M], values: Mapping[str, Any], origin: Callable[[Location], str] = lambda _: "", noun: str = "setting"
) -> M:
    """Build the model, or raise a SettingsError. `origin` says where a value came from, such as a file and line."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt name also makes the right one "missing", and the misspelling is the cause.
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        name = ".".join(map(str, fault["loc"]))
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if fault["type"] == "extra_forbidden":
            nearest = suggest(str(fault["loc"][-1]), _names(model, fault["loc"]))
            problem = f"unknown {noun} '{without_password(name)}'.{nearest}"
        elif fault["type"] == "missing":
            problem = f"{noun} '{name}' is missing."
        elif isinstance(fault["input"], Mapping) and fault["type"] == "value_error":
            problem = f"{reason}."
        else:
            shown = "{input!r}".format_map(fault)
            shown = (without_password(shown) if name == "store" else re.sub(r"(?<=://)[^/@]*@", "***@", shown))[:80]
            problem = f"{noun} '{name}' cannot be {shown}: {reason}."
        place = origin(fault["loc"])
        raise SettingsError(f"{place}: {problem}" if place else problem[0].upper() + problem[1:]) from None


def suggest(word: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name. Dotted names are compared by their last part."""
    by_leaf = {_leaf(name): name for name in reversed(list(valid))}
    nearest = get_close_matches(_leaf(word), by_leaf, n=1, cutoff=0.4)
    return f" Did you mean '{by_leaf[nearest[0]]}'?" if nearest else ""


def offered_names(model: type[BaseModel]) -> list[str]:
    """Return the fields that a user may set. An excluded one is for the code's own use."""
    return [name for name, field in model.model_fields.items() if not field.exclude]


def _leaf(name: str) -> str:
    return name.rpartition(".")[2].lower().replace("-", "_")


def _names(model: type[BaseModel], location: Location) -> list[str]:
    """Return the names allowed beside the last part of `location`, and those one level down."""
    for part in location[:-1]:
        if part in model.model_fields:
            model = _model_in(model.model_fields[str(part)].annotation) or model
    names = offered_names(model)
    for name, field in model.model_fields.items():
        if section := _model_in(field.annotation):
            names += [f"{name}.{inner}" for inner in offered_names(section)]
    return names


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if inner := get_args(annotation):
        return next(filter(None, map(_model_in, inner)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
