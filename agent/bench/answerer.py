"""A chat model for the benchmarks that need one. Its calls count against the limits, but enter no ledger."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing

from ...memory.store import Store
from ...memory.store.usage import Account, Usage
from ...prompts import render
from ..messages import Message, Prompt
from ..meter import Budget, Meter
from ..models.gateway import Model
from ..models.reply import Reply
from ..settings import Settings


class Answerer:
    def __init__(self, settings: Settings, longest_reply: int) -> None:
        limits = {
            "max_reply_tokens": settings.max_reply_tokens or (longest_reply if Model(settings).is_embedded else None)
        }
        self.model = Model(settings.model_copy(update=limits))
        self.model.load()
        self.meter = Meter(Store.scratch().ledger, Account("bench"), Budget(settings.max_cost, None))
        self._runner = asyncio.Runner()

    def answer(self, memories: Sequence[str], question: str) -> str:
        """Every method's memories are put in the same words."""
        return self.complete(
            render("system", small=True, system=None), render("bench_question", texts=memories, question=question)
        )

    def complete(self, system: str, text: str) -> str:
        messages = [*([Message("system", system)] if system else []), Message("user", text)]
        prompt = Prompt(messages, [], Usage(message_tokens=sum(message.tokens for message in messages)))
        self.meter.check(prompt, self.model)

        async def call() -> str:
            async with aclosing(self.meter.call(self.model, prompt, Reply())) as texts:
                return "".join([text async for text in texts])

        return self._runner.run(call())
