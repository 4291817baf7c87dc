"""Relays one request of any of the three APIs: it recalls, forwards, and stores the reply. It runs no tool."""

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from fastapi import Response
from starlette.types import Receive, Scope, Send

from ....memory import CamerError, Hit, Status
from ....memory.base.usage import Account
from ....tools.threads import off_loop, start
from ...cycle.cycle import Cycle
from ...models.messages import Prompt
from ...models.metering import MeteredModel
from ...models.profile import Profile
from ...models.reply import Reply
from ..conversation import ExternalConversations, commit_reply
from .request_body import Body, ConversationRequest
from .service import CallerOf, ClientHeaders, Service

SECONDS_BETWEEN_PINGS = 15.0

_SIDE_REQUESTS = "side requests"


@dataclass(frozen=True)
class Prepared:
    cycle: Cycle | None
    """A side request has none."""
    prompt: Prompt
    hits: Sequence[Hit]


class Call(Protocol):
    """What differs between the APIs. `prepare` and `conclude` run off the event loop."""

    @property
    def request(self) -> ConversationRequest: ...
    @property
    def reply(self) -> Reply: ...
    def prepare(self, caller: ExternalConversations, client: ClientHeaders, profile: Profile) -> Prepared: ...
    async def whole(self, model: MeteredModel, prompt: Prompt) -> dict[str, Any]: ...
    def stream(self, model: MeteredModel, prompt: Prompt) -> AsyncGenerator[bytes]:
        """Yield every event but the last."""
        ...

    def last_event(self) -> bytes: ...
    def error_event(self, error: Exception) -> bytes: ...
    def ping(self) -> bytes:
        """Return an event that keeps the stream alive, or nothing if the API has none."""
        ...

    def conclude(self, *, is_whole: bool) -> None: ...


class Relay(Response):
    def __init__(self, call: Call, service: Service, caller_of: CallerOf, client: ClientHeaders) -> None:
        super().__init__()
        self._call = call
        self._budget = service.budget
        self._model = service.model_called(call.request.model)
        self._caller_of = caller_of
        self._client = client
        self._headers: dict[str, str] = {}
        self._started = False

    @cached_property
    def _caller(self) -> ExternalConversations:
        """The caller's conversations. This opens their memory, so it is first read off the event loop."""
        return self._caller_of(self._call.request.conversation())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Relay until done or until the client hangs up, which Starlette would notice only on its next write."""
        work, hang_up = asyncio.ensure_future(self._run(send)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait((work, hang_up), return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            hang_up.cancel()
        with suppress(asyncio.CancelledError):
            await work

    async def _run(self, send: Send) -> None:
        call, answered = self._call, False
        preparing = start(lambda: call.prepare(self._caller, self._client, self._model.profile))
        try:
            prepared = await asyncio.wrap_future(preparing)
            cycle, prompt, self._headers = prepared.cycle, prepared.prompt, _headers(prepared, call.request)
            account = Account(cycle.session if cycle else self._client.session or _SIDE_REQUESTS)
            model = MeteredModel(self._model, self._caller.memory.ledger, account, self._budget)
            await model.check(prompt)
            if call.request.stream:
                ending = await self._stream(model, prompt, send)
            else:
                ending = json.dumps(await call.whole(model, prompt)).encode()
            answered = True
            # Written before the response ends, so that the client's next request finds it, on any server.
            await off_loop(self._commit, cycle, None)
        except BaseException as error:
            if not answered:
                status: Status = "failed" if isinstance(error, Exception) else "interrupted"
                with suppress(CamerError):  # only the fault that led here is reported
                    await off_loop(lambda: self._commit(preparing.result().cycle, status))
            if not (self._started and isinstance(error, CamerError)):
                raise
            ending = call.error_event(error)
        await self._write(send, ending, is_last=True)

    def _commit(self, cycle: Cycle | None, unanswered: Status | None) -> None:
        reply = self._call.reply
        is_whole = not unanswered and reply.finish_reason not in ("length", "content_filter")
        if cycle and unanswered:
            cycle.commit(unanswered, reply.message().spoken)
        elif cycle:
            commit_reply(cycle, reply.message(), is_whole=is_whole)
        # After an outage, thinking only counts as stale, and the next reply catches up with the rest.
        self._caller.memory.backlog.attempt(lambda: self._call.conclude(is_whole=is_whole))

    async def _stream(self, model: MeteredModel, prompt: Prompt, send: Send) -> bytes:
        pinging = asyncio.ensure_future(self._keep_pinging(send))
        try:
            async with aclosing(self._call.stream(model, prompt)) as events:
                async for event in events:
                    await self._write(send, event)
        finally:
            pinging.cancel()
        return self._call.last_event()

    async def _keep_pinging(self, send: Send) -> None:
        """Ping while the model thinks, which can take minutes: clients give up on a silent stream."""
        while self._call.ping():
            await asyncio.sleep(SECONDS_BETWEEN_PINGS)
            await self._write(send, self._call.ping())

    async def _write(self, send: Send, body: bytes, *, is_last: bool = False) -> None:
        """Send a part of the body. The headers wait for the first, so that the upstream's refusal can be a status."""
        if not self._started:
            self._started, headers = True, [(name.encode(), value.encode()) for name, value in self._headers.items()]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": not is_last})


def _headers(prepared: Prepared, request: Body) -> dict[str, str]:
    return {
        "content-type": "text/event-stream" if request.stream else "application/json",
        "cache-control": "no-store",
        "x-camer-memories": ",".join(str(hit.record.id) for hit in prepared.hits),
        "x-camer-sent-tokens": str(prepared.prompt.counts.sent_tokens),
        "x-camer-full-context-tokens": str(prepared.prompt.counts.full_context_tokens),
    }
