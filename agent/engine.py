"""One session of the whole loop: recall, think, act, observe, answer, write."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Coroutine
from concurrent.futures import Future
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Self, TypeVar

from ..memory import CamerError, InputError, Memory, SettingsError
from ..memory.store import Store
from ..memory.store.ledger import Account
from ..memory.text import admit, clean
from ..memory.validation import suggest
from ..tools import memory_tools
from ..tools.threads import off_loop, start
from .cycle import Cycle, Request
from .errors import LimitReached, TooLong
from .events import Done, Event, Notice, Recalled, Result
from .journal import Journal, new_session_name
from .loop import run_steps
from .meter import Budget, Meter
from .models.gateway import Model
from .models.local import is_on_disk, local_model
from .settings import Settings
from .thinking import Thinker
from .toolbox import Toolbox
from .wording import TemplateWording

T = TypeVar("T")


class Engine:
    """All that the terminal commands need. Programs get the small, stable part of it through `Agent`."""

    def __init__(self, settings: Settings, *, session: str | None = None, kind: str = "ask", save: bool = True) -> None:
        for name in settings.tools or ():
            if name not in memory_tools.NAMES:
                raise SettingsError(f"Unknown tool '{name}' in 'tools'.{suggest(name, memory_tools.NAMES)}")
        self.settings = settings
        self.session = clean(session) if session else new_session_name()
        self.model = Model(settings)
        self.budget = Budget(settings.max_cost)
        self.result = Result()
        """The latest cycle's, or as much of it as there is."""
        self._kind = kind
        self._saves = save
        self._runner = asyncio.Runner()
        self._warming: Future[None] | None = None
        self._open_store()

    def _open_store(self) -> None:
        self.core = self.settings.open_core()
        self.store, self.memory = self.core.store, Memory(self.core)
        self.journal = Journal(self.core, None if self._saves else Store.scratch())

    def use_scope(self, scope: str | None) -> None:
        """The recent exchanges stay behind, in the scope that they were said in."""
        if self._warming:
            self._warming.result()
        old = self.store
        self.settings, self.result = self.settings.model_copy(update={"scope": scope}), Result()
        self._open_store()
        old.close()

    def use_model(self, settings: Settings) -> None:
        """Take the model and its address from `settings`. If that one cannot be used, the old one stays."""
        settings = self.settings.model_copy(update={"model": settings.model, "api_base": settings.api_base})
        model = Model(settings)
        if self._warming:
            self._warming.result()
        model.load()
        self.settings, self.model = settings, model

    def warm_up(self) -> None:
        """Load the models in the background, once. A fault here comes up again when a message needs them."""

        def load() -> None:
            with contextlib.suppress(CamerError):
                self.memory.search("warm up", k=1)
                self.model.load()
                if self.model.is_embedded and is_on_disk(self.model.repository):
                    local_model(self.model.repository).load()

        self._warming = self._warming or start(load)

    async def stream(self, request: Request) -> AsyncGenerator[Event]:
        self.result = Result()
        if not admit(request.text).strip():
            raise InputError("The message is empty. Say what you want to ask.")
        cycle = Cycle(request, self.session, self._kind, self.journal, self.memory)
        meter = Meter(self.store.ledger, Account(self.session), self.budget)
        thinker = None
        try:
            async for notice in self._load_model():
                yield notice
            toolbox = self._toolbox(cycle)
            context, recall = await off_loop(lambda: cycle.prepare(self.settings, self.model, toolbox.schemas))
            self.result = Result(memories=tuple(recall.hits), left_out=tuple(recall.left_out))
            yield Recalled(recall)
            thinker = Thinker(context, meter)
            try:
                async with aclosing(run_steps(cycle, context, thinker, toolbox)) as events:
                    async for event in events:
                        yield event
            finally:
                self.result = replace(self.result, memories=tuple(context.sent_hits()), usage=meter.spent)
        except BaseException as error:
            await self._abandon(cycle, error, thinker)
            raise
        answer = thinker.reply.message().content or context.already_answered()
        cycle.commit("answered", answer)
        self.result = replace(self.result, answer=answer)
        await off_loop(self.journal.remember_closed)
        yield Done(self.result)

    async def _load_model(self) -> AsyncGenerator[Notice]:
        if self._warming:
            await asyncio.wrap_future(self._warming)
        await off_loop(self.model.load)
        if self.model.is_embedded:
            if not is_on_disk(self.model.repository):
                yield Notice(f"Downloading {self.model.repository}. This happens once.")
            await off_loop(local_model(self.model.repository).load)

    def _toolbox(self, cycle: Cycle) -> Toolbox:
        tools = memory_tools.memory_tools(self.memory, cycle.note, self.journal.around, TemplateWording())
        names = self.settings.tools
        if names is None:
            names = () if self.model.is_embedded else memory_tools.NAMES
        return Toolbox(tool for tool in tools if tool.name in names)

    async def _abandon(self, cycle: Cycle, error: BaseException, thinker: Thinker | None) -> None:
        """Keep what the user said, and a part of an answer as a part. Only the fault that led here is reported."""
        partial = thinker.reply.text if thinker and not thinker.reply.calls_tools else ""
        failed = isinstance(error, Exception) and not isinstance(error, LimitReached)
        with contextlib.suppress(CamerError):
            cycle.commit("failed" if failed else "interrupted", partial, to_remember=not isinstance(error, TooLong))
            if isinstance(error, Exception):
                await off_loop(self.journal.remember_closed)
            else:
                start(self.journal.remember_closed)  # Ctrl-C waits for nothing, and the next cycle catches up

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run on this engine's one event loop, which litellm's connections are tied to. Ctrl-C cancels the work."""
        return self._runner.run(work)

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._runner.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
