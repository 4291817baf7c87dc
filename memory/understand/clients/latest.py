"""Reads the end of a coding agent's transcript for a hook, so that a long session costs no more than a short one."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...base.text import storable
from ...records import ASSISTANT, USER
from . import CODING_AGENTS, client_text
from .exchanges import Talk, talks_of
from .transcript import Event, Fields, Said, Step, Transcript

MOST_CAUGHT_UP = 10
"""Prompts before the current one."""

_SIZES = tuple(2**power for power in range(16, 25, 2))  # bytes that are read, until that is enough


@dataclass(frozen=True)
class Heard:
    """What a hook knows of a session. The transcript may lag behind the rest, or be missing."""

    client: str
    session: str
    transcript: Path | None
    root: str
    branch: str | None
    prompt: str = ""
    """The message that is being answered."""
    reply: str | None = None
    """None before a new prompt."""
    next_prompt: str = ""
    catches_up: bool = True
    """Whether earlier prompts may be stored. Those of a pause may not."""


def latest_talks(heard: Heard, last_stored: str) -> list[Talk]:
    """Return the session's last exchanges, from the one that `last_stored` opens. Those before are background."""
    events, is_whole = list[Event](), True
    for size in _SIZES:
        events, is_whole = _tail(heard, size)
        prompts = _prompts(events)
        has_start = last_stored and any(is_same(each, last_stored) for each in prompts[:-1] or prompts[:1])
        if is_whole or ((has_start or len(prompts) > MOST_CAUGHT_UP) and not _lacks_origin(events)):
            break
    if not events and heard.reply:  # a finding that follows a notice belongs to the last prompt
        heard = replace(heard, prompt=heard.prompt or last_stored)
    talks = talks_of(_completed(events, heard, is_cut=not is_whole), heard.root)
    if talks and not talks[0].message and not is_whole:
        del talks[0]  # the end of an exchange, which must not be stored without a look at its message
    opening = [place for place, each in enumerate(talks) if not each.is_aside]

    def last_with(text: str) -> int | None:
        return next((at for at, each in reversed(list(enumerate(talks))) if _opens(each, text)), None)

    current = last_with(heard.prompt) if heard.prompt else None
    first = min(opening[-MOST_CAUGHT_UP - 1 :], default=0) if heard.catches_up else len(talks)
    first = max(first, last_with(last_stored) or 0) if heard.catches_up and last_stored != heard.prompt else first
    first = min(first, len(talks) if current is None else current)
    return [
        replace(each, is_background=place < first)
        for place, each in enumerate(talks)
        if place >= first - MOST_CAUGHT_UP or each.reopened_after > first
    ]


def is_same(typed: str, stored: str) -> bool:
    """Tell whether two texts differ at most in spacing, fences and masking, as an event and its transcript may."""
    return _letters(storable(typed)) == _letters(storable(stored))


def holds(whole: str, part: str) -> bool:
    return _letters(part) in _letters(whole)


def _letters(text: str) -> str:
    return "".join(text.replace("`", "").split())


def _opens(talk: Talk, text: str) -> bool:
    return bool(text and talk.message and is_same(talk.message.text, text))


def _prompts(events: Sequence[Event]) -> list[str]:
    return [each.text for each in events if isinstance(each, Said) and each.speaker == USER and each.text]


def _lacks_origin(events: Sequence[Event]) -> bool:
    """Tell whether the last notice reports on background work that began before these events."""
    last = next((each for each in reversed(events) if isinstance(each, Said) and each.speaker == USER), None)
    started = {name for each in events if isinstance(each, Step) for name in each.ids}
    return bool(last and last.reports_on and started.isdisjoint(last.reports_on))


def _completed(events: list[Event], heard: Heard, *, is_cut: bool) -> list[Event]:
    """Add what the hook's event has and the transcript lacks as yet, and leave out a prompt that is only starting."""
    prompts, last = _prompts(events), events[-1] if events else None
    if heard.reply is None and isinstance(last, Said) and last.speaker == USER and last.text == heard.next_prompt:
        events, prompts = events[:-1], prompts[:-1]
    if heard.prompt and not any(is_same(each, heard.prompt) for each in prompts):
        prompt = client_text.heard(heard.prompt)
        events = [prompt, *events] if is_cut and not prompts else [*events, prompt]
    if heard.reply is None:
        return [*events, Said(USER, "", None)]
    # What is still queued has had no reply.
    end = len(events)
    while end and isinstance(each := events[end - 1], Said) and each.is_aside and _follows_a_reply(events, end - 1):
        end -= 1
    return [*events[:end], *_missing_reply(events[:end], heard.reply), *events[end:], Said(USER, "", None)]


def _follows_a_reply(events: Sequence[Event], place: int) -> bool:
    before = next((each for each in reversed(events[:place]) if not (isinstance(each, Said) and each.is_aside)), None)
    return isinstance(before, Said) and before.speaker == ASSISTANT and not before.source


def _missing_reply(events: Sequence[Event], reply: str) -> list[Said]:
    """Return the reply, unless the transcript has it. Gemini's event has all that the agent said in the turn."""
    start = max((at for at, each in enumerate(events) if isinstance(each, Said) and each.speaker == USER), default=-1)
    said = [each.text for each in events[start + 1 :] if isinstance(each, Said)]
    if said and isinstance(events[-1], Said) and (holds(reply, said[-1]) or holds(said[-1], reply)):
        return []
    for text in said:
        reply = reply.removeprefix(text).strip()
    return [Said(ASSISTANT, reply, None)] if reply else []


def _tail(heard: Heard, size: int) -> tuple[list[Event], bool]:
    """Return the events in the transcript's last bytes, and whether that is all that there is."""
    with suppress(OSError, ValueError):
        if heard.transcript and heard.transcript.is_file():
            with heard.transcript.open("rb") as file:
                start = file.seek(max(0, heard.transcript.stat().st_size - size))
                lines = _lines(file.read(size).split(b"\n")[bool(start) :])
            agent = next(each for each in CODING_AGENTS if each.name == heard.client)
            tail = Transcript(heard.transcript, lines, lambda _: suppress(ValueError), client_text.said, is_whole=False)
            return (log.events if (log := agent.read(tail)) else []), not start
    return [], True


def _lines(lines: Sequence[bytes]) -> Iterator[tuple[str, Fields]]:
    for number, line in enumerate(lines):
        with suppress(ValueError, RecursionError):
            yield f"line {number}", Fields(json.loads(line))
