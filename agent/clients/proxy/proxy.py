"""The routes that stand in for a provider's."""

from typing import Any

from fastapi import APIRouter, Request, Response

from ..self_managed import SelfManaged
from .chat_call import ChatCall
from .chat_request import ChatRequest
from .client_headers import Headers
from .messages_request import MessagesRequest, TokenCountRequest
from .native_calls import MessagesCall, ResponsesCall
from .relay import Relay
from .responses_request import ResponsesRequest
from .service import Callers, Shared

router = APIRouter(prefix="/v1")


@router.get("/models")
async def list_models(service: Shared) -> dict[str, Any]:
    return {
        "object": "list",
        "data": [{"id": name, "object": "model", "created": 0, "owned_by": "camer"} for name in service.models],
    }


@router.post("/chat/completions")
async def complete(request: ChatRequest, service: Shared, callers: Callers, headers: Headers) -> Response:
    return Relay(ChatCall(request), service, callers, headers)


@router.post("/responses")
async def respond(request: ResponsesRequest, service: Shared, callers: Callers, headers: Headers) -> Response:
    return Relay(ResponsesCall(request), service, callers, headers)


@router.post("/messages")
async def create_message(
    request: MessagesRequest, http: Request, service: Shared, callers: Callers, headers: Headers
) -> Response:
    return Relay(MessagesCall(request, http.headers), service, callers, headers)


@router.post("/messages/count_tokens")
def count_tokens(request: TokenCountRequest, service: Shared, callers: Callers, headers: Headers) -> dict[str, int]:
    """An estimate, with the memories that its messages have had. It recalls nothing, and calls no provider."""
    tools, profile = [tool.wire() for tool in request.tools or ()], service.model_called(request.model).profile
    conversation = SelfManaged(callers(messages := request.conversation()), messages, tools, profile)
    if headers.saves:
        conversation.restore(headers.session)
    return {"input_tokens": conversation.counts().sent_tokens}
