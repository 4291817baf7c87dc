"""Opens a cycle for a conversation that another program holds, and resends whole on every call."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ...memory import Memory, Status, Turn, admit, storable
from ..cycle.cycle import Cycle
from ..models.messages import Message
from ..models.profile import Profile
from ..prompt.builder import Parts
from ..settings.fields import PromptSettings


class ExternalConversations:
    def __init__(self, memory: Memory, settings: PromptSettings, kind: str) -> None:
        self.memory = memory
        self._settings = settings
        self._kind = kind
        self._resent = memory.transcript.resent

    def prepare(
        self,
        messages: Sequence[Message],
        session: str | None,
        tools: Sequence[dict[str, Any]] = (),
        profile: Profile | None = None,
    ) -> Cycle:
        current = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
        history, message, following = messages[:current], messages[current], messages[current + 1 :]
        text, session = admit(message.spoken) if message.role == "user" else "", self._session(messages, session)
        self.absorb(history, session, text)
        exchange, is_new = 0, False
        if text:
            before = next((each.spoken for each in reversed(history) if each.spoken), None)
            exchange, is_new = self._resent.begin(session, self._kind, text, before, went_on=bool(following))
        held = sum(each.tokens for each in history if not each.instructs)
        baselines = max(held, self.memory.transcript.history_tokens(session)[0]), held
        now, profile = datetime.now().astimezone(), Profile(window=profile and profile.window)
        parts = Parts(self._settings, message, now, profile, list(tools), history, baselines, following=following)
        (cycle := Cycle(self.memory, session, exchange, parts, text, is_new=is_new)).prepare()
        return cycle

    def absorb(self, messages: Sequence[Message], session: str | None, current: str = "") -> None:
        """Store what is new in a history."""
        session = self._session(messages, session)
        if turns := [Turn(admit(each.spoken), each.role, session=session) for each in messages if each.spoken]:
            self._resent.absorb(session, turns, current)
            self.memory.transcript.remember_closed()

    def _session(self, messages: Sequence[Message], given: str | None) -> str:
        """With no name given, a conversation is known by its first message."""
        opening = next((message.content for message in messages if message.role == "user"), "")
        return storable(given) if given else self._resent.session_name(self._kind, opening)


def commit_reply(cycle: Cycle, reply: Message, *, is_whole: bool = True) -> None:
    """After a reply that calls tools, the program will be back with their results."""
    status: Status = "waiting" if reply.tool_calls else "answered" if is_whole else "interrupted"
    cycle.commit(status, reply.spoken)
