"""The commands that start a server: camer serve, camer mcp and camer ui"""

import contextlib
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ....memory import CamerError, Via
from ....memory.base.git import checkout_of
from .. import output
from ..options import Options, command

if TYPE_CHECKING:
    from ....memory import Memory


@command("model", "max_cost", "user", "scope", "store", "config")
def serve(
    options: Options,
    host: Annotated[str, Option(help="Anything but loopback needs serve_tokens in the config.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 8765,
) -> None:
    """Give any OpenAI or Anthropic client a memory, through a proxy."""
    from ...clients.proxy import app

    if not (options.settings.model or options.settings.serve_models):
        output.note("No model is set, so the small embedded one answers. For better answers, use -m.")
    with app.listening(options.settings, host, port) as (server, listener, url):
        output.note(f"Serving at {url}. Give that to a client as its base URL.")
        server.run([listener])


@command("user", "scope", "store", "config")
def mcp(options: Options) -> None:
    """Offer the memory to an MCP client, on stdio."""
    from ....tools.threads import start
    from ...clients.mcp import memory_server, paused_server

    if options.loaded.paused_by(Path()):
        start(paused_server().run).result()
        return
    # An agent starts it in the project's folder, and a desktop program in one that means nothing.
    settings, checkout = options.settings, checkout_of(Path())
    with settings.open_memory() as memory:

        @cache
        def memory_for(via: Via) -> "Memory":
            return settings.for_client(memory, via, checkout if checkout.git and via.reach == "agents" else None)

        def unless_paused(via: Via) -> "Memory":
            if options.load().paused_by(Path()) or memory.is_paused(checkout):  # also since the server started
                raise CamerError("The user has paused the memory in this folder. Go on without it.")
            return memory_for(via)

        def warm_up() -> None:
            with contextlib.suppress(CamerError):
                memory.upkeep.load_embedder()

        start(warm_up)
        # The server's read of stdin cannot be cancelled. On the main thread, it would keep a signal from ending us.
        start(memory_server(lambda _, via: unless_paused(via)).run).result()


@command("user", "scope", "store", "config")
def ui(
    options: Options,
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """See your memory in a browser."""
    from ...ui.app import browser_at, listening

    with listening(options.settings, port) as (server, listener, address):
        print(address, flush=True)
        output.note("The address lets one browser in, once. Ctrl-C stops camer ui.")
        with nullcontext() if no_browser else browser_at(address), suppress(KeyboardInterrupt):
            server.run([listener])
