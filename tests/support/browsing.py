"""`camer ui` on a real socket, in a thread of the test's process."""

import threading
from contextlib import contextmanager

import httpx

from camer.agent.settings.loading import load_config
from camer.agent.ui.app import listening


@contextmanager
def ui_address(**flags):
    with listening(load_config(None, flags).settings, 0) as (server, listener, address):
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def client(**options):
    return httpx.Client(timeout=60, trust_env=False, **options)


@contextmanager
def signed_in(**flags):
    """A client that has opened the address, and names its origin as a browser does."""
    with ui_address(**flags) as address, client(follow_redirects=True) as http:
        http.base_url = http.get(address).url
        http.headers["Origin"] = address.partition("/?")[0]
        yield http


def converse(memory, session, message, reply):
    exchange, _ = memory.transcript.begin(session, "chat", message, [])
    memory.transcript.close(exchange, "answered", reply, 20)
    memory.remember_pending()
