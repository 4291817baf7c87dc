"""Writes reference.md from the commands' own help and from config.yaml: python docs/make_reference.py"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from camer.agent.cli.app import command
from camer.agent.cli.chat.slash import COMMANDS
from camer.agent.cli.options import AGENT_FLAGS

DOCS = Path(__file__).resolve().parent
SHARED = {f"--{name.replace('_', '-')}" for name in AGENT_FLAGS}
OPENING = """\
# Reference

This page lists every [command](#commands), [slash command](#slash-commands) and [setting](#settings). In a terminal,
`camer COMMAND --help` and `camer config` tell you the same. `python docs/make_reference.py` writes the page.
"""


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def described(parameter: Any) -> str:
    name, use = parameter.get_help_record(command().make_context("camer", [], resilient_parsing=True))
    return row(f"`{name}`", use)


def commands(group: Any, path: str, usual: dict[str, str]) -> Iterator[str]:
    for name, each in group.commands.items():
        if hasattr(each, "commands"):
            yield from commands(each, f"{path} {name}", usual)
        elif not each.hidden:
            shown = [parameter for parameter in each.params if not parameter.hidden]
            shared = [parameter.opts[0] for parameter in shown if usual.get(parameter.opts[0], "") == parameter.help]
            own = [described(parameter) for parameter in shown if parameter.opts[0] not in shared]
            also = f" It takes {', '.join(f'`{flag}`' for flag in shared)}." if shared else ""
            yield from (f"\n### {path} {name}\n", " ".join(each.help.split()) + also)
            yield from ["\n| Give | For |\n|---|---|", *own] if own else []


def settings() -> Iterator[str]:
    comment = ""
    for line in (DOCS.parent / "config.yaml").read_text().splitlines():
        if line.startswith("## "):
            yield f"\n### {line[3:]}\n\n| Setting | Default | Use |\n|---|---|---|"
        elif setting := re.fullmatch(r"( *)(\w+): (.+)", line):
            yield row(f"`{'memory.' * bool(setting[1])}{setting[2]}`", f"`{setting[3]}`", comment)
        comment = line.strip().removeprefix("# ")


def reference() -> str:
    flags = [each for each in command().commands["chat"].params if each.opts[0] in SHARED]
    lines = [
        OPENING,
        "## Commands\n\nMany commands share these flags.\n\n| Flag | For |\n|---|---|",
        *map(described, flags),
    ]
    lines += commands(command(), "camer", {each.opts[0]: each.help for each in flags})
    lines += ["\n## Slash commands\n\n| Type in a chat | To |\n|---|---|"]
    lines += (row(f"`{f'{name} {each.argument}'.strip()}`", each.summary) for name, each in COMMANDS.items())
    lines += ["\n## Settings\n\n[Setting up](using.md#change-a-setting) says how to change one.", *settings()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference(), encoding="utf-8")
