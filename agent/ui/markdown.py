"""Stored Markdown as HTML that runs nothing and loads nothing."""

from markdown_it import MarkdownIt
from markupsafe import Markup
from pygments import highlight  # pyright: ignore[reportUnknownVariableType]
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name  # pyright: ignore[reportUnknownVariableType]
from pygments.util import ClassNotFound

# Some lexers take very long over a large text.
_LONGEST_HIGHLIGHTED = 20_000


class _Inert(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _highlighted(code: str, language: str, _attributes: str) -> str:
    """Given nothing, the parser escapes the code itself."""
    if len(code) > _LONGEST_HIGHLIGHTED:
        return ""
    try:
        return highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        return ""


_parser = _Inert("js-default", {"html": False, "breaks": True, "highlight": _highlighted}).disable("image")


def as_html(text: str) -> Markup:
    tokens = _parser.parse(text)
    for token in tokens:
        if alignment := token.attrs.pop("style", None):  # of a table's cell; the content policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
    return Markup(_parser.renderer.render(tokens, _parser.options, {}))
