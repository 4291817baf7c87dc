"""Cuts a coding agent's events into exchanges: what was typed, what was answered, and what was touched."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ...base.secrets import mask
from ...base.text import clean, shorten
from ...records import ASSISTANT, CHANGES, NARRATION, PLAN, TOOL, USER
from .transcript import Event, Said, Step

# Between two tool calls, a longer text explains something, and is kept like a reply.
_LONGEST_NARRATION = 600
_MOST_FILES, _MOST_OF_A_KIND, _LONGEST_LINE = 20, 3, 160
_COMMITS = re.compile(r"\bgit\b[^\n|;&]{0,200}\bcommit\b")
_COMMITTED = re.compile(r"^(?:Output: )?\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)", re.M)
_SETTING = re.compile(r"/[\w:-]+ \S+")
_AROUND_A_COMMAND = re.compile(r"^cd \S+ && |\s*(?:2>&1|\| *(?:tail|head)\b|<<|\n).*", re.S)
_OWN_FOLDERS = ("/.claude/", "/.codex/", "/.gemini/")


@dataclass
class Talk:
    """One exchange: a message that the user typed, if there is one, and all that followed it."""

    turns: list[Said] = field(default_factory=list[Said])
    misread: list[Said] = field(default_factory=list[Said])
    """Notices and other agents' messages that an earlier release may have stored as the user's."""
    reopened_after: int = 0
    """How many exchanges there were when its background work last reported."""
    is_background: bool = False
    """Only its copies that are stored already count. It is not stored anew."""

    @property
    def message(self) -> Said | None:
        return self.turns[0] if self.turns and self.turns[0].speaker == USER else None

    @property
    def is_aside(self) -> bool:
        return bool(self.message and self.message.is_aside)


def talks_of(events: Iterable[Event], root: str) -> list[Talk]:
    """Return the exchanges. Files are named from the folder `root`."""
    talks, run = [Talk()], list[Event]()
    current, started_by, failed = talks[0], dict[str, Talk](), set[str]()
    for event in events:
        if isinstance(event, Said) and event.source == PLAN:  # it opens new work, as a prompt does
            current.turns += _turns(run, failed, root, has_ended=True)
            run = []
        if isinstance(event, Step) or event.speaker != USER:
            run.append(event)
            started_by |= dict.fromkeys(event.ids if isinstance(event, Step) else (), current)
            continue
        current.turns += _turns(run, failed, root, has_ended=True)
        run = []
        if event.text:
            failed = failed if event.is_aside else set[str]()
            talks.append(current := Talk([event]))
        else:
            current = next((started_by[each] for each in event.reports_on if each in started_by), talks[-1])
            current.misread += [event] if event.misread_as else []
            current.reopened_after = len(talks)
    current.turns += _turns(run, failed, root, has_ended=bool(run) and isinstance(run[-1], Said))
    # "/model opus" gets no reply, and tells nothing.
    is_idle = (len(each.turns) == 1 and _SETTING.fullmatch(each.turns[0].text) for each in talks)
    return [each for each, idle in zip(talks, is_idle, strict=True) if (each.turns or each.misread) and not idle]


def _turns(run: Sequence[Event], failed: set[str], root: str, *, has_ended: bool) -> list[Said]:
    """Return the turns of the agent's work from one message to the next. `failed` has the commands that last failed."""
    turns = [
        replace(each, source=NARRATION) if _is_narration(each, run[place + 1 : place + 2]) else each
        for place, each in enumerate(run)
        if isinstance(each, Said)
    ]
    if has_ended and (changes := _changes([each for each in run if isinstance(each, Step)], failed, root)):
        turns.append(replace(changes, at=run[-1].at))
    return turns


def _is_narration(said: Said, following: Sequence[Event]) -> bool:
    return bool(following) and said.speaker == ASSISTANT and not said.source and len(said.text) <= _LONGEST_NARRATION


def _changes(steps: Sequence[Step], failed: set[str], root: str) -> Said | None:
    files, commits, mended = dict[str, None](), dict[str, None](), dict[str, None]()
    for step in steps:
        files |= dict.fromkeys(filter(None, (_named_from(root, path) for path in step.changed)))
        command = _line(_AROUND_A_COMMAND.sub("", mask(step.command.strip()[:5_000])))
        if _COMMITS.search(step.command) and (made := _COMMITTED.findall(step.output)):
            commits |= dict.fromkeys(f'{name} "{_line(mask(subject))}"' for name, subject in made)
        elif step.has_failed:
            failed.add(command)
        elif command in failed:
            failed.remove(command)
            mended[command] = None
    more = f" and {len(files) - _MOST_FILES} more files" if len(files) > _MOST_FILES else ""
    parts = [
        *([f"Changed {', '.join(list(files)[:_MOST_FILES])}{more}."] if files else []),
        *(f"`{each}` failed, then passed." for each in list(mended)[-_MOST_OF_A_KIND:] if each),
        *(f"Committed {each}." for each in list(commits)[-_MOST_OF_A_KIND:]),
    ]
    return Said(TOOL, " ".join(parts), None, CHANGES) if parts else None


def _named_from(root: str, path: str) -> str:
    """Return a file's name within the project, with forward slashes. The agent's own plans and notes have none."""
    path, root = path.replace("\\", "/"), root.replace("\\", "/").rstrip("/") + "/"
    if root != "/" and path.lower().startswith(root.lower()):
        return _line(path[len(root) :])
    return "" if any(each in path for each in _OWN_FOLDERS) else _line(path)


def _line(text: str) -> str:
    return shorten(clean(text), _LONGEST_LINE)
