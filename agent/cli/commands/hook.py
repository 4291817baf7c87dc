"""camer hook, and camer pause"""

import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from ....memory import CamerError, InputError, StoreError
from ....memory.base.text import clean, shorten
from .. import output
from ..options import Options, command

if TYPE_CHECKING:
    from ...clients.hook_events import HookEvent

MOST_SECONDS = 8


class NeverFails(TyperCommand):
    """A command that exits with 0 even on a usage error, whose code would make a client reject the user's prompt."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        client = args[0] if args else ""
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise
        except Exception as error:
            _give_up("camer hook", InputError(str(error)), _Call(client))
            raise typer.Exit from None


@command("user", "scope", "store", "config")
def hook(options: Options, client: Annotated[str, Argument(help="claude-code, codex or gemini.")]) -> None:
    """Answer a coding agent's event on stdin. camer connect sets this up."""
    from ....tools.threads import start

    call = _Call(client)
    try:
        print(json.dumps(start(lambda: _answer(options, call)).result(MOST_SECONDS)))
    except BaseException as error:
        _give_up(f"camer hook {client}", error, call)


@dataclass
class _Call:
    client: str
    event: "HookEvent | None" = None
    is_read: bool = False

    def read(self) -> "HookEvent | None":
        from ...clients.hook_events import LARGEST_EVENT, read_event

        if not self.is_read:
            self.is_read = True
            self.event = read_event(self.client, sys.stdin.buffer.read(LARGEST_EVENT + 1))
        return self.event


def _answer(options: Options, call: _Call) -> dict[str, Any]:
    return event.answer(_context(options, event)) if (event := call.read()) else {}


def _context(options: Options, event: "HookEvent") -> str:
    from ....memory import Via
    from ....memory.base.git import checkout_of
    from ....memory.base.tokens import estimating_tokens
    from ...clients.hooks import Hook, notes_on
    from ...settings.loading import load_config

    config, notes = load_config(options.config, options.flags, event.folder), notes_on(event)
    # An agent that has left a paused or scoped folder still has that folder's matters before it.
    folders = dict.fromkeys((*map(Path, notes.ruled_folders), event.folder, Path(notes.first_folder)))
    paused, scoped = list(filter(config.paused_by, folders)), list(filter(config.scoped_by, folders))
    notes.ruled_folders = [str(each.resolve()) for each in (*paused[:1], *scoped[:1])]
    notes.has_gap |= bool(paused)
    notes.save(event.session)
    if paused:
        return ""
    if scoped and scoped[0] != event.folder:
        config = load_config(options.config, options.flags, scoped[0])
    settings, checkout = config.settings, checkout_of(Path(notes.first_folder))
    with estimating_tokens(), settings.open_memory(may_export=False) as memory:
        if memory.is_paused(checkout):
            notes.model_copy(update={"has_gap": True}).save(event.session)
            return ""
        door = settings.for_client(memory, Via("hook", event.client, "agents"), checkout)
        return Hook(door, event, notes, checkout).run()


def _give_up(where: str, error: BaseException, call: _Call) -> None:
    from ...settings.fields import hook_fault_path

    if isinstance(error, TimeoutError):
        fault = f"It gave up after {MOST_SECONDS} s. The store may be locked, or the machine busy."
    else:  # another error's message might quote what was said, and forgetting does not reach this file
        fault = str(error) if isinstance(error, CamerError | OSError) else type(error).__name__
    with suppress(OSError):
        (path := hook_fault_path()).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(f"{datetime.now().astimezone():%Y-%m-%d %H:%M}, {where}: {fault}", "utf-8", "replace")
    answer: dict[str, str] = {}
    with suppress(Exception):
        if not sys.stdin.isatty() and (event := call.read()) and _is_time_to_tell(event):
            # Every client shows this field to the user, and none to the model.
            answer["systemMessage"] = (
                f"camer's memory is not working here: {shorten(clean(fault), 300)} See: camer doctor"
            )
    print(json.dumps(answer))


def _is_time_to_tell(event: "HookEvent") -> bool:
    """Count a fault. The user is told of a session's second, since what one lost is caught up."""
    from ...clients.session_notes import SessionNotes

    (notes := SessionNotes.of(event.session)).faults += 1
    return notes.faults == 2 if notes.save(event.session) else event.moment == "start"


@command("config", "json")
def pause(
    options: Options,
    folder: Annotated[Path | None, Argument(help="The project that you are in, if none is named.")] = None,
    undo: Annotated[bool, Option("--undo", help="Recall and store there again.")] = False,
) -> None:
    """Keep coding agents from recalling or storing anything in a folder."""
    from ....memory.base.git import checkout_of
    from ...settings.folders import covering, drop_former_places, resolved, same_places
    from ...settings.loading import save_settings

    config, place = options.loaded, folder.expanduser().resolve() if folder else Path(checkout_of(Path()).project)
    paused, entry = list(config.settings.paused), config.paused_by(place)
    if undo and entry:
        entries, places = resolved(paused, config.path.parent), same_places(place)
        others = {path: each for path, each in entries.items() if path not in places}
        if above := covering(others, place.parent, with_clones=True):
            raise InputError(f"{place} is paused as a part of {above}. Name that folder to undo it.")
        save_settings(config.path, {"paused": list(others.values()) or None})
        if options.load().paused_by(place):  # it has been moved out of a folder that stays paused
            drop_former_places(place)
    elif not (undo or entry):
        if not place.is_dir():
            raise InputError(f"There is no folder {place}.")
        save_settings(config.path, {"paused": [*paused, str(place)]})
    is_paused = bool(options.load().paused_by(place))
    with suppress(StoreError), options.open_store() as memory:  # for the user's other machines
        if (checkout := checkout_of(place)).root == place or place == Path(checkout.project):
            if memory.replica.last_sync() or memory.is_paused(checkout):
                memory.set_paused(checkout, is_paused)
        else:
            is_paused |= memory.is_paused(checkout)
    said = f"Coding agents recall and store {'nothing' if is_paused else 'as usual'} in {place}."
    options.emit({"folder": place, "paused": is_paused}, lambda: output.say(said))
