"""Pins are the user's standing instructions. All are always sent, so the limit is kept when one is made."""

from collections import Counter

from ..base.errors import CamerError, InputError
from ..base.tokens import count_tokens
from ..core import Core
from ..records import QUOTED_SPEAKERS, Turn
from . import intake


def pin(core: Core, memory: int) -> bool:
    """False if there is no such memory."""
    table = core.store.memories
    count_tokens("")  # loads the encoding before the store is locked
    with core.store.database.write():
        if (record := next(iter(table.records([memory])), None)) is None:
            return False
        if record.speaker in QUOTED_SPEAKERS:
            raise InputError(
                f"Memory {memory} came from a {record.speaker}, so it cannot be pinned. Pin your own words."
            )
        if not record.pinned:
            _require_room(core, record.text, record.scope)
            table.set_pinned(memory, True)
        return True


def pin_text(core: Core, text: str) -> list[int]:
    """Store a new instruction as a pin, or not at all."""
    batch = intake.prepare(core, [Turn(text, project=core.store.owner.project)])
    if not batch.drafts:
        raise InputError("The text says nothing to pin. Give an instruction, or a memory's id.")
    with core.store.database.write():
        ids = intake.store(core, batch)
        for memory in ids:
            pin(core, memory)
    return ids


def _require_room(core: Core, text: str, scope: str | None) -> None:
    used: Counter[str] = Counter()
    for pinned_in, pinned in core.store.memories.pinned_in_any_scope():
        used[pinned_in] += count_tokens(pinned)
    unscoped = used.pop("", 0)
    # An unscoped pin is sent in every scope, so it must fit beside the fullest.
    taken = unscoped + (used[scope] if scope else max(used.values(), default=0))
    if taken + (needed := count_tokens(text)) > (limit := core.settings.pinned_tokens):
        raise CamerError(
            f"The pinned lane is full: {taken} of {limit} tokens are taken, and this needs {needed}. It was not "
            "pinned.\nUnpin another (camer memory list --pinned), or raise memory.pinned_tokens."
        )
