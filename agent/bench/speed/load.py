"""Measures the proxy: under many clients, and over a large store."""

import asyncio
import json
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx
import psutil

from ....memory import CamerError, Memory
from ....memory.store import Store
from ..filler import Chatter
from ..scratch import scratch_folder
from . import Figure, in_turn
from .processes import MODEL, instant_model, server
from .stores import store_of

_CLIENTS, _MEMORIES, _SOLO_TURNS = 32, 1_000, 60
_TURNS_OF_A_CONVERSATION = 10

_PAGES, _SCOPES, _TURNS = 100, 10, 30
_TOKEN = "bench-growth"


def under_load(database: str | None, seconds: float) -> Iterator[Figure]:
    """Measure many clients on two servers that share a database. The made-up users are erased at the end."""
    run = secrets.token_hex(4)
    users = [f"bench-{run}-{number}" for number in range(_CLIENTS + 1)]
    with ExitStack() as stack:
        home = stack.enter_context(scratch_folder())
        location, kind = database or str(home / "memory.db"), "PostgreSQL" if database else "SQLite"
        (home / "config.yaml").write_text(json.dumps({"serve_tokens": {user: user for user in users}}))
        store = stack.enter_context(Store.open(location, users[0]))
        for user in users:
            stack.callback(_erase, store.view(None, user=user))
        environment = stack.enter_context(instant_model(home)) | {"CAMER_STORE": location}
        urls = [stack.enter_context(server(environment)).url for _ in range(2)]

        with Memory.open(location, users[0]) as memory:
            memory.add_many(Chatter().turns(_MEMORIES))
            added, recall = _one_client(memory, users[0], urls[0], environment["CAMER_API_BASE"])
        yield Figure(f"added time to first token, {kind}", added, "ms", "a bare recall", recall, 2)

        clients = [_Client(user, seed) for seed, user in enumerate(users[1:])]
        start = time.perf_counter()
        asyncio.run(_all_at_once(clients, urls, start + seconds))
        turns = sum(len(client.acknowledged) for client in clients)
        yield Figure(f"{_CLIENTS} clients on 2 servers, {kind}", turns / (time.perf_counter() - start), "turns/s")
        yield Figure("  time to first token", median(each for client in clients for each in client.waits), "ms")
        yield Figure("  errors", sum(client.errors for client in clients), "", target=0)
        faults = [client.faults(store.view(None, user=client.user)) for client in clients]
        yield Figure("  lost or doubled turns", sum(each[0] for each in faults), "", target=0)
        yield Figure("  memories of another user", sum(each[1] for each in faults), "", target=0)


