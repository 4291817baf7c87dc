"""What all requests share: the store, the models and the budget."""

from functools import lru_cache
from typing import Annotated

from fastapi import Depends, Header, Request

from ...memory.core import Core
from ..config import is_other_provider
from ..guests import Guest
from ..meter import Budget
from ..models.gateway import Model
from ..models.local import local_model
from ..settings import EMBEDDED, Settings

# Each holds a user's registry and, with SQLite, their vectors.
_USERS_KEPT_WARM = 256

Label = Annotated[str | None, Header(max_length=200)]


class Service:
    def __init__(self, settings: Settings, core: Core) -> None:
        self.settings = settings
        self.core = core
        self.budget = Budget(settings.max_cost, settings.monthly_budget)
        self.guest = lru_cache(_USERS_KEPT_WARM)(self._guest)
        names = [*filter(None, [settings.model]), *settings.serve_models] or [EMBEDDED]
        self.models = {name: self._model(name) for name in names}
        core.embedder.embed(["ready"])

    def _guest(self, user: str, scope: str | None) -> Guest:
        return Guest(self.core.view(scope, user), "proxy", self.settings.recent_tokens)

    def _model(self, name: str) -> Model:
        address = None if is_other_provider(self.settings.model or "", name) else self.settings.api_base
        model = Model(self.settings.model_copy(update={"model": name, "api_base": address}))
        model.load()
        if model.is_embedded:
            local_model(model.repository).load()
        return model


async def _service(request: Request) -> Service:
    return request.app.state.service


def _caller(request: Request, x_camer_scope: Label = None) -> Guest:
    """The user comes from the token alone."""
    service: Service = request.app.state.service
    return service.guest(request.scope["user"], x_camer_scope or service.settings.scope)


Shared = Annotated[Service, Depends(_service)]
Caller = Annotated[Guest, Depends(_caller)]
