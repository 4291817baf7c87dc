"""MCP over HTTP, behind the same tokens as every other route."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings

from ....memory import Memory, Via
from ..mcp import memory_server
from .access import LARGEST_BODY
from .service import Service


@asynccontextmanager
async def serving_mcp(app: FastAPI) -> AsyncGenerator[None]:
    """The application's lifespan. MCP keeps no session here, so none can pass from one user to another."""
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
