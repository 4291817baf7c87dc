"""The table of commands."""

from typing import Annotated

import typer

from . import (
    ask,
    backup_commands,
    bench_commands,
    chat_command,
    config_commands,
    connect_command,
    cost,
    doctor,
    hook_command,
    memory_commands,
    models_command,
    profile_command,
    run,
    serve_commands,
    session_commands,
    task,
    ui_command,
)
from .routing import Commands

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


app.command()(chat_command.chat)
app.command()(ask.ask)
app.command()(task.task)
app.command()(run.run)
app.command()(cost.cost)
app.command()(ui_command.ui)
app.command()(models_command.models)
app.command()(doctor.doctor)
app.command()(backup_commands.backup)
app.command()(backup_commands.restore)
app.command()(serve_commands.serve)
app.command()(serve_commands.mcp)
app.command()(connect_command.connect)
app.command(cls=hook_command.NeverFails)(hook_command.hook)
app.command()(hook_command.pause)
memory_commands.app.command()(profile_command.profile)
app.add_typer(memory_commands.app, name="memory")
app.add_typer(session_commands.app, name="sessions")
app.add_typer(config_commands.app, name="config")
app.add_typer(bench_commands.app, name="bench")
