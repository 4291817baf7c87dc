"""One memory replacing another. Only a person or a model says so: similarity cannot tell it from a second fact."""

from dataclasses import replace
from typing import get_args

from ..base.errors import CamerError, InputError
from ..core import Core
from ..records import MACHINE_SPEAKERS, QUOTED_SPEAKERS, USER, Reach, Record, Turn
from ..upkeep.retention import HIGH
from . import intake, pins


def edit(core: Core, old: Record, text: str) -> list[int]:
    """Store `text` in the old one's place, scope and pin included. The old text stays, as history."""
    if later := successors(core, old):
        raise InputError(f"Memory {old.id} was already superseded by {later[-1].id}. Edit that one.")
    home = core.view(old.scope)
    speaker = USER if old.speaker in MACHINE_SPEAKERS else old.speaker
    batch = intake.prepare(home, [_in_place_of(core, old, Turn(text, speaker, importance=max(old.importance, HIGH)))])
    if not batch.drafts:
        raise InputError("The new text says nothing to keep. To remove the memory, use: camer memory forget")
    with core.store.database.write():
        ids = intake.store(home, batch)
        if not supersede(home, old.id, ids[0]):
            raise InputError(f"That is what memory {old.id} already says.")
        if old.pinned:
            home.store.memories.set_pinned(old.id, False)
            for memory in ids:
                pins.pin(home, memory)
    return ids


def _in_place_of(core: Core, old: Record, turn: Turn) -> Turn:
    """A correction is for whoever had the old text, wherever it is typed."""
    said = core.store.memories.occasions([old.id])[old.id]
    widest = max(said, key=lambda each: get_args(Reach).index(each.via.reach))
    project = widest.project if widest.via.reach == "project" else old.project
    return replace(turn, project=project, via=replace(core.store.owner.caller.via, reach=widest.via.reach))


def supersede(core: Core, old: int, new: int) -> bool:
    """False if it cannot be so. A scope's own memory never replaces one that other scopes see."""
    with core.store.database.write():
        records = {record.id: record for record in core.store.memories.records([old, new])}
        if (
            len(records) < 2
            or records[new].speaker in QUOTED_SPEAKERS
            or records[new].scope not in (None, records[old].scope)
        ):
            return False
        if old in (each.id for each in successors(core, records[new])):
            core.store.revisions.update(new, superseded_by=None)
        core.store.revisions.update(old, superseded_by=new)
        return True


def undo(core: Core, record: Record) -> list[int]:
    """Make a superseded memory current again, with the pin. Returns the later edits, which become history instead.

    A successor that was said in a conversation or stands in a note is no edit, and stays current beside it.
    """
    if not record.superseded_by:
        raise CamerError(f"Memory {record.id} is not superseded. Name the old one: camer memory show {record.id}")
    table, revisions = core.store.memories, core.store.revisions
    with core.store.database.write():
        later = successors(core, record)
        for each in _with_passages(core, record):
            if each.superseded_by == record.superseded_by:
                revisions.update(each.id, superseded_by=None)
        edits = [each for version in later if _is_an_edit(version, record) for each in _with_passages(core, version)]
        retired = [each.id for each in edits if each.superseded_by in (None, each.id)]
        for memory in retired:
            revisions.update(memory, superseded_by=record.id)
        if pinned := {each.id for each in (*later, *edits) if each.pinned}:
            is_pinnable = record.speaker not in QUOTED_SPEAKERS
            for memory in pinned if is_pinnable else pinned.intersection(retired):
                table.set_pinned(memory, False)
            if is_pinnable:
                pins.pin(core, record.id)
    return retired


def _is_an_edit(version: Record, of: Record) -> bool:
    return (
        version.scope == of.scope and version.speaker not in MACHINE_SPEAKERS and not (version.turn or version.session)
    )


def _with_passages(core: Core, record: Record) -> list[Record]:
    """The memory, and the later passages of the text that it opens."""
    return [record, *core.store.memories.records(core.store.memories.passages_after(record.id))]


def successors(core: Core, record: Record) -> list[Record]:
    """What replaced it, what replaced that, and so on."""
    chain = {record.id: record}
    while record.superseded_by and record.superseded_by not in chain:
        if not (found := core.store.memories.records([record.superseded_by])):
            break
        record = chain[found[0].id] = found[0]
    return list(chain.values())[1:]


def history(core: Core, record: Record) -> list[Record]:
    """Every statement that it replaced or was replaced by, and itself, in order of date."""
    found = {each.id: each for each in (record, *successors(core, record))}
    waiting = list(found)
    while waiting:
        for earlier in core.store.memories.records(
            set(core.store.memories.superseded_by(waiting.pop())) - found.keys()
        ):
            found[earlier.id] = earlier
            waiting.append(earlier.id)
    return sorted(found.values(), key=lambda each: (each.at, each.id))
