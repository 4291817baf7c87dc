"""Shows a cycle's events as they happen."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import cast

from ...memory.base.text import COLOUR_CODE, shorten
from ..events import CommandExited, CommandPrinted, Event, Notice, Progress, Text, ToolCalled, ToolReturned
from ..models.messages import ToolCall
from . import output

_MARKS = {"open": "▸", "done": "✓", "failed": "✗"}
# Made inert, a program's colours would only be clutter.

# What a tool does, and the argument that reads on from that without its name.
_WORDING = {
    "shell": ("Run", "command"),
    "read_file": ("Read", "path"),
    "list_files": ("List files", ""),
    "search_files": ("Search files for", "pattern"),
    "write_file": ("Write", "path"),
    "edit_file": ("Edit", "path"),
    "fetch_url": ("Fetch", "url"),
    "remember": ("Remember:", "text"),
    "update_profile": ("Update profile:", "words"),
    "search_memory": ("Search memory", "query"),
    "read_turn": ("Read turn", "turn"),
    "forget": ("Forget", "containing"),
    "split_task": ("Plan:", "subtasks"),
    "mark_done": ("Done:", "result"),
    "mark_failed": ("Failed:", "reason"),
}
_SHOWN_AS_A_DIFF = {"write_file": ("content",), "edit_file": ("old", "new")}


class PlainPrinter:
    """Prints the answer as plain text on stdout, and all else on stderr."""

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
                self.aside("\n".join(f"  │ {COLOUR_CODE.sub('', line)}" for line in (*gap, *lines)))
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
        """Show that nothing will arrive for a moment. Plain output has no way to."""

    def pause(self) -> None:
        """Leave the cursor at the start of a line, for something else to print."""
        if self._mid_line:
            output.say()
            self._mid_line = False


def describe(call: ToolCall) -> str:
    """Describe a tool call in one line, such as "Read notes.txt"."""
    verb, subject = _WORDING.get(call.name, (shorten(call.name, 40), ""))
    try:
        parsed = json.loads(call.arguments or "{}")
        if not isinstance(parsed, dict):
            raise ValueError
        arguments = cast(dict[str, object], parsed)
        main = _words(arguments.pop(subject, ""))
        rest = _words(
            {name: each for name, each in arguments.items() if name not in _SHOWN_AS_A_DIFF.get(call.name, ())}
        )
    except (ValueError, RecursionError):
        return f"{verb} (arguments that cannot be read)"
    return shorten(f"{verb} {main} ({rest})" if rest else f"{verb} {main}", 160)


def _words(value: object) -> str:
    if isinstance(value, dict):
        named = cast(dict[str, object], value).items()
        return ", ".join(f"{name}: {shorten(_words(each), 60)}" for name, each in named if each not in ("", None, []))
    if isinstance(value, list):
        return "; ".join(map(_words, cast(list[object], value)))
    return str(value).strip().replace("\n", " ⏎ ")
