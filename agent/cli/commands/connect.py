"""camer connect"""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ....memory import CamerError, InputError
from .. import output
from ..keyboard import confirm, require_yes
from ..moving import advice_on_moving
from ..options import Options, command

if TYPE_CHECKING:
    from pathlib import Path

    from ...clients.connect.changes import Change
    from ...clients.known.client import Connection


@command("yes", "user", "store", "config")
def connect(
    options: Options,
    client: Annotated[str, Argument(help="claude-code, codex, gemini, claude-desktop, cursor or vscode.")],
    remove: Annotated[bool, Option("--remove", help="Take camer out of its settings again.")] = False,
    with_sessions: Annotated[bool, Option("--import", help="Also import its earlier sessions and notes.")] = False,
) -> None:
    """Give a coding agent or an editor this memory."""
    from ...clients.known import client_named

    known = client_named(client)
    if with_sessions and (remove or not known.hooks):
        raise InputError("--import is for connecting claude-code, codex or gemini, whose sessions camer can read.")
    (_disconnect if remove else _connect)(options, known)
    if known.hooks and not remove:
        _offer_import(options, known.title, known.hooks.file().parent, agreed=with_sessions)


def _offer_import(options: Options, title: str, folder: "Path", *, agreed: bool) -> None:
    """Until the user agrees, the client's files are only counted."""
    import shlex

    from ....memory import client_text
    from .import_export import import_paths

    if not agreed:
        if not (count := client_text.count_sessions(folder)):
            return
        output.say(f"{title} has {output.count(count, 'earlier session')} here. Clients delete old ones after 30 days.")
    if agreed or (not options.yes and confirm("Import them now, with its notes? Paused folders are left out.")):
        import_paths(options, [folder])
    else:
        output.say(f"To bring them in: camer memory import {shlex.quote(str(folder))}")


def _connect(options: Options, client: "Connection") -> None:
    from ...clients.connect.changes import connecting
    from ...clients.connect.launch import launch_for

    if client.hooks and os.name != "posix":
        output.note("camer's hooks need a POSIX shell, as in WSL. Here only its MCP server is set up.")
        client = replace(client, hooks=None)
    launch = launch_for(options.loaded, names_config=options.config is not None)
    if _carry_out(options, lambda: connecting(client, launch), _what_it_means(options, client)):
        output.say(f"Connected. {client.next_step}")
    else:
        output.say(f"{client.title} is already connected. Nothing was changed.")
    _get_model_ready(options)


def _get_model_ready(options: Options) -> None:
    """Download and export the embedding model now, which a hook may not do and an MCP client would not wait for."""
    try:
        with options.settings.open_memory() as memory:
            memory.upkeep.load_embedder()
            if advice := advice_on_moving(memory, options.settings):
                output.note(advice)
    except CamerError as error:
        output.error(f"Warning: the memory is not ready. {error}\nWhen that is mended, run: camer doctor")


def _disconnect(options: Options, client: "Connection") -> None:
    from ...clients.connect.changes import disconnecting

    if _carry_out(options, lambda: disconnecting(client), f"{client.title} will no longer recall or store anything."):
        output.say(f"Disconnected. Restart {client.title}. What was stored stays, until you use camer memory forget.")
    else:
        output.say(f"{client.title} is not connected. Nothing was changed.")


def _what_it_means(options: Options, client: "Connection") -> str:
    place = f"{options.settings.store_name}, for the user '{options.settings.user}'"
    sent_to = f"{client.provider}, or whichever provider {client.title} is set to use"
    if client.is_chat or options.settings.agents_see == "all":
        gets = f"{client.title} gets memories from all your chats and agents."
    else:
        gets = (
            f"{client.title} gets what coding agents stored, what you told camer in the same repository, and your "
            "rules, but nothing else from your chats (agents_see: code)."
        )
    if not client.hooks:
        stored = f"Stored: what {client.title}'s model chooses to remember, in {place}."
        return f"{gets}\n{stored}\nSent: the memories that it looks up, to {sent_to}."
    pause = f"camer pause --config {options.config}" if options.config else "camer pause"
    return (
        f"{gets}\nStored: all that you type, {client.title}'s replies and plans, the names of the files that it "
        "changes, its commits, and commands that failed and then passed. No file's contents and no tool's output. "
        f"It goes, with secrets masked, to {place}.\n"
        f"Sent: your rules and recalled memories, to {sent_to}.\n"
        f"To stop both in a folder, run there: {pause}"
    )


def _carry_out(options: Options, plan: Callable[[], list["Change"]], meaning: str) -> bool:
    """Show the changes, and write them once the user agrees. Return whether there were any."""
    from ...clients.connect.changes import write

    if not (changes := plan()):
        return False
    output.say("\n\n".join([*(change.diff() for change in changes), meaning]))
    if not options.yes:
        require_yes("Go on?", "Nothing was changed")
        changes = plan()  # a running client may have saved its settings while we waited
    write(changes)
    return True
