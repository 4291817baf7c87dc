"""The embedded model, behind the same interface as a provider's."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from types import SimpleNamespace
from typing import Any

from ...settings.fields import EMBEDDED, SMALL_WINDOW, ModelSettings
from ..messages import Prompt
from ..model import FREE, Model, load_litellm
from ..outgoing import outgoing
from ..reply import Listener, Reply, ReportedCounts
from .completion import Piece, complete
from .engine import local_model, pending_setup

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_WINDOW = 8_192


def model_for(settings: ModelSettings, *, for_proxy: bool = False) -> Model:
    if not settings.is_embedded:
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
    """Return the piece in as much of litellm's form as `Reply` reads."""
    calls = [
        SimpleNamespace(id=None, index=index, function=SimpleNamespace(name=name, arguments=arguments))
        for index, (name, arguments) in enumerate(piece.calls)
    ]
    delta = SimpleNamespace(content=piece.text, tool_calls=calls)
    return SimpleNamespace(delta=delta, finish_reason=piece.finish_reason)


def register(litellm: Any) -> None:
    if not any(entry["provider"] == EMBEDDED for entry in litellm.custom_provider_map):
        # litellm wants its own base class, and importing that with this module would take seconds.
        handler = type("EmbeddedProvider", (_Provider, litellm.CustomLLM), {})()
        litellm.custom_provider_map.append({"provider": EMBEDDED, "custom_handler": handler})


class _Provider:
    """The embedded model as a litellm provider: the asynchronous methods of its CustomLLM."""

    async def acompletion(
        self, model: str, messages: list[dict[str, Any]], optional_params: dict[str, Any], **_: Any
    ) -> Any:
        pieces = [piece async for piece in complete(model, messages, optional_params)]
        last = pieces[-1]
        message = {"content": "".join(piece.text for piece in pieces), "tool_calls": _calls(last) or None}
        choice = {"message": message, "finish_reason": last.finish_reason}
        return load_litellm().ModelResponse(model=model, choices=[choice], usage=_usage(last.counts))

    async def astreaming(
        self, model: str, messages: list[dict[str, Any]], optional_params: dict[str, Any], **_: Any
    ) -> AsyncGenerator[dict[str, Any]]:
        async with aclosing(complete(model, messages, optional_params)) as pieces:
            async for piece in pieces:
                for index, call in enumerate(_calls(piece)):
                    yield _chunk(Piece(""), tool_use=call | {"index": index})
                yield _chunk(piece)


def _calls(piece: Piece) -> list[dict[str, Any]]:
    functions = ({"name": name, "arguments": arguments} for name, arguments in piece.calls)
    return [{"id": None, "type": "function", "function": each} for each in functions]


def _usage(counts: ReportedCounts | None) -> dict[str, int] | None:
    if counts is None:
        return None
    total = counts.prompt + counts.completion
    return {"prompt_tokens": counts.prompt, "completion_tokens": counts.completion, "total_tokens": total}


def _chunk(piece: Piece, **more: Any) -> dict[str, Any]:
    ending = {"is_finished": bool(piece.finish_reason), "finish_reason": piece.finish_reason or ""}
    return {"text": piece.text, "usage": _usage(piece.counts), **ending, **more}
