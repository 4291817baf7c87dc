"""What a coding agent is told when its session starts: the user's pins, rules and open items, and where work stood."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from ...memory import Hit, Memory, Record
from ...memory.base.git import Checkout
from ...memory.base.tokens import count_tokens
from ...prompts import render
from ..prompt.memories import render_hits
from .session_notes import SessionNotes

BRIEF_TOKENS = 600

_FOR_THE_PROFILE = 330  # tokens. Rules that do not fit go with the first prompt.
_LOOKED_AT, _MENTIONED = 12, 2  # sessions
_JUST_NOW = timedelta(minutes=30)
# In bytes: the last message, how it turned out, and all that is less recent or from elsewhere.
_LONGEST = (300, 520)
_LONGEST_OTHER, _LONGEST_MENTION = 200, 140


@dataclass
class _Section:
    session: str
    at: datetime
    is_own: bool = False
    is_on_another_branch: bool = False
    is_in_another_folder: bool = False
    is_running: bool = False
    may_be_running: bool = False
    records: list[Record] = field(default_factory=list[Record])


@dataclass
class Brief:
    hits: list[Hit] = field(default_factory=list[Hit])
    sections: list[_Section] = field(default_factory=list[_Section])
    sent_whole: list[int] = field(default_factory=list[int])
    """The memories that the session need not be sent again."""

    @property
    def text(self) -> str:
        pins, profile = render_hits(self.hits)
        sections = [each for each in self.sections if each.records]
        return render("brief", pins=pins, profile=profile, sections=sections, now=datetime.now().astimezone())


def brief_for(
    memory: Memory, fixed: Sequence[Hit], session: str, notes: SessionNotes, checkout: Checkout, source: str
) -> Brief:
    """Return a session's brief. `fixed` are the pins and the profile, and `source` says why the session starts."""
    brief = Brief()
    for hit in sorted(fixed, key=lambda hit: (hit.lane != "pinned", not hit.is_rule, -hit.record.id)):
        if hit.lane == "pinned" or count_tokens(Brief([*brief.hits, hit]).text) <= _FOR_THE_PROFILE:
            brief.hits.append(hit)
            brief.sent_whole.append(hit.record.id)
    if source == "compact":
        sections = [_Section(session, datetime.now().astimezone(), is_own=True)]
    else:
        sections = _other_sessions(memory, session, notes, checkout, has_replaced_one=source == "clear")
    work = ((each, records) for each in sections if (records := memory.catalog.work_in(each.session)))
    if main := next(work, None):
        news = [each for each in work if each[0].is_running or each[0].at > main[0].at][:_MENTIONED]
        brief.sections = [main[0], *(section for section, _ in news)]
        _fill(brief, main[1], [records[0] for _, records in news])
    return brief


def _other_sessions(
    memory: Memory, own: str, notes: SessionNotes, checkout: Checkout, *, has_replaced_one: bool
) -> list[_Section]:
    """Return the project's latest sessions: those of this branch and worktree first, and finished ones first."""
    sections, processes, now = list[_Section](), set[object](), datetime.now().astimezone()
    for each in memory.catalog.sessions_here(str(checkout.root), checkout.branch, _LOOKED_AT):
        if each.name == own:
            continue
        theirs = SessionNotes.of(each.name)
        # After /clear a process goes on with a new session, so only its latest can be running.
        is_open = theirs.process not in processes and theirs.is_process_alive()
        processes.add(theirs.process)
        is_recent = now - each.at < _JUST_NOW
        is_ours = theirs.process == notes.process  # an editor holds many sessions in one
        may_be_running = is_open and is_recent and not (is_ours and has_replaced_one)
        is_running = is_open and (not is_ours or (may_be_running and theirs.is_at_work))
        place = each.is_on_another_branch, each.is_in_another_folder
        sections.append(_Section(each.name, each.at, False, *place, is_running, may_be_running))
    return sorted(sections, key=lambda each: (each.is_on_another_branch, each.is_running, each.is_in_another_folder))


def _fill(brief: Brief, work: Sequence[Record], mentions: Sequence[Record]) -> None:
    """Add what fits of the main session's `work`, which comes best first, and a line for each other session."""
    main, *others = brief.sections
    wanted = [(main, record, (*_LONGEST, _LONGEST_OTHER)[min(rank, 2)]) for rank, record in enumerate(work)]
    wanted[2:2] = [(section, record, _LONGEST_MENTION) for section, record in zip(others, mentions, strict=True)]
    for section, record, longest in wanted:
        before, is_whole = section.records, len(record.text.encode()) <= longest
        shown = record if is_whole else replace(record, text=_cut(record.text, longest))
        section.records = sorted([*before, shown], key=lambda each: (each.at, each.id))
        if count_tokens(brief.text) > BRIEF_TOKENS:
            section.records = before
        elif is_whole:
            brief.sent_whole.append(record.id)


def _cut(text: str, most_bytes: int) -> str:
    """Keep a text's start and its end, which is where a reply says what is left to do."""
    line, size = " ".join(text.split()), most_bytes * len(text) // len(text.encode())
    if len(line) <= size:
        return line
    start, end = line[: size * 3 // 5], line[-size * 2 // 5 :]
    return f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"
