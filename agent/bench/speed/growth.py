"""What should cost no more in a large store than in a small one."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx
import psutil

from ..chatter import Chatter
from ..scratch import scratch_folder
from . import Figure, in_turn
from .instant_model import CAMER, MODEL, instant_model
from .serving import server
from .stores import store_of

_SEARCHES, _PAGES, _SCOPES, _TURNS = 11, 100, 10, 30
_TOKEN = "bench-growth"


def cold_search(folder: Path, small: int, large: int) -> Iterator[Figure]:
    with scratch_folder() as home, instant_model(home) as environment:

        def search(size: int) -> Callable[[int], object]:
            command, chatter = [*CAMER, "memory", "search", "--store", str(store_of(folder, size))], Chatter(1)
            return lambda _: subprocess.run(
                [*command, chatter.message()], env=environment, check=True, capture_output=True
            )

        in_large, in_small = map(median, in_turn([search(large), search(small)], _SEARCHES))
        yield Figure(f"cold memory search, {large:,}", in_large, "ms", f"at {small:,}", in_small, 1.5)


def served(folder: Path, small: int, large: int) -> Iterator[Figure]:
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
