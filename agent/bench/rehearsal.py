"""Runs real cycles on made-up replies, to see the prompts that they build. No model is called."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from ..clients.conversation import ExternalConversations, commit_reply
from ..cycle.acting import Actor
from ..cycle.chat import Request
from ..events import ToolReturned
from ..models.messages import Message, Prompt
from ..prompt.fitting import fitted
from ..session import Session
from ..settings.fields import Settings
from .scratch import scratch_folder


@contextmanager
def scratch_session() -> Generator[Session]:
    with scratch_folder() as folder, Session(Settings(model="openai/any", store=str(folder / "memory.db"))) as session:
        yield session


def in_chat(session: Session, exchange: Sequence[Message]) -> list[Prompt]:
    """The prompt for each of the assistant's messages."""
    cycle = session.begin(Request(exchange[0].content))
    session.run(Actor(session.tools, session.approvals, 0).get_ready(cycle))
    cycle.prepare()
    prompts: list[Prompt] = []
    for reply, results in zip(exchange[1::2], [*exchange[2::2], None], strict=True):
        prompts.append(fitted(cycle.parts))
        cycle.begin_step(reply)
        if results:
            [call] = reply.tool_calls
            cycle.observe(cycle.begin_call(call), ToolReturned(call, results.content, failed=False))
        cycle.review()
    cycle.commit("answered", cycle.answer or "")
    return prompts


def through_proxy(
    proxy: ExternalConversations, history: Sequence[Message], exchange: Sequence[Message]
) -> list[Prompt]:
    prompts: list[Prompt] = []
    for index in range(1, len(exchange), 2):
        prompts.append(fitted((cycle := proxy.prepare([*history, *exchange[:index]], None)).parts))
        commit_reply(cycle, exchange[index])
    return prompts
