"""What a route is given: the store, models and budget that all share, and who is calling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from fastapi import Depends, Header, Request

from ....memory import Memory, Via
from ...models.budget import Budget
from ...models.embedded.model import model_for
from ...models.messages import Message
from ...models.model import Model
from ...settings.fields import EMBEDDED, Settings
from ...settings.loading import is_other_provider
from ..conversation import ExternalConversations
from ..known import SIGNS, via_http
from .errors import Refusal

# Each holds a user's registry and, with SQLite, their vectors.
_USERS_KEPT_WARM = 256

Label = Annotated[str | None, Header(max_length=200)]

_CHAT_IDS = (
    *(each.session_header for each in SIGNS if each.session_header),
    *("x-chat-id", "x-conversation-id", "x-session-id", "session_id", "session-id"),
)
# The message of a subagent is another model's.
_SUBAGENT_IDS = [each.subagent_header for each in SIGNS if each.subagent_header]
# What clients send for a chat that has no id yet, or never gets one.
_NO_ID = ("", "new", "null", "none", "undefined", "local")
_SWITCH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Service:
    def __init__(self, settings: Settings, memory: Memory) -> None:
        self.settings = settings
        self.memory = memory
        self.budget = Budget(settings.max_cost, settings.monthly_budget)
        self.conversations = lru_cache(_USERS_KEPT_WARM)(self._conversations)
        names = [*filter(None, [settings.model]), *settings.serve_models] or [EMBEDDED]
        self.models = {name: self._model(name) for name in names}
        memory.upkeep.load_embedder()

    def model_called(self, name: str) -> Model:
        """Return the offered model of this name, with or without its provider's prefix."""
        unprefixed = {full.partition("/")[2] or full: model for full, model in reversed(self.models.items())}
        if (model := (unprefixed | self.models).get(name)) is None:
            raise Refusal(404, f"This server offers only: {', '.join(self.models)}.", "model_not_found")
        return model

    def _conversations(self, user: str, scope: str | None, via: Via) -> ExternalConversations:
        memory = self.settings.for_client(self.memory.view(scope, user), via)
        return ExternalConversations(memory, self.settings, "proxy")

    def _model(self, name: str) -> Model:
        address = None if is_other_provider(self.settings.model or "", name) else self.settings.api_base
        model = model_for(self.settings.model_copy(update={"model": name, "api_base": address}), for_proxy=True)
        model.load()
        model.load_weights()
        return model


async def _service(request: Request) -> Service:
    return request.app.state.service


CallerOf = Callable[[Sequence[Message]], ExternalConversations]
"""Gives the caller of a request with these messages, since its system prompt may show it to be a coding agent."""


async def _caller_of(request: Request, x_camer_scope: Label = None) -> CallerOf:
    """Return the way to this request's caller. The user comes from the token alone."""
    service: Service = request.app.state.service
    user, scope = request.scope["user"], x_camer_scope or service.settings.scope

    def caller_of(messages: Sequence[Message]) -> ExternalConversations:
        instructions = "\n".join(each.content for each in messages if each.instructs)  # the user's words are no sign
        via = via_http("proxy" if messages else "http", request.headers, instructions)
        return service.conversations(user, scope, via)

    return caller_of


Callers = Annotated[CallerOf, Depends(_caller_of)]


def _caller(caller_of: Callers) -> ExternalConversations:
    return caller_of(())


Shared = Annotated[Service, Depends(_service)]
Caller = Annotated[ExternalConversations, Depends(_caller)]


@dataclass(frozen=True)
class ClientHeaders:
    session: str | None
    chat: str | None
    """The client's own id for the conversation."""
    saves: bool


async def _client_headers(
    request: Request, x_camer_session: Label = None, x_camer_save: Label = None, x_camer_task: Label = None
) -> ClientHeaders:
    if (saves := _SWITCH.get((x_camer_save or "true").strip().lower())) is None:
        raise Refusal(400, "X-Camer-Save takes true or false.")
    chat = next(filter(None, (_filled(request.headers.get(name)) for name in _CHAT_IDS)), None)
    is_side = _filled(x_camer_task) or any(_filled(request.headers.get(name)) for name in _SUBAGENT_IDS)
    return ClientHeaders(x_camer_session or chat, chat, saves and not is_side)


def _filled(value: str | None) -> str | None:
    value = (value or "").strip()[:200]
    return None if value.lower() in _NO_ID or value.startswith("{{") else value


Headers = Annotated[ClientHeaders, Depends(_client_headers)]
