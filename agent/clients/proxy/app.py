"""The HTTP application, and running it."""

import socket
from collections.abc import Generator
from contextlib import contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from ....memory import CamerError
from ...settings.fields import Settings
from . import embeddings, errors, memory_routes, proxy
from .access import Access, users_by_token
from .mcp_route import serving_mcp
from .service import Service, Shared

_SECONDS_TO_FINISH = 10


def health(service: Shared) -> dict[str, str]:
    """503 while the store cannot be reached."""
    len(service.memory)
    return {"status": "ok"}


@contextmanager
def listening(settings: Settings, host: str, port: int) -> Generator[tuple[uvicorn.Server, socket.socket, str]]:
    """A server that is ready to run, its socket, and its base URL."""
    users = users_by_token(settings, host)
    with _listen(host, port) as listener, settings.open_memory() as memory:
        app = FastAPI(title="camer", version=version("camer"), redoc_url=None, lifespan=serving_mcp)
        app.state.service = Service(settings, memory)
        app.get("/health")(health)
        app.include_router(proxy.router)
        app.include_router(embeddings.router)
        app.include_router(memory_routes.router)
        for kind in errors.HANDLED:
            app.add_exception_handler(kind, errors.respond)
        access = CORSMiddleware(  # outermost, since a browser's preflight has no token
            Access(app, users, settings.user, settings.serve_origins),
            allow_origins=[each for each in settings.serve_origins if "://" in each],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
            allow_private_network=True,
        )
        config = uvicorn.Config(access, log_level="warning", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
        name = f"[{host}]" if ":" in host else host
        yield uvicorn.Server(config), listener, f"http://{name}:{listener.getsockname()[1]}/v1"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CamerError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each first chunk waits 40 ms for an ACK
    return listener