def served(folder: Path, small: int, large: int) -> Iterator[Figure]:
    """Measure what should cost the proxy no more in a large store than in a small one."""
    with ExitStack() as stack:
        home = stack.enter_context(scratch_folder())
        (home / "config.yaml").write_text(json.dumps({"serve_tokens": {_TOKEN: "default"}}))
        environment = stack.enter_context(instant_model(home))
        http = stack.enter_context(httpx.Client(headers={"Authorization": f"Bearer {_TOKEN}"}, trust_env=False))
        stores = [shutil.copy(store_of(folder, size), home / f"{n}.db") for n, size in enumerate((large, large, small))]
        many, one, of_small = (stack.enter_context(server(environment | {"CAMER_STORE": str(each)})) for each in stores)

        def page(url: str, size: int) -> Callable[[int], object]:
            return lambda index: http.get(
                f"{url}/memories", params={"after": index * size * 9 // (10 * _PAGES)}
            ).raise_for_status()

        def megabytes(url: str, pid: int, scopes: int) -> float:
            chatter = Chatter(1)
            for turn in range(_TURNS):
                request = {"model": MODEL, "stream": True, "messages": [{"role": "user", "content": chatter.message()}]}
                scope = {"X-Camer-Scope": f"scope {turn % scopes}"}
                http.post(f"{url}/chat/completions", json=request, headers=scope, timeout=60).raise_for_status()
            return psutil.Process(pid).memory_info().rss / 10**6

        measure = f"the proxy's memory, {large:,}, {_SCOPES} scopes"
        yield Figure(measure, megabytes(*many, _SCOPES), "MB", "one scope", megabytes(*one, 1), 1.1)
        in_large, in_small = map(median, in_turn([page(one.url, large), page(of_small.url, small)], _PAGES))
        yield Figure(f"a page of GET /v1/memories, {large:,}", in_large, "ms", f"at {small:,}", in_small, 1.5)


def _erase(store: Store) -> None:
    store.erasure.erase(store.copies.of_everything())


class _Client:
    def __init__(self, user: str, seed: int) -> None:
        self.user = user
        self.acknowledged: list[str] = []
        self.waits: list[float] = []
        self.errors = 0
        self._recalled: set[int] = set()
        self._chatter = Chatter(seed)
        self._history: list[dict[str, str]] = []

    async def say(self, http: httpx.AsyncClient, url: str) -> None:
        if len(self._history) == 2 * _TURNS_OF_A_CONVERSATION:
            self._history = []
        message = {"role": "user", "content": f"{self._chatter.message()} ({self.user}, {len(self.waits)})"}
        request = {"model": MODEL, "stream": True, "messages": [*self._history, message]}
        start = time.perf_counter()
        try:
            async with http.stream(
                "POST", f"{url}/chat/completions", json=request, headers={"Authorization": f"Bearer {self.user}"}
            ) as response:
                await anext(lines := response.aiter_lines())
                self.waits.append((time.perf_counter() - start) * 1_000)
                ended = "data: [DONE]" in [line async for line in lines]
        except httpx.HTTPError:
            self.errors += 1
            return
        self.errors += not ended
        if ended:
            self._history += [message, {"role": "assistant", "content": "Noted."}]
            self.acknowledged += [message["content"]]
            self._recalled.update(map(int, re.findall(r"\d+", response.headers.get("x-camer-memories", ""))))

    def faults(self, store: Store) -> tuple[int, int]:
        sessions = store.transcript.sessions(2**31)
        stored = Counter(
            turn.text
            for each in sessions
            for exchange in store.transcript.of_session(each.name)
            for turn in exchange.turns
        )
        stored.subtract([*self.acknowledged, *["Noted."] * len(self.acknowledged)])
        own = {record.id for record in store.memories.records(store.memories.ids()) if f"({self.user}," in record.text}
        return sum(map(abs, stored.values())), len(self._recalled.union(store.memories.ids()) - own)


def _one_client(memory: Memory, user: str, proxy: str, upstream: str) -> tuple[float, float]:
    """Return what the proxy adds to the time to first token, and the time of a bare recall on the same store."""
    through, direct, chatter = _Client(user, 1), _Client(user, 1), Chatter(2)
    with asyncio.Runner() as runner:
        http = httpx.AsyncClient(timeout=60, trust_env=False)
        *_, recalls = in_turn(
            [
                lambda _: runner.run(through.say(http, proxy)),
                lambda _: runner.run(direct.say(http, upstream)),
                lambda _: memory.recall(chatter.message()),
            ],
            _SOLO_TURNS,
            block=10,
        )
        runner.run(http.aclose())
    if through.errors:
        raise CamerError("The proxy failed for a single client.")
    return median(through.waits) - median(direct.waits), median(recalls)


async def _all_at_once(clients: Sequence[_Client], urls: Sequence[str], end: float) -> None:
    async def chat(client: _Client, turn: int) -> None:
        while time.perf_counter() < end:
            await client.say(http, urls[(turn := turn + 1) % len(urls)])

    async with httpx.AsyncClient(timeout=60, trust_env=False, limits=httpx.Limits(keepalive_expiry=2)) as http:
        await asyncio.gather(*(chat(client, number) for number, client in enumerate(clients)))
