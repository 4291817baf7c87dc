"""What all requests share: the store, the models and the budget."""

from functools import lru_cache
from typing import Annotated

from fastapi import Depends, Header, Request

from ...memory import Memory
from ..external.conversation import ExternalConversations
from ..models.budget import Budget
from ..models.embedded.model import model_for
from ..models.model import Model
from ..settings.fields import EMBEDDED, Settings
from ..settings.loading import is_other_provider
from .errors import Refusal

# Each holds a user's registry and, with SQLite, their vectors.
_USERS_KEPT_WARM = 256

Label = Annotated[str | None, Header(max_length=200)]


class Service:
    def __init__(self, settings: Settings, memory: Memory) -> None:
        self.settings = settings
        self.memory = memory
        self.budget = Budget(settings.max_cost, settings.monthly_budget)
        self.conversations = lru_cache(_USERS_KEPT_WARM)(self._conversations)
        names = [*filter(None, [settings.model]), *settings.serve_models] or [EMBEDDED]
        self.models = {name: self._model(name) for name in names}
        memory.maintenance.embedder.embed(["ready"])

    def model_called(self, name: str) -> Model:
        """With or without its provider's prefix."""
        unprefixed = {full.partition("/")[2] or full: model for full, model in reversed(self.models.items())}
        if (model := (unprefixed | self.models).get(name)) is None:
            raise Refusal(404, f"This server offers only: {', '.join(self.models)}.", "model_not_found")
        return model

    def _conversations(self, user: str, scope: str | None) -> ExternalConversations:
        return ExternalConversations(self.memory.view(scope, user), self.settings, "proxy")

    def _model(self, name: str) -> Model:
        address = None if is_other_provider(self.settings.model or "", name) else self.settings.api_base
        model = model_for(self.settings.model_copy(update={"model": name, "api_base": address}), for_proxy=True)
        model.load()
        model.load_weights()
        return model


async def _service(request: Request) -> Service:
    return request.app.state.service


def _caller(request: Request, x_camer_scope: Label = None) -> ExternalConversations:
    """The user comes from the token alone."""
    service: Service = request.app.state.service
    return service.conversations(request.scope["user"], x_camer_scope or service.settings.scope)


Shared = Annotated[Service, Depends(_service)]
Caller = Annotated[ExternalConversations, Depends(_caller)]
