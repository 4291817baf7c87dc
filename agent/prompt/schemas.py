"""Counts the tokens of tool schemas. A model is not shown their JSON, but declarations much like TypeScript's."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

from ...memory.base.tokens import count_tokens

_HEADING_TOKENS = 5
_DEEPEST = 20  # a client's schema may nest further than Python can recurse


def schema_tokens(tools: Sequence[dict[str, Any]]) -> int:
    """Return the tokens that the tools add to a prompt. Any JSON is counted: only the provider refuses a tool."""
    if not tools:
        return 0
    return _counted(f"namespace functions {{\n\n{''.join(map(_declaration, tools))}}} // namespace functions")


@lru_cache(16)  # every call of a conversation has the same tools
def _counted(declarations: str) -> int:
    return _HEADING_TOKENS + count_tokens(declarations)


def _declaration(tool: object) -> str:
    function = _object(_object(tool).get("function") or _object(tool).get("custom") or tool)
    schema = _object(function.get("parameters") or function.get("input_schema"))
    shared = _object(schema.get("$defs") or schema.get("definitions"))
    types = "".join(f"{_comment(each)}type {name} = {_type(each, 1)};\n" for name, each in shared.items())
    arguments = f"_: {_type(schema, 0)}" if schema.get("properties") else ""
    return f"{types}{_comment(function)}type {_text(function.get('name'))} = ({arguments}) => any;\n\n"


def _type(value: object, depth: int) -> str:
    schema = _object(value) if depth < _DEEPEST else {}
    if choices := _array(schema.get("enum")):
        return " | ".join(f'"{_text(each)}"' for each in choices)
    if properties := _object(schema.get("properties")):
        required, indent = set(map(_text, _array(schema.get("required")))), "  " * bool(depth)
        lines = (
            f"{_comment(each, indent)}{indent}{name}{'?' * (name not in required)}: {_type(each, depth + 1)},\n"
            for name, each in properties.items()
        )
        return f"{{\n{''.join(lines)}}}"
    if options := _array(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")):
        return " | ".join(_type(each, depth + 1) for each in options)
    if "items" in schema:
        return f"{_type(schema['items'], depth + 1)}[]"
    named = schema.get("type") or _text(schema.get("$ref")).rpartition("/")[2]
    return " | ".join(map(_text, _array(named) or [named])) or "any"


def _comment(schema: object, indent: str = "") -> str:
    description = _text(_object(schema).get("description"))
    return description and f"{indent}// {description}\n"


def _object(value: object) -> dict[str, object]:
    return cast(dict[str, object], value) if isinstance(value, dict) else {}


def _array(value: object) -> list[object]:
    return cast(list[object], value) if isinstance(value, list) else []


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
