"""What `camer memory` and the chat's slash commands both do."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...memory import CamerError, Hit, InputError, Record
from ...memory.masking import MASKED, has_secret
from ...memory.text import shorten
from . import output, views

if TYPE_CHECKING:
    from ...memory.core import Core
    from ...memory.store import Store


_IDS = re.compile(r"[\s,#]*(\d{1,18}\b[\s,#]*)+")


def parse_ids(text: str) -> list[int]:
    if not _IDS.fullmatch(text):
        raise InputError(f"Expected the ids of memories, not '{shorten(text, 40)}'. /memories lists them.")
    return [int(number) for number in re.findall(r"\d+", text)]


def existing(store: "Store", memory_id: int) -> Record:
    if (record := next(iter(store.memories.records([memory_id])), None)) is None:
        raise CamerError(f"There is no memory {memory_id} for this user and scope. See: camer memory list")
    return record


def latest(store: "Store", limit: int | None) -> list[Record]:
    return store.memories.records(store.memories.ids()[-(limit or 0) :])


def add(core: "Core", text: str) -> list[int]:
    """What the user stores on purpose is important."""
    from ...memory import intake
    from ...memory.lifecycle.retention import HIGH
    from ...memory.lifecycle.upkeep import tidy_if_due

    ids = intake.add(core, [intake.Said(text, importance=HIGH)])
    tell_of_masking(text)
    tidy_if_due(core)
    return ids


def tell_of_masking(text: str) -> None:
    if has_secret(text):
        output.note(MASKED)


def pin(core: "Core", ids_or_text: str) -> list[Record]:
    """All of them, or none if the lane is too full."""
    from ...memory import Memory, pins

    memory = Memory(core)
    if _IDS.fullmatch(ids_or_text):
        ids = [existing(core.store, each).id for each in parse_ids(ids_or_text)]
        with core.store.database.write():
            for each in ids:
                memory.pin(each)
    else:
        ids = pins.pin_text(core, ids_or_text)
        tell_of_masking(ids_or_text)
    return core.store.memories.records(ids)


def unpin(store: "Store", ids: Sequence[int]) -> list[Record]:
    records = [existing(store, each) for each in dict.fromkeys(ids)]
    for record in records:
        store.memories.set_pinned(record.id, False)
    return records


def show_pinned(records: Sequence[Record]) -> None:
    for record in records:
        output.say(f"Pinned {record.id}: {shorten(record.text, 70)}")


def show_unpinned(records: Sequence[Record]) -> None:
    for record in records:
        output.say(
            f"Unpinned {record.id}: {shorten(record.text, 70)}" if record.pinned else f"{record.id} was not pinned."
        )


def show_pins(records: Sequence[Record]) -> None:
    if records:
        views.show_records(records)
    else:
        output.say("Nothing is pinned.")


def show_added(ids: Sequence[int]) -> None:
    if ids:
        output.say(f"Remembered as {', '.join(map(str, ids)) if len(ids) < 6 else f'{len(ids)} passages'}.")
    else:
        output.say("Nothing was stored: the text says nothing worth keeping.")


def show_list(records: Sequence[Record]) -> None:
    if records:
        views.show_records(records)
    else:
        output.say("No memories yet.")


def show_search(hits: Sequence[Hit]) -> None:
    if hits:
        views.show_hits(hits)
    else:
        output.say("Nothing found.")
