"""Prints text, tables, progress and JSON. All output goes through here, so none of it can control the terminal."""

import base64
import json
import math
import os
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, TextIO

from ..amounts import count as count

if TYPE_CHECKING:
    from rich.console import Console

_SECONDS_BETWEEN_LINES = 15
_DIM, _RED = 2, 31
_BIDI_OVERRIDES = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE: dict[int, str | None] = {
    **{code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"},  # ESC shows as ␛
    **dict.fromkeys((*range(0x7F, 0xA0), *_BIDI_OVERRIDES), "\N{REPLACEMENT CHARACTER}"),
    ord("\r"): None,
}


def inert(text: str) -> str:
    """Return the text with its control characters made harmless.

    It works on single characters, so a sequence split between two chunks of a stream is caught too.
    """
    return text.translate(_VISIBLE)


def console(file: TextIO | None = None) -> "Console":
    from rich.console import Console

    stream = file or sys.stdout
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 240)


def say(text: str = "", end: str = "\n") -> None:
    print(inert(text), end=end, flush=True)


def note(text: str) -> None:
    _to_stderr(text, _DIM)


def error(text: str) -> None:
    _to_stderr(text, _RED)


def _to_stderr(text: str, style: int) -> None:
    """Print a styled line to stderr. It does without rich, which the chat's first line should not wait for."""
    wants_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    styled = wants_colour and sys.stderr.isatty() and os.name == "posix"
    print(f"\x1b[{style}m{inert(text)}\x1b[0m" if styled else inert(text), file=sys.stderr, flush=True)


def ask_terminal_to_copy(text: str) -> None:
    """Ask the terminal to put text on the clipboard (OSC 52). One that cannot says nothing."""
    print(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\x07", end="", flush=True)


def table(headers: Sequence[str], rows: Sequence[Sequence[object]], right: Sequence[str] = (), empty: str = "") -> None:
    """Print a table, whose last column wraps in a narrow terminal. With no headers, the rows have two columns."""
    if rows:
        print("\n".join(table_lines(headers, rows, right)), flush=True)
    else:
        say(empty)


def table_lines(
    headers: Sequence[str], rows: Sequence[Sequence[object]], right: Sequence[str] = (), *, cut: bool = False
) -> list[str]:
    """Return a table's lines. With `cut`, what is too long for its line is left out instead of wrapped."""
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold", show_header=bool(headers))
    headers = headers or ("", " ")
    for header in headers:
        last = header == headers[-1]
        grid.add_column(header, justify="right" if header in right else "left", no_wrap=not last, overflow="fold")
    for row in rows:
        cells = (inert(str(cell)) for cell in row)
        grid.add_row(*(Text(cell, no_wrap=True, overflow="ellipsis") if cut else Text(cell) for cell in cells))
    target = console()
    with target.capture() as captured:
        target.print(grid)
    return [line.rstrip() for line in captured.get().splitlines()]


@contextmanager
def progress(what: str, total: float | None) -> Generator[Callable[[float], None]]:
    """Show progress, and yield a function that advances it. Without a terminal it writes a line now and then."""
    if sys.stderr.isatty():
        from rich.progress import Progress

        with Progress(console=console(sys.stderr), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(inert(what).replace("[", r"\["), total=total)
            yield lambda amount: bar.advance(task, amount)
        return
    done, last_line = 0.0, -math.inf

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            note(f"{what}: {done / total:.0%}" if total else f"{what}: {done:,.0f}")

    yield advance


def print_json(data: object) -> None:
    print(json.dumps(data, default=_jsonable), flush=True)


def _jsonable(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else str(value)
