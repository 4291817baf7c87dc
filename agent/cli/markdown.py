"""Streams a reply to a terminal as Markdown."""

import time
from collections.abc import Iterator

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import CodeBlock, Markdown
from rich.segment import Segment, Segments
from rich.spinner import Spinner
from rich.syntax import Syntax
from rich.text import Text

from ..events import Event, Progress, Recalled, ToolReturned
from . import output
from .printers import PlainPrinter

# With HTML on, rich would drop text such as List<String>.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_SECONDS_BETWEEN_PARSES = 0.05
_CODE = ("fence", "code_block")
_CODE_PLACE = "\x01"  # no inert text holds it


class MarkdownPrinter(PlainPrinter):
    """Prints each block once it is complete, and redraws only the unfinished one, so long replies scroll well."""

    def __init__(self) -> None:
        super().__init__()
        self._console = output.console()
        self._live: Live | None = None
        self._spinner = Spinner("dots", style="dim")
        self._pending = ""
        self._parsed_at = 0.0

    def show(self, event: Event) -> None:
        super().show(event)
        if isinstance(event, Recalled | ToolReturned | Progress):
            self.wait()

    def wait(self) -> None:
        if self._live is None:
            self._live = Live(self, console=self._console, transient=True, refresh_per_second=12)
            self._live.start()

    def write(self, text: str) -> None:
        self._pending += output.inert(text)
        self.wait()
        if "\n" in text and time.monotonic() - self._parsed_at > _SECONDS_BETWEEN_PARSES:
            self._print_complete_blocks()
            self._parsed_at = time.monotonic()

    def pause(self) -> None:
        rest, self._pending = self._pending, ""
        if self._live:
            self._live.stop()
            self._live = None
        if rest.strip():
            self._print(rest)

    def _print(self, text: str) -> None:
        self._console.print(Segments(_rendered(text, self._console)), crop=False)

    def _print_complete_blocks(self) -> None:
        whole_lines = self._pending.rpartition("\n")[0]
        starts = [token.map[0] for token in _PARSER.parse(whole_lines) if token.level == 0 and token.map]
        if len(starts) > 1 and self._live:
            *complete, self._pending = self._pending.split("\n", starts[-1])
            self._live.refresh()
            self._print("\n".join(complete))
            self._console.print()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self._pending:
            yield self._spinner
            return
        # Each line must take one row here, or the redrawing would leave some behind.
        unfinished = Segments(_rendered(self._pending.expandtabs(4), console))
        for line in console.render_lines(unfinished, options, pad=False)[2 - console.height :]:
            yield from (*line, Segment.line())


def code_blocks(text: str) -> list[str]:
    return [token.content for token in _PARSER.parse(text) if token.type in _CODE]


def _rendered(text: str, console: Console) -> Iterator[Segment]:
    """Render Markdown. Code starts at the margin and is neither padded nor wrapped, so that it copies as written."""
    markdown = _Markdown("", hyperlinks=False)  # a link shows where it really leads
    markdown.parsed = _PARSER.parse(text)
    code: dict[str, Text] = {}
    for block in markdown.parsed:
        if block.type in _CODE:
            place = f"{_CODE_PLACE}{len(code)}"
            code[place], block.content = _highlighted(block.content, block.info), place
        for token in block.children or ():
            token.content = output.inert(token.content)  # an entity such as &#x202e; is decoded only now
            if token.type == "softbreak":
                token.type = "hardbreak"  # keeps the lines of an address or a poem
    for line in console.render_lines(markdown, pad=False):
        place = next((each.text for each in line if each.text in code), None)
        prose = _without_padding([each for each in line if not each.text.startswith(_CODE_PLACE)])
        if prose or place is None:
            yield from (*prose, Segment.line())
        if place:
            yield from code[place].render(console, end="\n")


def _highlighted(code: str, info: str) -> Text:
    language = info.strip().partition(" ")[0] or "text"
    text = Syntax("", language, theme="ansi_dark", tab_size=0).highlight(code)
    text.remove_suffix("\n")
    return text


def _without_padding(line: list[Segment]) -> list[Segment]:
    while line and not line[-1].text.strip():
        line = line[:-1]
    return [*line[:-1], *(Segment(last.text.rstrip(), last.style) for last in line[-1:])]


class _CodePlace(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from (Segment(self.text.plain), Segment.line())


class _Markdown(Markdown):
    elements = Markdown.elements | dict.fromkeys(_CODE, _CodePlace)
