"""What `camer memory` and the chat's slash commands both do."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...memory import CamerError, Hit, InputError, Record
from ...memory.text import shorten
from . import output, views

if TYPE_CHECKING:
    from ...memory import Memory
    from ...memory.store import Store


def parse_ids(text: str) -> list[int]:
    if not re.fullmatch(r"[\s,#]*(\d{1,18}\b[\s,#]*)+", text):
        raise InputError(f"Expected the ids of memories, not '{shorten(text, 40)}'. /memories lists them.")
    return [int(number) for number in re.findall(r"\d+", text)]


def existing(memory: "Memory", memory_id: int) -> Record:
    if (record := memory.get(memory_id)) is None:
        raise CamerError(f"There is no memory {memory_id} for this user and scope. See: camer memory list")
    return record


def latest(store: "Store", limit: int | None) -> list[Record]:
    return store.memories.records(store.memories.ids()[-(limit or 0) :])


def forget(memory: "Memory", ids: Sequence[int]) -> list[Record]:
    """All of them, or none if one id is wrong."""
    records = [existing(memory, each) for each in dict.fromkeys(ids)]
    for record in records:
        memory.forget(record.id)
    return records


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


def show_forgotten(records: Sequence[Record]) -> None:
    for record in records:
        output.say(f"Forgot {record.id}: {shorten(record.text, 70)}")
