"""The application, its socket, and the opening of the browser."""

import html
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from ...memory import CamerError, Memory, StoreError
from ..settings.fields import Settings
from .gate import HOST, Gate, new_root
from .screens import cost, memories, profile, question, sessions
from .visit import Site, Visit

_SECONDS_TO_FINISH = 5
_LONGEST_REQUEST_HEAD = 3 * 2**20  # a question is in the address, of which browsers send up to 2 MB


@contextmanager
def listening(settings: Settings, port: int) -> Generator[tuple[uvicorn.Server, socket.socket, str]]:
    """Yield a server that is ready to run, its socket, and the address that lets one browser in."""
    with _listen(port) as listener, settings.open_here("browser") as memory:
        root = new_root()
        gate = Gate(_application(settings, memory, root), listener.getsockname()[1], root)
        config = uvicorn.Config(
            gate,
            log_level="warning",
            ws="none",
            lifespan="off",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            http="h11",
            h11_max_incomplete_event_size=_LONGEST_REQUEST_HEAD,
        )
        yield uvicorn.Server(config), listener, gate.address


def _application(settings: Settings, memory: Memory, root: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.site = Site(settings, memory, root)
    for screen in (memories, profile, question, sessions, cost):
        app.include_router(screen.router, prefix=root)
    app.mount(f"{root}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (CamerError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError():
            status, message = 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case _:
            status, message = 503 if isinstance(error, StoreError) else 400, str(error)
    return Visit(request).show("error", status, message=message)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise CamerError(f"Cannot listen on {HOST}:{port}: {error.strerror}. Choose another --port.") from error


@contextmanager
def browser_at(address: str) -> Generator[None]:
    """Open a browser at the address by way of a private file, as every user can read a command line."""
    with tempfile.TemporaryDirectory(prefix="camer-ui-") as private:
        page = Path(private, "open.html")
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">')
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
