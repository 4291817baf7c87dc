"""Reads the conversation in a coding agent's request to the proxy, with the reader of that agent's transcripts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...records import ASSISTANT, NARRATION, PLAN
from . import CODING_AGENTS, client_text
from .exchanges import Talk, talks_of
from .transcript import Fields, Said, Transcript

_MOST_MESSAGES = 2_000


def relayed_talks(client: str, messages: Sequence[Mapping[str, Any]], reply: str, root: str) -> list[Talk]:
    """Return the exchanges that `reply` ends or adds to, and the one before, which may have been cut off."""
    agent = next((each for each in CODING_AGENTS if each.name == client), None)
    if not (agent and agent.lines_of):
        return []
    lines = ((str(place), Fields(line)) for place, line in enumerate(agent.lines_of(messages[-_MOST_MESSAGES:])))
    log = agent.read(Transcript(Path(), lines, lambda _: suppress(ValueError), client_text.said, is_whole=False))
    talks = talks_of([*(log.events if log else ()), Said(ASSISTANT, reply, None)], root)
    first = min([place for place, each in enumerate(talks) if not each.is_aside][-2:], default=0)
    return [
        Talk([replace(turn, misread_as="") for turn in each.turns if turn.source != NARRATION])
        for place, each in enumerate(talks)
        if place >= first or each.reopened_after > first
        if each.message or any(turn.source == PLAN for turn in each.turns)
    ]
