"""One session of the whole loop: recall, think, act, observe, answer, write."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from ..memory import CamerError, InputError, Memory, Record, retrieval
from ..memory.core import Core
from ..memory.embedding import OnnxMiniLM
from ..memory.lifecycle.upkeep import tidy_if_due
from ..memory.masking import MASKED, has_secret
from ..memory.store.tasks import SavedTask
from ..memory.store.usage import Account
from ..memory.text import admit, clean, storable
from ..tools import memory_tools
from ..tools.approval import Approvals, Approver
from ..tools.threads import off_loop, start
from .cycle import Cycle, Request
from .errors import LimitReached, ModelError, TooLong
from .events import Done, Event, Notice, Recalled, Result, Text, ToolReturned
from .journal import Journal, Mode, new_session_name
from .locks import Lock
from .loop import run_steps
from .meter import Budget, Meter
from .model_upkeep import review_batch
from .models.gateway import Model
from .models.local import is_on_disk, local_model
from .settings import Settings
from .tasks.goals import Goal
from .tasks.remarks import with_remarks_aside
from .tasks.task_cycle import TaskCycle
from .thinking import Thinker
from .toolbox import Toolbox
from .toolkit import Toolkit
from .window import documents_of, user_text
from .wording import TemplateWording

T = TypeVar("T")


class Engine:
    """All that the terminal commands need. Programs get the small, stable part of it through `Agent`."""

    def __init__(
        self,
        settings: Settings,
        *,
        session: str | None = None,
        kind: str = "ask",
        mode: Mode = "save",
        approver: Approver | None = None,
    ) -> None:
        self.settings = settings
        self.session = storable(session) if session else new_session_name()
        self.script: str | None = None
        self.model = Model(settings)
        self.budget = Budget(settings.max_cost, settings.monthly_budget)
        self.approvals = Approvals(settings.allow, approver)
        self.toolkit = Toolkit(settings, self.approvals)
        self.result = Result()
        """The latest cycle's, or as much of it as there is."""
        self._kind = kind
        self.mode: Mode = mode
        self._told_of_masking = False
        self._runner = asyncio.Runner()
        self._warming: Future[None] | None = None
        self._use(settings.open_core())

    def new_session(self, name: str | None = None) -> None:
        self.session, self.result = name or new_session_name(), Result()
        self.approvals.end_session()

    def _use(self, core: Core) -> None:
        self.core, self.store, self.memory = core, core.store, Memory(core)
        self.journal = Journal(core, self.mode)

    def use_scope(self, scope: str | None) -> None:
        """The recent exchanges stay behind, in the scope that they were said in."""
        self.settings, self.result = self.settings.model_copy(update={"scope": scope}), Result()
        self._use(self.core.view(scope))

    def use_mode(self, mode: Mode) -> None:
        """In a new session, so that nothing crosses over either way."""
        self.mode = mode
        self._use(self.core)
        self.new_session()

    def use_model(self, settings: Settings) -> None:
        """Take the model and its address from `settings`. If that one cannot be used, the old one stays."""
        settings = self.settings.model_copy(update={"model": settings.model, "api_base": settings.api_base})
        model = Model(settings)
        if self._warming:
            self._warming.result()
        model.load()
        self.settings, self.model = settings, model

    def warm_up(self) -> None:
        """Load both models in the background, once. A fault here comes up again when a message needs them."""

        def load_chat_model() -> None:
            with contextlib.suppress(CamerError):
                self.model.load()
                if self.model.is_embedded and is_on_disk(self.model.repository):
                    local_model(self.model.repository).load()

        def load_memory() -> None:
            with contextlib.suppress(CamerError):
                if self.journal.reads:
                    self.core.embedder.embed(["warm up"])
                    self.memory.search("warm up", k=1)

        def load() -> None:
            remembering = start(load_memory)
            # transformers' lazy imports are not safe on two threads.
            if (
                self.model.is_embedded
                or self.settings.memory.reranker
                or not isinstance(self.core.embedder, OnnxMiniLM)
            ):
                remembering.result()
            load_chat_model()

        self._warming = self._warming or start(load)

    async def stream(self, request: Request) -> AsyncGenerator[Event]:
        self.result = Result()
        cycle = self.begin(request)
        async with aclosing(self._work(cycle, self.masking_notice(cycle.message))) as events:
            async for event in events:
                yield event

    def begin(self, request: Request) -> Cycle:
        if not admit(request.text).strip():
            raise InputError("The message is empty. Say what you want to ask.")
        admit(user_text(request.text, request.documents))
        # The message is saved at once, so that no later fault can lose it.
        files = [(document.text, document.source) for document in request.documents]
        ids = self.journal.transcript.begin(self.session, self._kind, request.text, files)
        if request.is_task:
            goals = Goal(text=clean(request.text)).model_dump_json()
            return self._task_cycle(self.journal.tasks.begin(ids[1], str(Path.cwd()), goals), request)
        return Cycle(request, self.session, self.journal, ids)

    async def resume(self, session: str | None) -> AsyncGenerator[Event]:
        """Go on with the latest unfinished task, of that session if one is named."""
        self.result = Result()
        if (saved := self.journal.tasks.latest_open(session)) is None:
            raise CamerError("There is no unfinished task for this user and scope.")
        cycle = self._task_cycle(saved, None)
        async with aclosing(self._work(cycle, cycle.resume_notices())) as events:
            async for event in events:
                yield event

    def _task_cycle(self, saved: SavedTask, request: Request | None) -> TaskCycle:
        """A new task has its request as it was typed. A resumed one has only what was stored."""
        exchange = self.journal.around(saved.turn)
        assert exchange
        self.session = exchange.session
        request = request or Request(exchange.text_of("user"), documents_of(exchange), is_new=False, is_task=True)
        lock = Lock(self.settings, f"Task {saved.id}") if self.journal.saves else None
        return TaskCycle(request, saved, exchange, self.journal, lock)

    def masking_notice(self, text: str) -> list[str]:
        """Once, for the first text with a secret in it."""
        if self._told_of_masking or not self.journal.saves or not has_secret(text):
            return []
        self._told_of_masking = True
        return [MASKED]

    async def _work(self, cycle: Cycle, notices: Sequence[str] = ()) -> AsyncGenerator[Event]:
        task = None if cycle.task_id is None else str(cycle.task_id)
        meter = Meter(self.store.ledger, Account(self.session, task, self.script), self.budget)
        self.approvals.refusals.clear()
        thinker = None
        try:
            async for notice in self._load_model():
                yield notice
            for text in (*notices, *await self.toolkit.connect()):
                yield Notice(text)
            toolbox = self.toolbox(cycle)
            recall = await off_loop(lambda: cycle.prepare(self.settings, self.model, toolbox.schemas))
            self.result = Result(memories=tuple(recall.hits), left_out=tuple(recall.left_out))
            yield Recalled(recall)
            thinker = Thinker(cycle.context, meter)
            steps = run_steps(cycle, thinker, toolbox, self.settings.max_steps)
            try:
                async with aclosing(with_remarks_aside(steps) if task else steps) as events:
                    async for event in events:
                        yield event
                        if isinstance(event, ToolReturned):
                            for text in self.masking_notice(f"{event.call}\n{event.text}"):
                                yield Notice(text)
            finally:
                used, refusals = tuple(cycle.context.sent_hits()), tuple(self.approvals.refusals)
                self.result = replace(self.result, memories=used, usage=meter.spent, refusals=refusals)
            cycle.commit("answered", cycle.answer or "")
        except BaseException as error:
            await self._abandon(cycle, error, thinker)
            raise
        finally:
            cycle.close()
        self.result = replace(self.result, answer=cycle.answer)
        if task and cycle.answer:
            yield Text(cycle.answer)
        for text in (*self.masking_notice(cycle.answer or ""), *await self._write(meter)):
            yield Notice(text)
        self.result = replace(self.result, usage=meter.spent)
        yield Done(self.result)

    async def _write(self, meter: Meter) -> list[str]:
        """Memories and upkeep, once the answer is on screen. A review that fails takes nothing from the answer."""
        if not self.journal.saves:
            return []
        await off_loop(self.journal.remember_closed)
        await off_loop(lambda: tidy_if_due(self.core))
        if self.settings.model_upkeep and (batch := self.settings.memory.upkeep_every):
            try:
                await review_batch(self.core, self.settings, self.model, meter, least=batch)
            except (ModelError, LimitReached) as error:
                return [f"Upkeep was left undone. {error}"]
        return []

    async def _load_model(self) -> AsyncGenerator[Notice]:
        self.warm_up()
        assert self._warming
        await asyncio.wrap_future(self._warming)
        await off_loop(self.model.load)
        if self.model.is_embedded:
            if not is_on_disk(self.model.repository):
                yield Notice(f"Downloading {self.model.repository}. This happens once.")
            await off_loop(local_model(self.model.repository).load)

    def toolbox(self, cycle: Cycle) -> Toolbox:
        def search(query: str, k: int) -> list[Record]:
            cycle.saw(found := [hit.record for hit in retrieval.search(self.core, query, k, with_later=True)])
            return found

        remembering = memory_tools.memory_tools(search, cycle.note, self.journal.around, TemplateWording())
        remembering = [each for each in remembering if self.journal.reads or each.name == "read_turn"]
        small = self.model.is_embedded
        tools = self.toolkit.offered(remembering, cycle.folder, small=small, task=cycle.task_id is not None)
        return Toolbox([*tools, *(() if small else cycle.own_tools())], self.approvals, self.settings.tool_timeout)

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
