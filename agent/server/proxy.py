"""/v1/chat/completions: recall, forward, write. It runs no tool."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response
from starlette.types import Receive, Scope, Send

from ...memory import CamerError
from ...memory.store.usage import Account, Outcome
from ...memory.tokens import count_tokens
from ...tools.threads import off_loop, start
from ..guests import Guest, Visit
from ..messages import Prompt
from ..meter import Meter
from ..models.reply import Reply
from .chat_request import ChatRequest
from .errors import Refusal, describe
from .service import Caller, Label, Service, Shared

router = APIRouter(prefix="/v1")


@router.get("/models")
async def list_models(service: Shared) -> dict[str, Any]:
    return {
        "object": "list",
        "data": [{"id": name, "object": "model", "created": 0, "owned_by": "camer"} for name in service.models],
    }


@router.post("/chat/completions")
async def complete(request: ChatRequest, service: Shared, guest: Caller, x_camer_session: Label = None) -> Response:
    if request.model not in service.models:
        raise Refusal(404, f"This server offers only: {', '.join(service.models)}.", "model_not_found")
    return _UntilHangUp(_Relay(request, service, guest, x_camer_session).run)


class _UntilHangUp(Response):
    """Starlette notices a hang-up only when it next writes, and a stalled upstream gives it nothing to write."""

    def __init__(self, respond: Callable[[Send], Awaitable[None]]) -> None:
        super().__init__()
        self._respond = respond

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        work, hang_up = asyncio.ensure_future(self._respond(send)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait((work, hang_up), return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            hang_up.cancel()
        with suppress(asyncio.CancelledError):
            await work


class _Relay:
    def __init__(self, request: ChatRequest, service: Service, guest: Guest, session: str | None) -> None:
        self._request = request
        self._parameters = request.parameters()
        self._budget = service.budget
        self._model = service.models[request.model]
        self._guest = guest
        self._session = session
        self._reply = Reply()
        self._calling = self._started = False

    async def run(self, send: Send) -> None:
        preparing = start(self._prepare)
        outcome: Outcome = "interrupted"
        try:
            visit = await asyncio.wrap_future(preparing)
            if self._budget.has_limits:
                await off_loop(lambda: self._meter(visit).check(self._prompt(visit), self._model))
            upstream, self._calling = self._parameters | {"messages": self._request.forwarded(visit)}, True
            ending = await (self._stream(upstream, visit, send) if self._request.stream else self._whole(upstream))
            outcome = "complete"
            # Written before the response ends, so that the client's next request finds it, on any server.
            await off_loop(lambda: self._commit(visit, "complete"))
        except BaseException as error:
            if outcome != "complete":
                outcome = "failed" if isinstance(error, Exception) else "interrupted"
                abandoning = start(lambda: self._commit(preparing.result(), outcome))
                with suppress(CamerError):  # only the fault that led here is reported
                    await asyncio.wrap_future(abandoning)
            if not (self._started and isinstance(error, CamerError)):
                raise
            await send({"type": "http.response.body", "body": _event(describe(error)[1])})
            return
        await self._start(send, visit)
        await send({"type": "http.response.body", "body": ending})

    def _prepare(self) -> Visit:
        tools = self._parameters.get("tools")
        return self._guest.prepare(
            self._request.lines(), self._session, count_tokens(json.dumps(tools)) if tools else 0
        )

    async def _whole(self, upstream: dict[str, Any]) -> bytes:
        response = await self._model.whole(upstream, self._reply)
        return json.dumps(response.model_dump(mode="json", warnings=False)).encode()

    async def _stream(self, upstream: dict[str, Any], visit: Visit, send: Send) -> bytes:
        wants_usage = self._request.stream_options and self._request.stream_options.include_usage
        async with aclosing(self._model.chunks(upstream, self._reply)) as chunks:
            async for chunk, _ in chunks:
                data = chunk.model_dump(mode="json", exclude_none=True, warnings=False)
                data["choices"] = [
                    {"finish_reason": None} | each
                    for each in data["choices"]
                    if each["delta"] or each.get("finish_reason")
                ]
                if not wants_usage:
                    data.pop("usage", None)
                if data["choices"] or "usage" in data:
                    await self._start(send, visit)
                    await send({"type": "http.response.body", "body": _event(data), "more_body": True})
        return b"data: [DONE]\n\n"

    async def _start(self, send: Send, visit: Visit) -> None:
        """Only once the upstream has answered, so that its refusal can still be a status."""
        headers = {
            "content-type": "text/event-stream" if self._request.stream else "application/json",
            "cache-control": "no-store",
            "x-camer-memories": ",".join(str(hit.record.id) for hit in visit.hits),
            "x-camer-sent-tokens": str(visit.counts.sent_tokens),
            "x-camer-full-context-tokens": str(visit.counts.full_context_tokens),
        }
        if not self._started:
            self._started = True
            await send(
                {
                    "type": "http.response.start",
                    "status": 200,
                    "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
                }
            )

    def _commit(self, visit: Visit, outcome: Outcome) -> None:
        reply = self._reply
        if reply.accepted or (self._calling and outcome == "interrupted"):  # a refused request is not billed
            self._meter(visit).charge(self._model, self._prompt(visit), reply, outcome)
        if outcome != "complete":
            self._guest.commit(visit, outcome, reply.text)
        else:
            whole = reply.finish_reason not in ("length", "content_filter")
            self._guest.commit(
                visit, "waiting" if reply.calls_tools else "answered" if whole else "interrupted", reply.text
            )

    def _meter(self, visit: Visit) -> Meter:
        return Meter(self._guest.core.store.ledger, Account(visit.session), self._budget)

    def _prompt(self, visit: Visit) -> Prompt:
        full = visit.counts.full_context_tokens
        return Prompt([], [], replace(visit.counts, windowed_context_tokens=min(full, self._model.window or full)))


def _event(data: object) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
