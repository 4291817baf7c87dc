"""A labelled history in a store as large as years of use make it."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from .chatter import Chatter
from .datasets import History


def hidden_among(history: History, others: int) -> History:
    """Each of its sessions is followed by an equal share of generated turns, which have that session's date."""
    sessions = [list(turns) for _, turns in groupby(history.turns, key=lambda turn: turn["session"])]
    chatter, turns = Chatter(), list[dict[str, Any]]()
    for index, session in enumerate(sessions):
        share = others * (index + 1) // len(sessions) - others * index // len(sessions)
        turns += [*session, *(session[-1] | each | {"ref": None} for each in chatter.turns(share))]
    return replace(history, turns=turns, is_one_chat=False)
