"""What lasts between cycles: the settings, the model, the memory, approvals and the budget."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Coroutine
from concurrent.futures import Future
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from ..memory import CamerError, InputError, Ledger, Mode
from ..memory.base.errors import StoreUnavailable
from ..memory.base.secrets import MASKED, has_secret
from ..memory.base.text import admit, clean, storable
from ..memory.base.tokens import count_tokens
from ..memory.base.usage import Account
from ..tools.approval import Approvals, Approver
from ..tools.threads import off_loop, start
from .cycle.acting import Actor, AvailableTools
from .cycle.chat import ChatCycle, Request
from .cycle.review import review_batch
from .cycle.run import run_cycle
from .cycle.thinking import Thinker
from .errors import LimitReached, ModelError
from .events import Done, Event, Notice, Result, ToolReturned
from .models.budget import Budget
from .models.embedded.model import model_for
from .models.metering import MeteredModel
from .prompt.history import user_text
from .settings.fields import Settings, default_config_path
from .tasks.goals import Goal
from .tasks.task_cycle import TaskCycle
from .workplace import workplace

T = TypeVar("T")


def new_session_name() -> str:
    return f"{datetime.now().astimezone():%Y%m%d-%H%M}-{secrets.token_hex(3)}"


class Session:
    """One conversation, as the commands use it. Programs get its small, stable part through `Agent`."""

    def __init__(
        self,
        settings: Settings,
        *,
        name: str | None = None,
        kind: str = "ask",
        door: str | None = None,
        mode: Mode = "save",
        approver: Approver | None = None,
        is_piped: bool = False,
    ) -> None:
        self.settings: Settings = settings
        self.name = storable(name) if name else new_session_name()
        self.script: str | None = None
        self.mode: Mode = mode
        self.model = model_for(settings)
        self.budget = Budget(settings.max_cost, settings.monthly_budget)
        self.approvals = Approvals(settings.allow, approver)
        self.tools = AvailableTools(settings, self.approvals, (settings.store_path, default_config_path()))
        self.memory = settings.open_here(door or kind, mode, is_piped=is_piped)
        self.ledger: Ledger | None = None
        """Where calls are booked and the monthly budget is kept, if that is not in this session's own store."""
        self.result = Result()
        """The latest cycle's result, or as much of it as there is."""
        self.task_id: int | None = None
        """The latest cycle's task, if it was one."""
        self.may_store_answer = False
        """Whether the latest answer may be stored. It may not if it repeats what was forgotten meanwhile."""
        self.reads_notes = False
        """Whether a project's AGENTS.md is sent. A program or a script must not change with the folder it runs in."""
        self._kind = kind
        self._told_of_notes: set[str] = set()
        self._told_of_masking = False
        self._runner = asyncio.Runner()
        self._warming: Future[None] | None = None

    def start_anew(self, name: str | None = None) -> None:
        self.name, self.result = name or new_session_name(), Result()
        self.approvals.end_session()

    def use_scope(self, scope: str | None) -> None:
        """Switch to another scope. The recent exchanges stay behind, in the scope that they were said in."""
        self.settings, self.result = self.settings.model_copy(update={"scope": scope}), Result()
        self.memory = self.memory.view(scope, mode=self.mode)

    def use_mode(self, mode: Mode) -> None:
        """Switch whether memory is read and saved. The session gets a new name, so nothing crosses over."""
        self.mode = mode
        self.use_scope(self.settings.scope)
        self.start_anew()

    def use_model(self, settings: Settings) -> None:
        """Take the model and its address from `settings`. If that one cannot be used, the old one stays."""
        settings = self.settings.model_copy(update={"model": settings.model, "api_base": settings.api_base})
        model = model_for(settings)
        if self._warming:
            self._warming.result()
        model.load()
        self.settings, self.model = settings, model

    def warm_up(self) -> Future[None]:
        """Load both models in the background, once. A fault here comes up again when a message needs them."""

        def load_memory() -> None:
            with suppress(CamerError):
                if self.memory.transcript.reads:
                    self.memory.upkeep.load_embedder()
                    if self._kind == "chat":  # elsewhere the message is here already, and its own recall is under way
                        self.memory.search("warm up", k=1)

        def load() -> None:
            remembering = start(load_memory)
            count_tokens("warm up")  # its table is read while the embedding model loads
            if self.model.profile.uses_transformers or self.memory.uses_transformers:
                remembering.result()  # transformers' lazy imports are not safe on two threads
            with suppress(CamerError):
                self.model.load()
                if not self.model.pending_setup():
                    self.model.load_weights()

        self._warming = self._warming or start(load)
        return self._warming

    def stream(self, request: Request) -> AsyncGenerator[Event]:
        return self._follow(lambda: self.begin(request))

    def resume(self, name: str | None, task: int | None = None) -> AsyncGenerator[Event]:
        """Go on with a task, or else with the latest unfinished one. If a session is named, it must be that one's."""

        def reopen() -> ChatCycle:
            saved = self.memory.tasks.latest_open(name) if task is None else self.memory.tasks.get(task)
            if saved is None or name not in (None, saved.session):
                wanted = ("unfinished task" if task is None else f"task {task}") + (" in this session" if name else "")
                raise CamerError(f"There is no {wanted} for this user and scope. See: camer task --list")
            if saved.status == "done":
                raise CamerError(f"Task {task} is done. To do it again, start a new task.")
            return TaskCycle(self.memory, self.settings, saved, None)

        return self._follow(reopen)

    def begin(self, request: Request) -> ChatCycle:
        """Open a cycle for the request. The message is saved at once, so that no later fault can lose it."""
        if not admit(request.text).strip():
            raise InputError("The message is empty. Say what you want to ask.")
        admit(user_text(request.text, request.documents))
        self.memory.backlog.catch_up()
        files = [(each.text, each.source, each.media) for each in request.documents]
        ids = self.memory.transcript.begin(self.name, self._kind, request.text, files, request.retried)
        if not request.is_task:
            return ChatCycle(self.memory, self.settings, self.name, request, ids)
        saved = self.memory.tasks.begin(ids[1], str(Path.cwd()), Goal(text=clean(request.text)).model_dump_json())
        return TaskCycle(self.memory, self.settings, saved, request)

    async def _follow(self, begin: Callable[[], ChatCycle]) -> AsyncGenerator[Event]:
        settings, self.result = self.settings, Result()
        cycle = await off_loop(begin)
        self.name, self.task_id = cycle.session, cycle.task_id
        self.approvals.refusals.clear()
        cycle.notices += self._masking_notice(cycle.parts.message.content)
        cycle.notices += await off_loop(self._place, cycle)
        account = Account(self.name, None if cycle.task_id is None else str(cycle.task_id), self.script)
        model = MeteredModel(self.model, self.ledger or self.memory.ledger, account, self.budget)
        thinker, actor = (
            Thinker(cycle.parts, model, self.warm_up()),
            Actor(self.tools, self.approvals, settings.tool_timeout),
        )
        try:
            async with aclosing(run_cycle(cycle, thinker, actor, settings.max_steps)) as events:
                async for event in events:
                    yield event
                    if isinstance(event, ToolReturned):
                        for text in self._masking_notice(f"{event.call}\n{event.text}"):
                            yield Notice(text)
        finally:
            cycle.release()
            self.may_store_answer = self.mode == "save" and not cycle.held.withheld
            used, left_out = tuple(cycle.parts.sent_hits()), tuple(cycle.left_out())
            self.result = Result(cycle.answer, used, model.spent, left_out, tuple(self.approvals.refusals))
        for text in (*cycle.notices, *self._masking_notice(cycle.answer or ""), *await self._review(model)):
            yield Notice(text)
        self.result = replace(self.result, usage=model.spent)
        yield Done(self.result)

    def _place(self, cycle: ChatCycle) -> list[str]:
        """Tell the cycle its folder, branch and AGENTS.md as they are now. Return the notices not given before."""
        place = workplace(cycle.folder, with_notes=self.reads_notes and not self.model.profile.is_small)
        cycle.work_in(place)
        news = [notes.notice for notes in place.notes if notes.notice not in self._told_of_notes]
        self._told_of_notes.update(news)
        return news

    def _masking_notice(self, text: str) -> list[str]:
        """Return the notice that secrets are masked, for the session's first text with a secret in it."""
        if self._told_of_masking or self.mode != "save" or not has_secret(text):
            return []
        self._told_of_masking = True
        return [MASKED]

    async def _review(self, model: MeteredModel) -> list[str]:
        """Have the model do any upkeep that is due. A failure is a notice, and takes nothing from the answer."""
        try:
            if self.mode == "save" and not self.memory.backlog.is_down:
                await review_batch(self.memory, self.settings, model, least=self.settings.memory.upkeep_every)
        except (ModelError, LimitReached, StoreUnavailable) as error:
            return [f"Upkeep was left undone. {error}"]
        return []

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run on this session's one event loop, which litellm's connections are tied to. Ctrl-C cancels the work."""
        return self._runner.run(work)

    def close(self) -> None:
        with suppress(RuntimeError):
            self._runner.close()
        self.memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
