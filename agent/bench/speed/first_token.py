"""The embedded model's time to its first token, with and without the start of the prompt in its cache."""

import time
from collections.abc import Iterator
from statistics import median

from ....prompts import render
from ...models.embedded import encode
from ...models.gateway import EMBEDDED_DEFAULT
from ...models.local import local_model
from ..chatter import Chatter
from . import Figure

_ROUNDS, _EXCHANGES, _MEMORIES = 3, 4, 5


def first_token() -> Iterator[Figure]:
    model, chatter = local_model(EMBEDDED_DEFAULT), Chatter()
    model.load()

    def seconds(prompt: list[int]) -> float:
        start = time.perf_counter()
        list(model.generate(prompt, 1, lambda: False))
        return time.perf_counter() - start

    def prompt_after(history: list[dict[str, str]]) -> list[int]:
        question = render(
            "bench_question", texts=[chatter.message() for _ in range(_MEMORIES)], question=chatter.message()
        )
        return encode(model.tokenizer, [*history, {"role": "user", "content": question}], None)

    fresh: list[float] = []
    cached: list[float] = []
    for _ in range(_ROUNDS):
        history = [{"role": "system", "content": render("system", small=True, system=None)}]
        history += [{"role": turn["speaker"], "content": turn["text"]} for turn in chatter.turns(2 * _EXCHANGES)]
        seconds(prompt_after(history[:-2]))  # the turn before
        cached.append(seconds(prompt := prompt_after(history)))
        seconds([0, 0])
        fresh.append(seconds(prompt))
    yield Figure("embedded model, first token of a fifth turn", median(cached), "s", "with no cache", median(fresh))
