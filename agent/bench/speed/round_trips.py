"""Counts how often a coding agent's hooks wait for a PostgreSQL server, from the login to the last commit."""

import json
import secrets
import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from ....memory.store import Store
from ..filler import Chatter
from ..scratch import scratch_folder
from . import Figure
from .processes import CAMER, instant_model, run

_HISTORY, _TURNS = 200, 5


class _Relay:
    """Passes connections on to a server. A round trip is an answer that follows something that the client sent."""

    def __init__(self, server: tuple[str, int]) -> None:
        self.trips, self.listener = 0, socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, args=(server,), daemon=True).start()

    def _accept(self, server: tuple[str, int]) -> None:
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(server)
                threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, client: socket.socket, server: socket.socket) -> None:
        has_asked = False
        with client, server, selectors.DefaultSelector() as selector, suppress(OSError):
            for each, other in ((client, server), (server, client)):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(each, selectors.EVENT_READ, (each, other))
            while data := (ends := selector.select()[0][0].data)[0].recv(1 << 20):
                self.trips += has_asked and ends[0] is server
                has_asked = ends[0] is client
                ends[1].sendall(data)


def of_hooks(url: str) -> Iterator[Figure]:
    from urllib.parse import urlsplit

    parts, user, chatter = urlsplit(url), f"bench-{secrets.token_hex(6)}", Chatter()
    relay = _Relay((parts.hostname or "localhost", parts.port or 5432))
    host = "@".join([*parts.netloc.split("@")[:-1], f"127.0.0.1:{relay.listener.getsockname()[1]}"])
    trips: dict[str, list[int]] = {"UserPromptSubmit": [], "Stop": []}
    with scratch_folder() as home, instant_model(home) as environment, relay.listener, Store.open(url, user) as store:
        environment |= {"CAMER_STORE": parts._replace(netloc=host).geturl(), "CAMER_USER": user}
        environment |= {"CAMER_AGENTS_SEE": "all", "CAMER_HELPER_MINUTES": "0"}
        turns = ({"role": each["speaker"], "content": each["text"]} for each in chatter.turns(_HISTORY))
        try:
            run([*CAMER, "memory", "import", "-"], environment, "\n".join(map(json.dumps, turns)))
            for name in [*trips] * _TURNS:
                said, before = {"prompt": chatter.message(), "last_assistant_message": chatter.reply()}, relay.trips
                event = {"hook_event_name": name, "session_id": "one", "cwd": str(home), **said}
                run([*CAMER, "hook", "claude-code"], environment, json.dumps(event))
                trips[name].append(relay.trips - before)
        finally:
            store.erasure.erase(store.copies.of_everything())
    for name, counts in zip(("prompt", "reply"), trips.values(), strict=True):
        yield Figure(f"{name} hook, on PostgreSQL", median(counts), "round trips", target=25)
