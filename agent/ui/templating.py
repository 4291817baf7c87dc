"""The templates, and what fills them: filters, Markdown as safe HTML, and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import cast

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight  # pyright: ignore[reportUnknownVariableType]
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name  # pyright: ignore[reportUnknownVariableType]
from pygments.util import ClassNotFound

from ...memory.base.text import shorten
from ..amounts import count, dollars, saving, spent

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

# Some lexers take very long over a large text.
_LONGEST_HIGHLIGHTED = 20_000


def _folder(path: str) -> str:
    return PurePath(path).name or path


class _Inert(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _highlighted(code: str, language: str, _attributes: str) -> str:
    """Return code as highlighted HTML, or "" to have the parser escape it as it is."""
    if len(code) > _LONGEST_HIGHLIGHTED:
        return ""
    try:
        return highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        return ""


_parser = _Inert("js-default", {"html": False, "breaks": True, "highlight": _highlighted}).disable("image")


def as_html(text: str) -> Markup:
    """Render stored Markdown as HTML that runs nothing and loads nothing."""
    tokens = _parser.parse(text)
    for token in tokens:
        if alignment := token.attrs.pop("style", None):  # of a table's cell; the content policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
    return Markup(_parser.renderer.render(tokens, _parser.options, {}))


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
    folder=_folder,
    grouped="{:,}".format,
    markdown=as_html,
    minute="{0.day} {0:%b %Y, %H:%M}".format,
    saving=saving,
    score="{:.2f}".format,
    shorten=shorten,
    spent=spent,
)
