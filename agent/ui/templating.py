"""The templates, and what fills them: filters and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...memory.base.text import shorten
from ..amounts import count, dollars, spent, told_apart
from .stored_text import as_markdown, as_typed, verbatim

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Chart:
    """The points of lines, in a square of 100 that the page stretches."""

    lines: dict[str, str]
    """By name, as SVG's `points`."""
    top: float


def chart(across: Sequence[float], series: Mapping[str, Sequence[float]], top: float = 0) -> Chart:
    top = top or max(value for values in series.values() for value in values) or 1
    width = (across[-1] - across[0]) or 1

    def points(values: Sequence[float]) -> str:
        pairs = zip(across, values, strict=False)
        return " ".join(f"{100 * (x - across[0]) / width:.2f},{100 - 100 * y / top:.2f}" for x, y in pairs)

    return Chart({name: points(values) for name, values in series.items()}, top)


cast(dict[str, object], templates.filters).update(
    counted=count,
    day="{0.day} {0:%b %Y}".format,
    dollars=dollars,
    folder=told_apart,
    grouped="{:,}".format,
    markdown=as_markdown,
    minute="{0.day} {0:%b %Y, %H:%M}".format,
    score="{:.2f}".format,
    shorten=shorten,
    spent=spent,
    typed=as_typed,
    verbatim=verbatim,
)
