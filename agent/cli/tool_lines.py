"""A tool call, in words."""

import json
from typing import cast

from ...memory.base.text import shorten
from ..models.messages import ToolCall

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
    "search_memory": ("Search memory", "query"),
    "read_turn": ("Read turn", "turn"),
    "forget": ("Forget", "containing"),
    "split_task": ("Plan:", "subtasks"),
    "mark_done": ("Done:", "result"),
    "mark_failed": ("Failed:", "reason"),
}
_SHOWN_AS_A_DIFF = {"write_file": ("content",), "edit_file": ("old", "new")}


def describe(call: ToolCall) -> str:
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
