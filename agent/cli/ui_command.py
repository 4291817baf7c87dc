"""camer ui"""

from contextlib import nullcontext, suppress
from typing import Annotated

from typer import Option

from . import output
from .options import Options, command


@command("user", "scope", "store", "config")
def ui(
    options: Options,
    port: Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """See your memory in a browser."""
    from ..ui.app import listening
    from ..ui.launcher import browser_at

    with listening(options.settings, port) as (server, listener, address):
        print(address, flush=True)
        output.note("The address lets one browser in, once. Ctrl-C stops camer ui.")
        with nullcontext() if no_browser else browser_at(address), suppress(KeyboardInterrupt):
            server.run([listener])
