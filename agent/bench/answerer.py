"""A chat model for the benchmarks that need one. Its calls count against the limits, but enter no ledger."""

import asyncio
from collections.abc import Sequence

from ...memory import Account, Usage
from ...memory.store import Store
from ...prompts import render
from ..models.budget import Budget
from ..models.embedded.model import model_for
from ..models.messages import Message
from ..models.metering import MeteredModel
from ..settings.fields import Settings


class Answerer:
    def __init__(self, settings: Settings, longest_reply: int) -> None:
        limit = settings.max_reply_tokens or (longest_reply if model_for(settings).profile.is_small else None)
        self.model = model_for(settings.model_copy(update={"max_reply_tokens": limit}))
        self.model.load()
        self.meter = MeteredModel(self.model, Store.scratch().ledger, Account("bench"), Budget(settings.max_cost, None))
        self._runner = asyncio.Runner()

    def answer(self, memories: Sequence[str], question: str) -> str:
        """Every method's memories are put in the same words."""
        return self.complete(
            render("system", small=True, system=None), render("bench_question", texts=memories, question=question)
        )

    def complete(self, system: str, text: str) -> str:
        messages = [*([Message("system", system)] if system else []), Message("user", text)]
        return self._runner.run(
            self.meter.complete(messages, Usage(message_tokens=sum(each.tokens for each in messages)))
        )
