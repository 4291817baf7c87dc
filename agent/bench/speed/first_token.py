"""Measures the embedded model: its first token with and without the attention cache, later ones, and a cold ask."""

import os
import time
from collections.abc import Iterator
from statistics import median

from ....memory import Memory
from ....prompts import render
from ...models.embedded.completion import encode
from ...models.embedded.engine import LocalModel
from ...models.embedded.model import DEFAULT_REPOSITORY
from ..filler import Chatter
from ..scratch import scratch_folder
from . import Figure
from .processes import CAMER, peak_megabytes

_ROUNDS, _EXCHANGES, _MEMORIES, _REPLY_TOKENS = 3, 4, 5, 16
_STORED = 200
_FACT, _QUESTION = "Our staging database runs on port 5433.", "Which port does the staging database use?"


def first_token() -> Iterator[Figure]:
    fresh, first, later = _fifth_turn()  # first, since it may have to download and convert
    yield Figure("embedded model, first token of a fifth turn", first, "s", "with no cache", fresh)
    yield Figure("  the later tokens", 1 / later, "a second")
    seconds, peaks = zip(*(_cold_ask() for _ in range(_ROUNDS)), strict=True)
    yield Figure("  a whole cold ask", median(seconds), "s")
    yield Figure("  its peak memory", max(peaks), "MB")


def _fifth_turn() -> list[float]:
    model, chatter = LocalModel(DEFAULT_REPOSITORY), Chatter()
    tokenizer = model.load().tokenizer

    def prompt_after(history: list[dict[str, str]]) -> list[int]:
        question = render(
            "bench_question", texts=[chatter.message() for _ in range(_MEMORIES)], question=chatter.message()
        )
        return encode(tokenizer, [*history, {"role": "user", "content": question}], None)

    rounds: list[tuple[float, ...]] = []
    for _ in range(_ROUNDS):
        history = [{"role": "system", "content": render("system", small=True, system=None)}]
        history += [{"role": turn["speaker"], "content": turn["text"]} for turn in chatter.turns(2 * _EXCHANGES)]
        before, prompt = prompt_after(history[:-2]), prompt_after(history)
        fresh, _ = _times(model, prompt, after=[0, 0])
        rounds.append((fresh, *_times(model, prompt, after=before)))
    return [median(each) for each in zip(*rounds, strict=True)]


def _times(model: LocalModel, prompt: list[int], after: list[int]) -> tuple[float, float]:
    """Return the seconds to the first token and for each later one, when the call before had the prompt `after`."""
    list(model.generate(after, 1, lambda: False))
    start = time.perf_counter()
    moments = [time.perf_counter() for _ in model.generate(prompt, _REPLY_TOKENS, lambda: False)]
    return moments[0] - start, (moments[-1] - moments[0]) / max(len(moments) - 1, 1)


def _cold_ask() -> tuple[float, float]:
    """Return one ask's seconds and peak megabytes. The store is new, or it would recall the last round's answer."""
    with scratch_folder() as home:
        with Memory.open(home / "memory.db") as memory:
            memory.add_many([*Chatter().turns(_STORED), {"text": _FACT}])
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CAMER_")}
        command = [*CAMER, "ask", _QUESTION, "-m", f"embedded/{DEFAULT_REPOSITORY}"]
        start = time.perf_counter()
        peak = peak_megabytes(command, environment | {"CAMER_HOME": str(home)})
        return time.perf_counter() - start, peak
