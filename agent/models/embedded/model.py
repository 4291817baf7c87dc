"""The embedded model, behind the same interface as a provider's."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from types import SimpleNamespace
from typing import Any

from ...settings.fields import EMBEDDED, SMALL_WINDOW, ModelSettings
from ..listening import Listener
from ..messages import Prompt
from ..model import FREE, Model, load_litellm
from ..outgoing import outgoing
from ..reply import Reply
from .completion import Piece, complete
from .loading import pending_setup
from .local import local_model
from .provider import register

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_WINDOW = 8_192


def model_for(settings: ModelSettings, *, for_proxy: bool = False) -> Model:
    if (settings.model or EMBEDDED).split("/")[0] != EMBEDDED:
        return Model(settings)
    return (ProxiedEmbeddedModel if for_proxy else EmbeddedModel)(settings)


class _Embedded(Model):
    def __init__(self, settings: ModelSettings) -> None:
        # Reading a prompt can take it minutes, which is no stall.
        super().__init__(settings.model_copy(update={"stall_timeout": settings.reply_timeout}))
        self.learn(window=self.profile.window or _WINDOW, rates=FREE, is_small=True, uses_transformers=True)
        self.learn(recent_tokens=SMALL_WINDOW, sees_images=False)
        self._repository = self.name.partition("/")[2] or DEFAULT_REPOSITORY

    def pending_setup(self) -> str | None:
        return pending_setup(self._repository)

    def load_weights(self) -> None:
        local_model(self._repository).load()

    def describe(self) -> str:
        return f"embedded {self._repository}, {'set up on first use' if self.pending_setup() else 'on disk'}"

    def _connection(self) -> dict[str, Any]:
        return {"model": f"{EMBEDDED}/{self._repository}"}


class EmbeddedModel(_Embedded):
    """Answers without litellm, whose import takes longer than loading the weights."""

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        call = outgoing(prompt, self.profile, self.settings, self._bindings)
        listener = Listener(self.settings, self.profile, reply)
        with self.explained(prompt, reply):
            async with aclosing(complete(self._repository, call.messages, call.parameters)) as pieces:
                while piece := await listener.wait(anext(pieces, None)):
                    reply.accepted, reply.counts = True, piece.counts
                    yield piece, reply.take(_as_choice(piece))


class ProxiedEmbeddedModel(_Embedded):
    """Answers through litellm, which puts the reply in each client's format."""

    def _connection(self) -> dict[str, Any]:
        register(load_litellm())
        return super()._connection()


def _as_choice(piece: Piece) -> SimpleNamespace:
    """As much of litellm's form as `Reply` reads."""
    calls = [
        SimpleNamespace(id=None, index=index, function=SimpleNamespace(name=name, arguments=arguments))
        for index, (name, arguments) in enumerate(piece.calls)
    ]
    delta = SimpleNamespace(content=piece.text, tool_calls=calls)
    return SimpleNamespace(delta=delta, finish_reason=piece.finish_reason)
