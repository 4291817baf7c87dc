"""A cycle as far as its prompt, to show what a question would be sent with. Give it a memory that saves nothing."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ...memory import Hit, Memory
from ...memory.base.errors import InputError
from ...memory.base.text import admit
from ...memory.base.tokens import count_tokens
from ...tools.approval import Approvals
from ..models.messages import Message
from ..models.model import Model
from ..prompt.builder import Parts, fitted, preamble
from ..settings.fields import Settings
from ..workplace import workplace
from .acting import AvailableTools
from .chat import ChatCycle, Request
from .cycle import Cycle


@dataclass(frozen=True)
class Trial:
    sent: list[Hit]
    left_out: list[Hit]
    messages: list[tuple[str, str]]
    """The role and the text of each."""
    memory_tokens: int


class _TrialCycle(ChatCycle):
    explains_all = True

    @property
    def _may_change_memories(self) -> bool:
        return True  # no tool is run, but each takes room in the prompt


def try_in_a_chat(memory: Memory, settings: Settings, model: Model, folder: Path, question: str) -> Trial:
    """Build the first prompt of `camer ask` in this folder. MCP servers are not started, so it lacks their tools."""
    cycle = _TrialCycle(memory, settings, secrets.token_hex(8), Request(question, is_new=False), (0, 0))
    approvals = Approvals(settings.allow, None)
    parts, profile = cycle.parts, model.profile
    if profile.window and parts.message.tokens > profile.window:
        sizes = f"{parts.message.tokens:,} tokens, and {model.name} takes {profile.window:,}"
        raise InputError(f"Nothing would be sent: the question has {sizes}.")
    cycle.work_in(workplace(folder, with_notes=settings.agents_md and not profile.is_small))
    tools = AvailableTools(settings, approvals, ()).offered(
        cycle.memory_tools(approvals), folder, lambda _: None, small=profile.is_small, task=False
    )
    parts.profile, parts.tools = profile, [each.schema for each in tools]
    cycle.prepare()
    prompt = fitted(parts)
    messages = [(each.role, each.introduction + each.content) for each in prompt.messages]
    return Trial(parts.sent_hits(), cycle.left_out(), messages, prompt.counts.memory_tokens)


def try_in_a_coding_agent(memory: Memory, settings: Settings, question: str) -> Trial:
    """Word what a hook adds to a prompt, in a session that has had nothing yet."""
    parts = Parts(settings, Message("user", admit(question), original=question), datetime.now().astimezone())
    cycle = Cycle(memory, "", 0, parts, question, is_new=False)
    cycle.explains_all = True
    context = preamble(parts) if cycle.prepare().hits else ""
    return Trial(parts.sent_hits(), cycle.left_out(), [("added", context)] * bool(context), count_tokens(context))
