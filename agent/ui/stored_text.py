"""Stored text as HTML that runs nothing, loads nothing, and loses no word."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight  # pyright: ignore[reportUnknownVariableType]
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name  # pyright: ignore[reportUnknownVariableType]
from pygments.util import ClassNotFound

from ...memory.base.text import COLOUR_CODE

# Some lexers take very long over a large text.
_LONGEST_HIGHLIGHTED = 20_000

_FENCED = re.compile(r"^( {0,3}(`{3,}|~{3,})(?![`~])(\S*)[^\n]*\n)(.*?)(^ {0,3}\2[`~]*[ \t]*(?:\n|\Z)|\Z)", re.M | re.S)
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_CODE_OR_LATIN = re.compile(r"([!-~]+(?: +[!-~]+)*)")
_WORD, _LIST_NUMBER = re.compile(r"[A-Za-z0-9]+|[^\s -~]"), re.compile(r"^[ \t>]*\d+[.)]\s", re.M)


class _Inert(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def verbatim(text: str) -> Markup:
    """Return every character. Colour codes are there and not shown, and code in Arabic or Hebrew keeps its order."""
    html = COLOUR_CODE.sub(r"<span hidden>\g<0></span>", str(escape(text)))
    if _RIGHT_TO_LEFT.search(text) and not COLOUR_CODE.search(text):
        pieces = map(escape, _CODE_OR_LATIN.split(text))
        html = "".join(f'<bdi dir="ltr">{each}</bdi>' if place % 2 else each for place, each in enumerate(pieces))
    return Markup(html.replace("\r", "&#13;"))  # a browser would read a bare one as a line feed


def as_typed(text: str) -> Markup:
    """Return what a person typed, with its fenced blocks set as code. Nothing else in it is Markdown."""
    parts, end = list[Markup](), 0
    for block in _FENCED.finditer(text):
        opening, _, language, code, closing = block.groups()
        shown = Markup(_highlighted(code, language)) or verbatim(code)
        fences = [Markup('<span class="fence">{}</span>').format(verbatim(each)) for each in (opening, closing)]
        parts += verbatim(text[end : block.start()]), Markup("<pre><code>{1}{0}{2}</code></pre>").format(shown, *fences)
        end = block.end()
    return Markup("").join([*parts, verbatim(text[end:])])


def as_markdown(text: str) -> Markup:
    """Render a model's Markdown. It is empty if that would lose a word, as a table's row with too many cells does."""
    tokens = _parser.parse(text := COLOUR_CODE.sub("", text))
    if Counter(_WORD.findall(_LIST_NUMBER.sub("", text))) - Counter(_WORD.findall(" ".join(_texts(tokens)))):
        return Markup()
    for token in tokens:
        if alignment := token.attrs.pop("style", None):  # of a table's cell; the content policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
    return Markup(_parser.renderer.render(tokens, _parser.options, {}))


def _texts(tokens: Sequence[Token]) -> Iterator[str]:
    for token in tokens:
        yield from (
            _texts(token.children) if token.children else (token.content, token.info, *map(str, token.attrs.values()))
        )


def _highlighted(code: str, language: str, _attributes: str = "") -> str:
    """Return code as highlighted HTML, or "" if it is to be shown as it is."""
    if len(code) > _LONGEST_HIGHLIGHTED:
        return ""
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    is_unchanged = "".join(piece for _, piece in lexer.get_tokens(code)) == code and not COLOUR_CODE.search(code)
    return highlight(code, lexer, HtmlFormatter(nowrap=True)) if is_unchanged else ""


_parser = _Inert("js-default", {"html": False, "breaks": True, "highlight": _highlighted}).disable("image")
