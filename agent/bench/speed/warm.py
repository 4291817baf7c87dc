"""Measures calls on a store that is already open."""

import json
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import numpy as np

from ....memory import Memory, Sync, Turn
from ....memory.settings import MemorySettings
from ....memory.store import Store
from ....memory.transfer.sources import sources
from ....memory.transfer.sync.replica import narrowing_key
from ....memory.write.history import Report
from ..baselines.mem0 import Mem0
from ..embedding_cache import default_embedder
from ..filler import Chatter
from ..scratch import scratch_folder
from . import Figure, in_turn
from .stores import store_of

_RECALLS, _CALLS, _IMPORTS = 500, 60, 3
_USUAL_BATCH = 32  # as in sentence-transformers, which also sorts by length
# One library's threads spin on for a moment after its call, so sides alternate in blocks and not call by call.
_BLOCK = 10


def against_mem0(folder: Path, size: int) -> Iterator[Figure]:
    with (
        scratch_folder() as work,
        Store.open(shutil.copy(store_of(folder, size), work)) as store,
        closing(Mem0(work, default_embedder())) as mem0,
    ):
        memory = Memory(store, MemorySettings(), default_embedder())
        records = list(memory)
        # Its own `add` would embed them all again, one by one.
        mem0.load([record.text for record in records], store.vectors.of(np.array([record.id for record in records])))
        texts = _messages(_CALLS + _BLOCK)
        ours, theirs = in_turn(
            [lambda n: memory.search(texts[n]), lambda n: mem0.recall(texts[n], 10)], _CALLS, _BLOCK, _BLOCK
        )
        yield Figure(f"warm search, {size:,}", median(ours), "ms", "mem0", median(theirs))
        ours, theirs = in_turn([lambda n: memory.add(texts[n]), lambda n: mem0.add(texts[n])], _CALLS, _BLOCK, _BLOCK)
        yield Figure("warm add", median(ours), "ms", "mem0", median(theirs), 1)


def recall_at(folder: Path, size: int, *, with_targets: bool) -> Iterator[Figure]:
    with (
        scratch_folder() as work,
        Store.open(shutil.copy(store_of(folder, size), work)) as store,
    ):
        rounds = min(_RECALLS, size // 10)
        memory, texts = Memory(store, MemorySettings(), default_embedder()), _messages(rounds + _BLOCK)
        memory.embedder.embed(["ready"])
        start = time.perf_counter()
        memory.search(texts[0])
        yield Figure(f"first search, {size:,}", (time.perf_counter() - start) * 1_000, "ms")
        matrix = store.vectors.of(np.array(store.memories.ids()))

        def bare(index: int) -> None:
            np.argpartition(matrix @ -memory.embedder.embed([texts[index]])[0], 10)

        ours, theirs = in_turn([lambda index: memory.recall(texts[index]), bare], rounds, _BLOCK, _BLOCK)
        slowest = 3 if with_targets else None
        yield Figure(f"warm recall, {size:,}", median(ours), "ms", "one embedding and one scan", median(theirs))
        yield Figure("  its 99th percentile", float(np.percentile(ours, 99)), "ms", "its median", median(ours), slowest)
        yield Figure(f"store, {size:,}", store.database.size() / len(memory), "bytes a memory")


def syncing(folder: Path, small: int, large: int) -> Iterator[Figure]:
    """Time a sync of ten new turns between two stores that began as copies and have been synced once."""
    chatter = Chatter(3)
    with scratch_folder() as work, ExitStack() as stack:

        def sides(size: int) -> list[Callable[[int], object]]:
            copies = (shutil.copy(store_of(folder, size), work / f"{name}-{size}.db") for name in "ab")
            stores = [stack.enter_context(Store.open(each)) for each in copies]
            for store in stores:  # as a first sync would leave them, which reads every row
                store.sync.start_noting()
                store.sync.finish("first", narrowing_key(None, None), "other", store.sync.position())
            here, there = (Memory(each, MemorySettings(), default_embedder()) for each in stores)

            def talk(_: int) -> None:
                for turn in chatter.turns(10):
                    here.recall(turn["text"])
                    here.absorb([Turn(turn["text"], turn["speaker"], session=turn["session"])])

            return [
                talk,
                lambda _: Sync("other").run(
                    here.view(None).replica, there.view(None).replica, lambda _here, _there: None, lambda _: None
                ),
            ]

        _, in_small, _, in_large = map(median, in_turn([*sides(small), *sides(large)], 5))
        yield Figure(f"sync of ten turns, {large:,}", in_large, "ms", f"at {small:,}", in_small, 2)


def importing(size: int) -> Iterator[Figure]:
    turns = list(Chatter(2).turns(size))
    texts = sorted((turn["text"] for turn in turns), key=len)

    def first(count: int) -> None:
        with scratch_folder() as work, ExitStack() as stack:
            lines = (
                json.dumps({"role": turn["speaker"], "content": turn["text"], "session": turn["session"]})
                for turn in turns[:count]
            )
            (work / "chat.jsonl").write_text("\n".join(lines))
            memory = stack.enter_context(Memory.open(work / "memory.db"))
            memory.transfer.import_source(sources(work / "chat.jsonl", stack, Counter())[0], Report(), lambda _: None)

    def as_usual(_: int) -> None:
        for start in range(0, size, _USUAL_BATCH):
            default_embedder().embed(texts[start : start + _USUAL_BATCH])

    default_embedder().embed(["ready"])
    sides: list[Callable[[int], object]] = [
        lambda _: first(size),
        as_usual,
        lambda _: default_embedder().embed(texts),
        lambda _: first(size // 10),
    ]
    whole, usual, our_way, tenth = (median(each) / 1_000 for each in in_turn(sides, _IMPORTS, warm_up=0))
    yield Figure(f"import, {size:,} messages", whole, "s", f"embedding each once, {_USUAL_BATCH} at a time", usual, 1)
    yield Figure("  the same", whole, "s", "embedding each once, a batch on each core", our_way)
    yield Figure("  the same", whole, "s", "importing a tenth", tenth)


def _messages(count: int) -> list[str]:
    chatter = Chatter(1)
    return [chatter.message() for _ in range(count)]
