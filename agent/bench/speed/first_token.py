"""The embedded model's time to its first token, and what the attention cache and 8-bit weights each gain."""

import time
from collections.abc import Iterator
from statistics import median

from ....prompts import render
from ...models.embedded.local import LocalModel
from ...models.embedded.model import DEFAULT_REPOSITORY
from ...models.embedded.provider import encode
from ..chatter import Chatter
from . import Figure, in_turn

_ROUNDS, _EXCHANGES, _MEMORIES, _REPLY_TOKENS = 3, 4, 5, 16
_UNQUANTISED = "never quantised"


def first_token() -> Iterator[Figure]:
    model, plain = LocalModel(DEFAULT_REPOSITORY), LocalModel(DEFAULT_REPOSITORY, may_quantise=False)
    plain.load()  # the first to load also pays for the imports and the disk
    [[loading]] = in_turn([lambda _: model.load()], 1, warm_up=0)
    chatter = Chatter()

    def prompt_after(history: list[dict[str, str]]) -> list[int]:
        question = render(
            "bench_question", texts=[chatter.message() for _ in range(_MEMORIES)], question=chatter.message()
        )
        return encode(model.tokenizer, [*history, {"role": "user", "content": question}], None)

    rounds: list[tuple[float, ...]] = []
    for _ in range(_ROUNDS):
        history = [{"role": "system", "content": render("system", small=True, system=None)}]
        history += [{"role": turn["speaker"], "content": turn["text"]} for turn in chatter.turns(2 * _EXCHANGES)]
        before, prompt = prompt_after(history[:-2]), prompt_after(history)
        fresh, _ = _times(model, prompt, after=[0, 0])
        rounds.append((fresh, *_times(model, prompt, after=before), *_times(plain, prompt, after=before)))
    fresh, first, later, plain_first, plain_later = map(median, zip(*rounds, strict=True))
    yield Figure("embedded model, first token of a fifth turn", first, "s", "with no cache", fresh)
    yield Figure("  the same", first, "s", _UNQUANTISED, plain_first)
    yield Figure("  each later token", later * 1_000, "ms", _UNQUANTISED, plain_later * 1_000)
    yield Figure("  loading, after the imports", loading / 1_000, "s")


def _times(model: LocalModel, prompt: list[int], after: list[int]) -> tuple[float, float]:
    """Seconds to the first token and for each later one, when the call before had the prompt `after`."""
    list(model.generate(after, 1, lambda: False))
    start = time.perf_counter()
    moments = [time.perf_counter() for _ in model.generate(prompt, _REPLY_TOKENS, lambda: False)]
    return moments[0] - start, (moments[-1] - moments[0]) / max(len(moments) - 1, 1)
