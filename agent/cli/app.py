"""The table of commands, and what `camer` does when none is named."""

from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from . import chat
from .commands import ask, bench, config, connect, cost, doctor, hook, maintenance, memory, run, serve, sessions, sync
from .commands.ask import BARE

_OWN_FLAGS = ("-h", "--help", "--version", "--install-completion", "--show-completion")


class Commands(TyperGroup):
    """The top-level group. With no command it starts a chat, or asks the question that it was given."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if ctx.resilient_parsing else _with_command(self, ctx, args))


app = typer.Typer(
    cls=Commands,
    help="A terminal assistant that recalls what matters instead of resending the history.",
    epilog='With no command, camer starts a chat. camer "QUESTION" asks once, with any piped input.'
    " Flags go after the command.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"camer {version('camer')}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


app.command()(chat.chat)
app.command()(ask.ask)
app.command()(ask.task)
app.command()(run.run)
app.command()(cost.cost)
app.command()(serve.ui)
app.command()(config.models)
app.command()(doctor.doctor)
app.command()(maintenance.backup)
app.command()(maintenance.restore)
app.command()(sync.sync)
app.command()(serve.serve)
app.command()(serve.mcp)
app.command()(connect.connect)
app.command(cls=hook.NeverFails)(hook.hook)
app.command()(hook.pause)
app.add_typer(memory.app, name="memory")
app.add_typer(sessions.app, name="sessions")
app.add_typer(config.app, name="config")
app.add_typer(bench.app, name="bench")


@cache
def command() -> Any:
    """Build the parser. The helper does that once for all its commands."""
    return typer.main.get_command(app)


def _with_command(group: Any, context: Any, arguments: list[str]) -> list[str]:
    """Put `chat` or `ask` before arguments that name no command. A mistyped one is left for the group to refuse."""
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
    """Whether the words look like a mistyped command: "memroy list" does, and "what is this" does not."""
    if len(words[0].split()) != 1:
        return False
    commands: dict[str, Any] = group.commands
    near = get_close_matches(words[0].lower(), commands, cutoff=0.65)
    return any(len(words) == 1 or words[1] in getattr(commands[name], "commands", ()) for name in near)
