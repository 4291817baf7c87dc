"""Records the README's chat: python docs/record_chat.py

It types into the real `camer` on a pseudo-terminal. Only the model's replies are scripted.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import chdir, closing
from html import escape
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from processes import Terminal
from provider import Provider, Say

COLUMNS, ROWS = 92, 40
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 14
SECONDS_A_STEP = 0.9
COLOURS = {"cyan": "#56c8d8", "blue": "#79b8ff", "brightblue": "#79b8ff", "green": "#85e89d", "brown": "#e5c07b"}

# What is typed, the scripted reply, and the text that shows that camer is done.
STEPS = [
    ("Our staging database is on port 5433.", "Noted: staging is on port 5433.", "Noted"),
    ("/new", None, "Started a new session."),
    (
        "Point @db.toml at the staging database.",
        "Staging is on 5433, so change the port:\n\n```toml\nport = 5433\n```",
        "port = 5433",
    ),
    ("/why", None, "lane"),
]


def record() -> list[str]:
    """The screen's rows as SVG. Each appears at the step that printed it."""
    rows: list[str] = []
    with TemporaryDirectory() as folder, chdir(folder), closing(Provider()) as provider:
        Path("db.toml").write_text("port = 5432\n")
        for name in list(os.environ):
            if name.startswith("CAMER_") or name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or name == "NO_COLOR":
                del os.environ[name]
        os.environ.update(CAMER_HOME=f"{folder}/home", CAMER_MODEL="openai/scripted", CAMER_API_BASE=provider.url)
        with Terminal() as terminal:  # so that the recording has none of the notices that come only once
            for line in ("I live in Leeds.", "/new", "Thanks!", "/forget 1"):
                provider.script(*["OK."] * (line[0] != "/"))
                terminal.send(line)
            terminal.send("/quit")
            terminal.exit_code()
        with Terminal(size=(COLUMNS, ROWS)) as terminal:
            for step, (typed, reply, done) in enumerate(STEPS):
                if reply:
                    provider.script(Say(reply, usage=None))
                terminal.send(typed)
                terminal.see(done)
                terminal.see("›", times=step + 2)
                for row in range(len(rows), terminal.screen.cursor.y):
                    is_answer = not terminal.screen.display[row].startswith("›")
                    rows.append(drawn(terminal, row, (2 * step + is_answer) * SECONDS_A_STEP if row else 0))
    if "5433" not in provider.prompt():
        sys.exit("The scripted reply names a port that camer did not recall.")
    return rows


def drawn(terminal: Terminal, row: int, seconds: float) -> str:
    spans = "".join(styled(terminal, row))
    y = MARGIN + CELL_HEIGHT * (row + 1)
    return spans and f'<text x="{MARGIN}" y="{y}" style="animation-delay:{seconds:.1f}s">{spans}</text>\n'


def styled(terminal: Terminal, row: int) -> Iterator[str]:
    cells = [terminal.screen.buffer[row][column] for column in range(len(terminal.screen.display[row].rstrip()))]
    for (colour, bold), run in groupby(cells, key=lambda cell: (COLOURS.get(cell.fg), cell.bold)):
        text = escape("".join(cell.data for cell in run)).replace(" ", "\N{NO-BREAK SPACE}")
        style = (f' fill="{colour}"' if colour else "") + (' font-weight="bold"' if bold else "")
        yield f"<tspan{style}>{text}</tspan>" if style else text


def svg(rows: list[str]) -> str:
    width, height = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    return f"""<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" fill="#e1e4e8"
font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14">
<style>@keyframes show {{ from {{ opacity: 0 }} }}
@media (prefers-reduced-motion: no-preference) {{ text {{ animation: show .2s backwards }} }}</style>
<rect width="100%" height="100%" rx="8" fill="#1f2428"/>
{"".join(rows)}</svg>
"""


if __name__ == "__main__":
    Path(__file__).resolve().with_name("chat.svg").write_text(svg(record()), encoding="utf-8")
