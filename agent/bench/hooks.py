"""Replays a history through a coding agent's hooks, session by session, and counts what they add to its prompts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ...memory import Embedder, Memory, Via
from ...memory.base.git import Checkout
from ...memory.base.tokens import count_tokens, estimating_tokens
from ..clients.hook_events import HookEvent, Moment
from ..clients.hooks import Hook
from ..clients.session_notes import SessionNotes
from .datasets import History
from .scratch import scratch_memory

_CLIENT = "claude-code"
_CHECKOUT = Checkout("/project", Path("/project"))


def score(
    history: History, own: Mapping[str, Any], embedder: Embedder, advance: Callable[[int], None]
) -> dict[str, Any]:
    """It advances once for each turn. Afterwards each question is the first prompt of a session."""
    briefs, added = list[str](), list[int]()
    with scratch_memory(embedder, settings=own) as opened:
        memory = opened.through(Via("hook", _CLIENT, "agents"), _CHECKOUT, code_only=True)
        for session, turns in groupby(history.turns, key=lambda turn: str(turn["session"])):
            briefs.append(_run(memory, session, "start"))
            for moment, text in _events(list(turns), advance):
                context = _run(memory, session, moment, text)
                added += [count_tokens(context)] if moment == "prompt" else []
        texts = {turn["ref"]: turn["text"] for turn in history.turns}
        found: list[bool] = []
        for number, question in enumerate(history.questions):
            _run(memory, session := f"question-{number}", "start")
            _run(memory, session, "prompt", question.text)
            sent = filter(None, map(memory.get, memory.sent.in_view(f"{session} 0").memories))
            found.append(any(record.text in texts[ref] for record in sent for ref in question.evidence))
            memory.forgetting.carry_out_in_batch(memory.forgetting.of_session(session))
    sizes = list(map(count_tokens, briefs))
    return {
        "tokens": sum(sizes) + sum(added),
        "for_a_prompt": float(np.mean(added)),
        "mean_brief": float(np.mean(sizes)),
        "longest_brief": max(sizes),
        "found": float(np.mean(found)),
        "briefs": briefs,
    }


def _events(turns: Sequence[Mapping[str, Any]], advance: Callable[[int], None]) -> Iterator[tuple[Moment, str]]:
    for turn in turns:
        yield "reply" if turn["speaker"] == "assistant" else "prompt", turn["text"]
        advance(1)


def _run(memory: Memory, session: str, moment: Moment, text: str = "") -> str:
    prompt, reply = (text, "") if moment == "prompt" else ("", text)
    event = HookEvent(_CLIENT, moment, moment, session, _CHECKOUT.root, "", "startup", prompt, reply, None)
    with estimating_tokens():
        return Hook(memory, event, SessionNotes(), _CHECKOUT).run()
