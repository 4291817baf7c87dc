"""Builds the HTTP application, with its MCP route, and opens its socket."""

import socket
from collections.abc import AsyncGenerator, Generator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.middleware.cors import CORSMiddleware

from ....memory import CamerError, Memory, Via
from ...settings.fields import Settings
from ..mcp import memory_server
from . import chat_completions, embeddings, errors, memory_routes, messages, responses
from .access import LARGEST_BODY, Access, users_by_token
from .service import Service, Shared

_SECONDS_TO_FINISH = 10


def health(service: Shared) -> dict[str, str]:
    """503 while the store cannot be reached."""
    len(service.memory)
    return {"status": "ok"}


async def list_models(service: Shared) -> dict[str, Any]:
    return {
        "object": "list",
        "data": [{"id": name, "object": "model", "created": 0, "owned_by": "camer"} for name in service.models],
    }


@contextmanager
def listening(settings: Settings, host: str, port: int) -> Generator[tuple[uvicorn.Server, socket.socket, str]]:
    """Yield a server that is ready to run, its socket, and its base URL."""
    users = users_by_token(settings, host)
    with _listen(host, port) as listener, settings.open_memory() as memory:
        app = FastAPI(title="camer", version=version("camer"), redoc_url=None, lifespan=serving_mcp)
        app.state.service = Service(settings, memory)
        app.get("/health")(health)
        app.get("/v1/models")(list_models)
        for routes in (chat_completions, responses, messages, embeddings, memory_routes):
            app.include_router(routes.router)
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


@asynccontextmanager
async def serving_mcp(app: FastAPI) -> AsyncGenerator[None]:
    """Serve MCP while the application runs. It keeps no session, so none can pass from one user to another."""
    service: Service = app.state.service

    def memory_of(context: Context, via: Via) -> Memory:
        request = context.request_context.request
        assert isinstance(request, Request)
        scope = request.headers.get("x-camer-scope", "")[:200] or service.settings.scope
        return service.conversations(request.scope["user"], scope, via).memory

    server = memory_server(memory_of)
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # `Access` has checked by then
    inner = server.streamable_http_app(
        json_response=True, stateless_http=True, max_request_body_size=LARGEST_BODY, transport_security=unchecked
    )
    app.router.routes += inner.routes
    async with server.session_manager.run():
        yield
