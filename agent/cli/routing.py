"""What `camer` does when no command is named: it chats, or asks the question that it was given."""

from difflib import get_close_matches
from typing import Any

from typer.core import TyperGroup

from .ask import BARE

_OWN_FLAGS = ("-h", "--help", "--version", "--install-completion", "--show-completion")


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if ctx.resilient_parsing else _with_command(self, ctx, args))


def _with_command(group: Any, context: Any, arguments: list[str]) -> list[str]:
    """What looks like a mistyped command is left for the group to refuse."""
    if arguments and (arguments[0] in group.commands or arguments[0] in _OWN_FLAGS):
        return arguments
    ask = group.commands["ask"]
    given = ask.make_context("ask", list(arguments), resilient_parsing=True, ignore_unknown_options=True)
    words: list[str] = [word for word in given.params.get("prompt") or () if " " in word or not word.startswith("-")]
    if not words or words[0] in group.commands:
        return ["chat", *arguments]
    if words == ["help"]:
        return ["--help"]
    if len(words) <= 2 and words[0] in group.commands["memory"].commands:
        context.fail(f"No such command '{words[0]}'. Did you mean 'memory {words[0]}'? Put a question in quotes.")
    return words if _is_mistyped(group, words) else ["ask", BARE, *arguments]


def _is_mistyped(group: Any, words: list[str]) -> bool:
    """With more words, "what" is no slip for "chat", but "memroy list" is one."""
    if len(words[0].split()) != 1:
        return False
    commands: dict[str, Any] = group.commands
    near = get_close_matches(words[0].lower(), commands, cutoff=0.65)
    return any(len(words) == 1 or words[1] in getattr(commands[name], "commands", ()) for name in near)
