"""A chat model for the benchmarks that need one. Its calls are booked, and count against the limits."""

import asyncio
from collections.abc import Sequence

from ...memory import Ledger
from ...memory.base.usage import Account, Usage
from ...memory.store import Store
from ...prompts import render
from ..models.budget import Budget
from ..models.embedded.model import model_for
from ..models.messages import Message
from ..models.metering import MeteredModel
from ..settings.fields import Settings


class Answerer:
    def __init__(self, settings: Settings, longest_reply: int, ledger: Ledger | None) -> None:
        limit = settings.max_reply_tokens or (longest_reply if model_for(settings).profile.is_small else None)
        self.model = model_for(settings.model_copy(update={"max_reply_tokens": limit}))
        self.model.load()
        budget = Budget(settings.max_cost, settings.monthly_budget)
        self.meter = MeteredModel(self.model, ledger or Store.scratch().ledger, Account("bench"), budget)
        self._runner = asyncio.Runner()

    def answer(self, memories: Sequence[str], question: str) -> str:
        """Ask the model a question over these memories, in the same wording for every method."""
        return self.complete(
            render("system", small=True, system=None), render("bench_question", texts=memories, question=question)
        )

    def complete(self, system: str, text: str) -> str:
        messages = [*([Message("system", system)] if system else []), Message("user", text)]
        sent = sum(each.tokens for each in messages)
        # Any client would send the same, so these calls count as neither a saving nor a loss.
        counts = Usage(
            message_tokens=sent, full_context_tokens=sent, windowed_context_tokens=sent, session_context_tokens=sent
        )
        return self._runner.run(self.meter.complete(messages, counts))
