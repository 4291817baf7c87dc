"""The embedded model as a litellm provider, so that the proxy can answer in any API's format."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from ...settings.fields import EMBEDDED
from ..model import load_litellm
from ..reply import ReportedCounts
from .completion import Piece, complete


def register(litellm: Any) -> None:
    if not any(entry["provider"] == EMBEDDED for entry in litellm.custom_provider_map):
        # litellm wants its own base class, and importing that with this module would take seconds.
        handler = type("EmbeddedProvider", (_Provider, litellm.CustomLLM), {})()
        litellm.custom_provider_map.append({"provider": EMBEDDED, "custom_handler": handler})


class _Provider:
    """The asynchronous methods of litellm's CustomLLM."""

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
