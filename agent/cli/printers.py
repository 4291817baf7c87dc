"""Shows a cycle's events as they happen."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from ...memory.base.text import shorten
from ..events import CommandExited, CommandPrinted, Event, Notice, Progress, Text, ToolCalled, ToolReturned
from . import output
from .tool_lines import describe

_MARKS = {"open": "▸", "done": "✓", "failed": "✗"}
# Made inert, a program's colours would only be clutter.
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


class PlainPrinter:
    """The answer as plain text on stdout, and all else on stderr."""

    def __init__(self, *, show_text: bool = True) -> None:
        self._show_text = show_text
        self._mid_line = False

    async def follow(self, stream: AsyncGenerator[Event]) -> None:
        try:
            self.wait()
            async with aclosing(stream) as events:
                async for event in events:
                    self.show(event)
                    await asyncio.sleep(0)  # lets Ctrl-C through when chunks arrive faster than they print
        finally:
            self.pause()

    def show(self, event: Event) -> None:
        match event:
            case Text(text):
                self.write(text)
            case ToolCalled(call):
                self.aside(f"→ {describe(call)}")
            case CommandPrinted(lines, skipped):
                gap = [f"… {output.count(skipped, 'more line')}"] if skipped else []
                self.aside("\n".join(f"  │ {_COLOUR.sub('', line)}" for line in (*gap, *lines)))
            case CommandExited(code):
                self.aside(f"  exit code {code}" if code >= 0 else f"  ended by signal {-code}")
            case ToolReturned(call, text, failed=True):
                unseen = text.partition("\n")[0] if call.name == "shell" else text
                self.aside(f"  {shorten(unseen, 160)}")
            case Progress(subtask, status):
                self.aside(f"{_MARKS[status]} {shorten(subtask, 160)}")
            case Notice(text):
                self.aside(text)
            case _:
                pass

    def aside(self, text: str) -> None:
        self.pause()
        output.note(text)

    def write(self, text: str) -> None:
        if self._show_text:
            output.say(text, end="")
            self._mid_line = not text.endswith("\n")

    def wait(self) -> None:
        """Nothing will arrive for a moment."""

    def pause(self) -> None:
        """Leave the cursor at the start of a line, for something else to print."""
        if self._mid_line:
            output.say()
            self._mid_line = False
