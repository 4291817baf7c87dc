"""Streams a reply to a terminal as Markdown."""

import time

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner

from ..events import Event, Progress, Recalled, ToolReturned
from . import output
from .printers import PlainPrinter

# With HTML on, rich would drop text such as List<String>.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_SECONDS_BETWEEN_PARSES = 0.05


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
            self._console.print(_markdown(rest))

    def _print_complete_blocks(self) -> None:
        whole_lines = self._pending.rpartition("\n")[0]
        starts = [token.map[0] for token in _PARSER.parse(whole_lines) if token.level == 0 and token.map]
        if len(starts) > 1 and self._live:
            *complete, self._pending = self._pending.split("\n", starts[-1])
            self._live.refresh()
            self._console.print(_markdown("\n".join(complete)))
            self._console.print()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self._pending:
            yield self._spinner
            return
        for line in console.render_lines(_markdown(self._pending), options, pad=False)[2 - console.height :]:
            yield from (*line, Segment.line())


def _markdown(text: str) -> Markdown:
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")  # a link shows where it really leads
    markdown.parsed = _PARSER.parse(text)
    for block in markdown.parsed:
        for token in block.children or ():
            token.content = output.inert(token.content)  # an entity such as &#x202e; is decoded only now
            if token.type == "softbreak":
                token.type = "hardbreak"  # keeps the lines of an address or a poem
    return markdown
