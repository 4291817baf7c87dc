"""/v1/chat/completions: recall, forward, write. It runs no tool."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response
from starlette.types import Receive, Scope, Send

from ...memory import Account, CamerError
from ...tools.threads import off_loop, start
from ..cycle.cycle import Cycle
from ..external.conversation import ExternalConversations, commit_reply
from ..models.messages import Prompt
from ..models.metering import MeteredModel
from ..models.reply import Reply
from ..prompt.builder import untouched
from ..prompt.fitting import fitted
from .chat_request import ChatRequest
from .client_headers import ClientHeaders, Headers
from .errors import describe
from .service import Caller, Service, Shared

router = APIRouter(prefix="/v1")

_SIDE_REQUESTS = "side requests"


@router.get("/models")
async def list_models(service: Shared) -> dict[str, Any]:
    return {
        "object": "list",
        "data": [{"id": name, "object": "model", "created": 0, "owned_by": "camer"} for name in service.models],
    }


@router.post("/chat/completions")
async def complete(request: ChatRequest, service: Shared, caller: Caller, headers: Headers) -> Response:
    return _UntilHangUp(_Relay(request, service, caller, headers).run)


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
    def __init__(
        self, request: ChatRequest, service: Service, caller: ExternalConversations, client: ClientHeaders
    ) -> None:
        self._request = request
        self._parameters = request.parameters()
        self._budget = service.budget
        self._model = service.model_called(request.model)
        self._caller = caller
        self._client = client
        self._reply = Reply()
        self._headers: dict[str, str] = {}
        self._started = False

    async def run(self, send: Send) -> None:
        preparing, reply, answered = start(self._prepare), self._reply, False
        try:
            cycle, prompt = await asyncio.wrap_future(preparing)
            model = MeteredModel(
                self._model,
                self._caller.memory.ledger,
                Account(cycle.session if cycle else self._client.session or _SIDE_REQUESTS),
                self._budget,
            )
            await model.check(prompt)
            ending = await (self._stream(model, prompt, send) if self._request.stream else self._whole(model, prompt))
            answered, is_whole = True, reply.finish_reason not in ("length", "content_filter")
            # Written before the response ends, so that the client's next request finds it, on any server.
            if cycle:
                await off_loop(commit_reply, cycle, reply.message(), is_whole=is_whole)
        except BaseException as error:
            if not answered:
                status = "failed" if isinstance(error, Exception) else "interrupted"
                with suppress(CamerError):  # only the fault that led here is reported
                    await off_loop(
                        lambda: (begun := preparing.result()[0]) and begun.commit(status, reply.message().spoken)
                    )
            if not (self._started and isinstance(error, CamerError)):
                raise
            ending = _event(describe(error)[1])
        await self._start(send)
        await send({"type": "http.response.body", "body": ending})

    def _prepare(self) -> tuple[Cycle | None, Prompt]:
        """A side request has no cycle."""
        messages, tools, client = self._request.conversation(), self._parameters.get("tools") or [], self._client
        if client.saves and not self._caller.is_side_request(messages, client.chat):
            cycle = self._caller.prepare(messages, client.session, tools, self._model.profile)
        else:
            cycle = None
        prompt = replace(fitted(cycle.parts) if cycle else untouched(messages, tools), parameters=self._parameters)
        self._headers = {
            "content-type": "text/event-stream" if self._request.stream else "application/json",
            "cache-control": "no-store",
            "x-camer-memories": ",".join(str(hit.record.id) for hit in (cycle.parts.sent_hits() if cycle else ())),
            "x-camer-sent-tokens": str(prompt.counts.sent_tokens),
            "x-camer-full-context-tokens": str(prompt.counts.full_context_tokens),
        }
        return cycle, prompt

    async def _whole(self, model: MeteredModel, prompt: Prompt) -> bytes:
        response = await model.whole(prompt, self._reply)
        return json.dumps(response.model_dump(mode="json", warnings=False)).encode()

    async def _stream(self, model: MeteredModel, prompt: Prompt, send: Send) -> bytes:
        wants_usage = self._request.stream_options and self._request.stream_options.include_usage
        async with aclosing(model.stream(prompt, self._reply)) as chunks:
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
                    await self._start(send)
                    await send({"type": "http.response.body", "body": _event(data), "more_body": True})
        return b"data: [DONE]\n\n"

    async def _start(self, send: Send) -> None:
        """Only once the upstream has answered, so that its refusal can still be a status."""
        if not self._started:
            self._started, headers = True, [(name.encode(), value.encode()) for name, value in self._headers.items()]
            await send({"type": "http.response.start", "status": 200, "headers": headers})


def _event(data: object) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
