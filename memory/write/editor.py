"""What a user does to single memories on purpose: add, pin, edit and undo, also for entries of the profile.

Only a person or a model says that one memory replaces another. Similarity cannot tell that from a second fact.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import get_args

from ..base.errors import CamerError, InputError
from ..base.tokens import count_tokens
from ..profile.noticing import own_clauses, privacy_of
from ..profile.profile import Entry, Profile, due_of
from ..records import HIGH, MACHINE_SPEAKERS, USER, Reach, Record, Turn
from ..store.database import new_uid
from ..store.memories import Revisions
from ..store.standing import FACT, OPEN, REVOCATION, RULE_KIND, SAFETY, Mark
from ..understand.dates import due_date
from ..understand.encoders import again_if_moved
from .intake import Batch, Intake


class Editor:
    def __init__(
        self, intake: Intake, revisions: Revisions, profile: Profile, after_adding: Callable[[], None]
    ) -> None:
        self._intake, self._memories, self._revisions = intake, intake.memories, revisions
        self._profile, self._after_adding = profile, after_adding

    def add(self, text: str, speaker: str = USER, *, relayed: bool = False) -> list[int]:
        """Store a text as important, since it is stored on purpose."""
        ids = self._intake.add([Turn(text, speaker, importance=HIGH, relayed=relayed)])
        self._after_adding()
        return ids

    def pin(self, records: Sequence[Record]) -> None:
        """Pin all of these, or none if the pinned lane is too full."""
        pin(self._intake, [record.id for record in records])

    @again_if_moved
    def pin_text(self, text: str) -> list[int]:
        """Store a new instruction as a pin, or not at all."""
        batch = self._intake.prepare([Turn(text, project=self._memories.owner.project)])
        if not batch.drafts:
            raise InputError("The text says nothing to pin. Give an instruction, or a memory's id.")
        with self._memories.writing():
            pin(self._intake, ids := self._intake.store(_as_a_pin(batch)))
        return ids

    def unpin(self, records: Sequence[Record]) -> None:
        for record in records:
            self._memories.set_pinned(record.id, False)

    def add_open_item(self, text: str, due: str | None = None) -> Entry:
        """Add an open item. Without `due`, it has the day that its text names, if any."""
        turn = Turn(text, importance=HIGH, project=self._memories.owner.project)
        day = due_of(due) or ((named := due_date(text, datetime.now().astimezone().date())) and named.toordinal())
        return self._add_entry(turn, Mark(OPEN, 0, 0, new_uid(), due=day or None), self._intake)

    def add_quoted(self, message: Turn, quotation: str, due: str = "") -> Entry:
        """Make an entry of words of a remembered message, unless the reader has. With `due`, it is an open item."""
        text, day, table = own_clauses(message.text, quotation), due_of(due), self._intake.standing
        said = (each for each in self._memories.of_message(message.id or 0) if text and text in each.text)
        if not text or (record := next(said, None)) is None or record.pinned:
            raise InputError("Only the user's own words can be added. Quote one sentence of their latest message.")
        privacy, start = privacy_of(self._intake.encoder().reader.read(text)), record.text.index(text)
        kinds = (OPEN,) if day else (RULE_KIND, SAFETY, FACT, OPEN)
        with table.writing():
            read = [each for each in table.marked([record.id]) if each.kind in kinds]
            if not (read := [each for each in read if each.start < start + len(text) and text in each.text]):
                mark = Mark(OPEN if day else FACT, start, start + len(text), new_uid(), None, "unconfirmed", privacy)
                table.add(record.id, [mark])
                read = table.with_uids([mark.uid])
            if read[-1].state != "kept":
                self._profile.decide([read[-1].uid], "keep")
            return self._profile.set_due(read[-1].uid, due) if day else self._profile.entry(read[-1].uid)

    def restorer(self, entry: Entry) -> Callable[[], None]:
        """Return a function that gives an entry back the state and the day that it has now."""
        table = self._intake.standing
        marks = [same for each in table.with_uids([entry.uid]) for same in table.same_entry(each)]

        def restore() -> None:
            for mark in marks if table.memory_of(entry.uid) else ():
                table.set_state([mark], mark.state)
                table.set_due(mark, mark.due)

        return restore

    def edit_entry(self, name: str, text: str) -> Entry:
        """Put a new text in an entry's place. The old entry is dropped, and its memory stays."""
        old = self._profile.entry(name)
        if not (record := self._memories.get(old.id)) or text.strip() == old.text:
            raise InputError(f"That is what entry {old.name} already says.")
        today = datetime.now().astimezone().date()
        # "On friday" that was left as it stood still means that Friday.
        named = day if (day := due_date(text, today)) != due_date(old.text, today) else None
        due = old.due and (named or old.due).toordinal()
        like = Mark(old.kind, 0, 0, new_uid(), old.project, privacy="private" if old.private else "unread", due=due)
        new = self._add_entry(self._correction_of(record, text), like, self._intake.in_scope(record.scope))
        self._profile.decide([old.name], "drop")
        return new

    @again_if_moved
    def _add_entry(self, turn: Turn, like: Mark, intake: Intake) -> Entry:
        batch = intake.prepare([turn])
        if len(batch.drafts) != 1:
            raise InputError("An entry is one short sentence, and this text is empty or too long.")
        (draft,) = batch.drafts
        read = next((each for each in draft.marks if each.kind != REVOCATION), None)
        privacy = like.privacy if like.privacy != "unread" else "private" if draft.traits.private else "none"
        kind = read.kind if read and like.kind == FACT else like.kind
        is_of_here = kind == OPEN and privacy == "none" and draft.via.reach != "chats"
        project = like.project or (draft.project if is_of_here else None)
        mark = like._replace(kind=kind, stop=len(draft.text), project=project, privacy=privacy)
        batch.drafts = [replace(draft, marks=[mark], traits=draft.traits._replace(private=privacy != "none"))]
        intake.store(batch)
        self._profile.news()  # whoever asked for it is told already
        return self._profile.entry(mark.uid)

    @again_if_moved
    def edit(self, old: Record, text: str) -> list[int]:
        """Store `text` in the old one's place, scope and pin included. The old text stays, as history."""
        if later := self._memories.successors(old):
            raise InputError(f"Memory {old.id} was already superseded by {later[-1].id}. Edit that one.")
        intake = self._intake.in_scope(old.scope)
        batch = intake.prepare([self._correction_of(old, text)])
        if not batch.drafts:
            raise InputError("The new text says nothing to keep. To remove the memory, use: camer memory forget")
        with self._memories.writing():
            ids = intake.store(batch)
            if not self.supersede(old.id, ids[0]):
                raise InputError(f"That is what memory {old.id} already says.")
            if old.pinned:
                self._memories.set_pinned(old.id, False)
                pin(intake, ids)
        return ids

    def supersede(self, old: int, new: int) -> bool:
        """Mark `old` as replaced by `new`, and return whether that can be so.

        A document or a tool replaces nothing, and a scope's own memory never replaces one that other scopes see.
        """
        with self._memories.writing():
            records = {record.id: record for record in self._memories.records([old, new])}
            if len(records) < 2 or records[new].is_quoted or records[new].scope not in (None, records[old].scope):
                return False
            if old in (each.id for each in self._memories.successors(records[new])):
                self._revisions.update(new, superseded_by=None)
            self._revisions.update(old, superseded_by=new)
            return True

    def undo(self, record: Record) -> list[int]:
        """Make a superseded memory current again, with the pin. Returns the later edits, which become history instead.

        A successor that was said in a conversation or stands in a note is no edit, and stays current beside it.
        """
        if not record.superseded_by:
            raise CamerError(f"Memory {record.id} is not superseded. Name the old one: camer memory show {record.id}")
        with self._memories.writing():
            later = self._memories.successors(record)
            for each in self._with_passages(record):
                if each.superseded_by == record.superseded_by:
                    self._revisions.update(each.id, superseded_by=None)
            edits = [each for version in later if _is_an_edit(version, record) for each in self._with_passages(version)]
            retired = [each.id for each in edits if each.superseded_by in (None, each.id)]
            for memory in retired:
                self._revisions.update(memory, superseded_by=record.id)
            if pinned := {each.id for each in (*later, *edits) if each.pinned}:
                is_pinnable = not record.is_quoted
                for memory in pinned if is_pinnable else pinned.intersection(retired):
                    self._memories.set_pinned(memory, False)
                if is_pinnable:
                    pin(self._intake, [record.id])
        return retired

    def _correction_of(self, old: Record, text: str) -> Turn:
        """A correction goes to whoever had the old text, wherever it is typed."""
        said = self._memories.occasions([old.id])[old.id]
        widest = max(said, key=lambda each: get_args(Reach).index(each.via.reach))
        return Turn(
            text,
            USER if old.speaker in MACHINE_SPEAKERS else old.speaker,
            importance=max(old.importance, HIGH),
            project=widest.project if widest.via.reach == "project" else old.project,
            via=replace(self._memories.owner.caller.via, reach=widest.via.reach),
        )

    def _with_passages(self, record: Record) -> list[Record]:
        """Return the memory, and the later passages of the text that it opens."""
        return [record, *self._memories.records(self._memories.passages_after(record.id))]


