"""/v1/embeddings, for clients that expect it beside the chat. Nothing is recalled or stored."""

import base64
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter
from pydantic import Field, PositiveInt

from ....memory import Embedder
from ....memory.base.text import clean
from ....memory.base.tokens import count_tokens
from ....memory.base.usage import Account
from ....tools.threads import off_loop
from ...models.messages import Message
from ...models.metering import MeteredModel
from ...models.reply import Reply, ReportedCounts
from ...prompt.builder import untouched
from .errors import Refusal
from .request_body import Body
from .service import Caller, Shared

OWN_MODEL = "camer"

router = APIRouter(prefix="/v1")

Text = Annotated[str, Field(min_length=1, max_length=100_000)]


class EmbeddingRequest(Body):
    of_its_api = ("user",)

    input: Text | Annotated[list[Text], Field(min_length=1, max_length=2_048)]
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: PositiveInt | None = None

    @property
    def texts(self) -> list[str]:
        return list(map(clean, [self.input] if isinstance(self.input, str) else self.input))


@router.post("/embeddings")
async def embed(request: EmbeddingRequest, service: Shared, caller: Caller) -> dict[str, Any]:
    """With the model `camer`, the memory's own embedding model. Any other must be in `serve_models`."""
    own = service.memory.embedder
    if request.model in (OWN_MODEL, own.name, own.name.partition("/")[2]):
        vectors, tokens = await off_loop(_own, own, request)
    else:
        try:
            model = service.model_called(request.model)
        except Refusal:
            advice = f"Use the model '{OWN_MODEL}', or add '{request.model}' to serve_models."
            raise Refusal(404, advice, "model_not_found") from None
        metered = MeteredModel(model, caller.memory.ledger, Account("embeddings"), service.budget)
        vectors, tokens = await _relayed(metered, request)
    data = [
        {"object": "embedding", "index": index, "embedding": _encoded(vector, request)}
        for index, vector in enumerate(vectors)
    ]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": request.model, "usage": usage}


def _own(embedder: Embedder, request: EmbeddingRequest) -> tuple[list[list[float]], int]:
    vectors = embedder.embed(request.texts)
    if request.dimensions not in (None, vectors.shape[1]):
        raise Refusal(400, f"This model has {vectors.shape[1]} dimensions, and no other number.")
    return vectors.tolist(), sum(map(count_tokens, request.texts))


async def _relayed(metered: MeteredModel, request: EmbeddingRequest) -> tuple[list[list[float]], int]:
    model, reply = metered.model, Reply()
    prompt = await off_loop(untouched, [Message("user", text) for text in request.texts], [])
    await metered.check(prompt := replace(prompt, extra=request.extra()))
    arguments = {"input": request.texts, "dimensions": request.dimensions, "encoding_format": "float"}
    async with metered.metered(prompt, reply):
        with model.explained(prompt, reply):
            response = await model.request("aembedding", arguments, prompt)
        if tokens := getattr(response.usage, "prompt_tokens", 0):
            reply.counts = ReportedCounts(tokens, 0, 0, 0)
    return [each["embedding"] for each in response.data], metered.last.prompt_tokens


def _encoded(vector: list[float], request: EmbeddingRequest) -> list[float] | str:
    if request.encoding_format != "base64":
        return vector
    return base64.b64encode(np.array(vector, dtype="<f4").tobytes()).decode()
