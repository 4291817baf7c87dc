"""Every word that camer sends to a model, as templates. Values are inserted as text, never evaluated."""

import json
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render(name: str, /, **values: object) -> str:
    return _environment().get_template(f"{name}.jinja").render(values).strip()


def phrase(name: str, /, **values: object) -> str:
    """One of the short messages in phrases.jinja."""
    return str(getattr(_environment().get_template("phrases.jinja").module, name)(**values)).strip()


def compile_all() -> None:
    for name in _environment().list_templates(extensions=["jinja"]):
        _environment().get_template(name)


def quote(text: str) -> str:
    """One quoted line, so that stored text cannot pass for a part of the prompt around it."""
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted.translate({point: f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)})


def fenced(text: str, language: str = "") -> str:
    """In a fence longer than any that it holds, so that the text cannot close it."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", text)), 0)
    return f"{fence}{language.replace('`', '')}\n{text}\n{fence}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"quote": quote, "fenced": fenced}
    return environment
