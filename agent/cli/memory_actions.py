"""What `camer memory` and the chat's slash commands both do."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...memory import InputError, Record
from ...memory.base.secrets import MASKED, has_secret
from ...memory.base.text import shorten
from . import output

if TYPE_CHECKING:
    from ...memory import Memory

_IDS = re.compile(r"[\s,#]*(\d{1,18}\b[\s,#]*)+")


def parse_ids(text: str) -> list[int]:
    if not _IDS.fullmatch(text):
        raise InputError(f"Expected the ids of memories, not '{shorten(text, 40)}'. /memories lists them.")
    return [int(number) for number in re.findall(r"\d+", text)]


def add(memory: "Memory", text: str) -> list[int]:
    news = memory.editor.standing.news(text)
    ids = memory.editor.add(text)
    for line in news:
        output.note(line)
    tell_of_masking(text)
    return ids


def tell_of_masking(text: str) -> None:
    if has_secret(text):
        output.note(MASKED)


def pin(memory: "Memory", ids_or_text: str) -> list[Record]:
    if _IDS.fullmatch(ids_or_text):
        memory.editor.pin_all(ids := parse_ids(ids_or_text))
    else:
        ids = memory.editor.pin_text(ids_or_text)
        tell_of_masking(ids_or_text)
    return [memory.editor.existing(each) for each in sorted(set(ids))]


def unpin(memory: "Memory", ids: Sequence[int]) -> list[Record]:
    return memory.editor.unpin_all(ids)


def show_pinned(records: Sequence[Record]) -> None:
    for record in records:
        output.say(f"Pinned {record.id}: {shorten(record.text, 70)}")


def show_unpinned(records: Sequence[Record]) -> None:
    for record in records:
        output.say(
            f"Unpinned {record.id}: {shorten(record.text, 70)}" if record.pinned else f"{record.id} was not pinned."
        )


def show_added(ids: Sequence[int]) -> None:
    if ids:
        output.say(f"Remembered as {', '.join(map(str, ids)) if len(ids) < 6 else f'{len(ids)} passages'}.")
    else:
        output.say("Nothing was stored: the text says nothing worth keeping.")