def pin(intake: Intake, ids: Sequence[int]) -> None:
    """Pin memories. Every pin is always sent, so the limit on their tokens is kept here."""
    memories, limit = intake.memories, intake.settings.pinned_tokens
    count_tokens("")  # loads the encoding before the store is locked
    with memories.writing():
        for record in memories.records(ids):
            if record.is_quoted:
                raise InputError(
                    f"Memory {record.id} came from a {record.speaker}, so it cannot be pinned. Pin your own words."
                )
            if record.superseded_by and not record.pinned:
                raise InputError(
                    f"Memory {record.id} has been superseded, so it is not pinned. "
                    f"To make it current again: camer memory edit {record.id} --undo"
                )
            if not record.pinned:
                _require_room(record, memories.pinned_in_any_scope(), limit)
                memories.set_pinned(record.id, True)


def _as_a_pin(batch: Batch) -> Batch:
    """Make the rules of a new pin hold only as long as the pin does."""

    def held(mark: Mark) -> Mark:
        return mark._replace(state="pinned") if (mark.kind, mark.state) == (RULE_KIND, "kept") else mark

    return replace(batch, drafts=[replace(each, marks=list(map(held, each.marks))) for each in batch.drafts])


def _require_room(record: Record, pins: Sequence[tuple[str, str]], limit: int) -> None:
    used: Counter[str] = Counter()
    for scope, text in pins:
        used[scope] += count_tokens(text)
    unscoped = used.pop("", 0)
    # An unscoped pin is sent in every scope, so it must fit beside the fullest.
    taken = unscoped + (used[record.scope] if record.scope else max(used.values(), default=0))
    if taken + (needed := count_tokens(record.text)) > limit:
        raise CamerError(
            f"The pinned lane is full: {taken} of {limit} tokens are taken, and this needs {needed}. It was not "
            "pinned.\nUnpin another (camer memory list --pinned), or raise memory.pinned_tokens."
        )


def _is_an_edit(version: Record, of: Record) -> bool:
    return (
        version.scope == of.scope and version.speaker not in MACHINE_SPEAKERS and not (version.turn or version.session)
    )
