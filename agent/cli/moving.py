"""Moves a store to another embedding model, and offers or names that move where a user would want to know of it."""

from contextlib import suppress
from typing import TYPE_CHECKING

from ...memory import CamerError, StoreError
from ...memory.base.locations import is_url
from . import keyboard, output

if TYPE_CHECKING:
    from ...memory import Embedder, Memory
    from ..settings.fields import Settings

_REASON = "This store's embedding model reads only English."


def move_store(memory: "Memory", embedder: "Embedder") -> None:
    embedder.embed(["ready"])  # an empty store must not move to a model that cannot be loaded
    with output.progress("Embedding", memory.upkeep.left_to_reindex(embedder)) as advance:
        memory.upkeep.reindex(embedder, advance)


def advice_on_moving(memory: "Memory", settings: "Settings") -> str:
    """Return the sentences that name the move to the default model, or nothing if the store has none to make."""
    if settings.preset == "paper" or not (move := memory.upkeep.possible_move()):
        return ""
    command = f"camer memory reindex {move.model}" if settings.memory.embedding_model else "camer memory reindex"
    return f"{_REASON} To move it to {_described(move.model, move.megabytes)}, run: {command}"


def is_move_to_be_offered(memory: "Memory", settings: "Settings") -> bool:
    """Whether a chat should ask. A store that others use is not one user's to move, so there the command is named."""
    if settings.memory.embedding_model or not (move := memory.upkeep.possible_move()) or move.is_declined:
        return False
    if is_shared := is_url(settings.location) or move.has_other_users:
        output.note(advice_on_moving(memory, settings))
    return not is_shared


def offer_move(memory: "Memory", settings: "Settings") -> None:
    """Ask whether to move the store, and do so. Whatever happens, the chat can go on."""
    from ...memory import embedder_for

    if not (keyboard.has_terminal() and (move := memory.upkeep.possible_move())):
        return
    work = f"Moving embeds {output.count(move.memories, 'memory', 'memories')} again, and can be interrupted."
    output.note(f"{_REASON} New stores use {_described(move.model, move.megabytes)}. {work}")
    try:
        if keyboard.confirm("Move it now?"):
            move_store(memory, embedder_for(settings.memory))
            output.note(f"The store now uses {move.model}.")
            return
        with suppress(StoreError):
            memory.upkeep.decline_move()
    except KeyboardInterrupt:
        output.note("\nStopped.")
    except CamerError as error:
        output.error(str(error))
    output.note("The store stays as it is. To move it later, run: camer memory reindex")


def _described(model: str, megabytes: int | None) -> str:
    return f"the multilingual {model}" + (f" (a {megabytes} MB download)" if megabytes else "")
