"""What of a step goes into memory: the action, and the parts of its result most likely to be needed."""

from ...memory import terms
from ...memory.base.secrets import mask
from ...memory.base.text import passages, shorten
from ..prompt.steps import Observation

_PASSAGE_BYTES = 520
_ACTION_CHARACTERS = 160
_RELEVANT_PASSAGES = 2


def findings(seen: Observation, goals: str) -> list[str]:
    """The result's start and end, and the passages between that share most words with the goals."""
    parts = passages(mask(seen.text), _PASSAGE_BYTES) or [""]
    wanted = set(terms(goals))
    shared = {index: len(wanted.intersection(terms(parts[index]))) for index in range(1, len(parts) - 1)}
    relevant = sorted((index for index in shared if shared[index]), key=lambda index: -shared[index])
    kept = sorted({0, *relevant[:_RELEVANT_PASSAGES], len(parts) - 1})
    action = shorten(mask(str(seen.call)), _ACTION_CHARACTERS)
    return [f"{action} → {parts[index]}" for index in kept]
