"""Opens a cycle for a conversation that another program holds, and resends whole on every call."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import Any

from ...memory import Exchange, Memory, Status, Turn, client_text
from ...memory.base.secrets import secrets_in, without_echoes
from ...memory.base.text import admit, storable
from ..cycle.cycle import Cycle
from ..models.messages import Message
from ..models.profile import Profile
from ..prompt.builder import Parts
from ..prompt.history import Past
from ..settings.fields import PromptSettings
from .known import SIGNS
from .side_requests import JUST_NOW, could_be_side_request, is_side_request

_END_OF_EXAMPLES = tuple(start for each in SIGNS for start in each.end_of_examples)
_SHARED_FILES = tuple(start for each in SIGNS for start in each.shared_files)
_ACKNOWLEDGES = re.compile(r"(ok|okay|understood|got it|acknowledged)\b[^?\n]{0,200}", re.I)
_SHORTEST_REMINDER = 80


class ExternalConversations:
    def __init__(self, memory: Memory, settings: PromptSettings, kind: str) -> None:
        self.memory = memory
        self.settings = settings
        self._kind = kind
        self._resent = memory.resent

    def unfolded(self) -> "ExternalConversations":
        """Return a copy that never folds, for a program that manages its own context."""
        return ExternalConversations(self.memory, self.settings.model_copy(update={"recent_tokens": 2**40}), self._kind)

    def is_side_request(self, messages: Sequence[Message], chat: str | None) -> bool:
        """Whether the client made this request for itself. `chat` is its own id for the conversation."""
        if not could_be_side_request(messages):
            return False
        return is_side_request(messages[-1].content, self._resent.just_relayed(self._kind, JUST_NOW), chat)

    def prepare(
        self,
        messages: Sequence[Message],
        session: str | None,
        tools: Sequence[dict[str, Any]] = (),
        profile: Profile | None = None,
        *,
        has_tools: bool = False,
    ) -> Cycle:
        """Store what is new and recall for the latest message. `has_tools` is for a program that hides its tools."""
        self.memory.backlog.catch_up()
        current = max((index for index, message in enumerate(messages) if message.role == "user"), default=0)
        message, following = messages[current], messages[current + 1 :]
        earlier = _with_preamble_marked(messages[:current], self._resent.was_said)
        text = admit(_without_reminder(message.spoken, earlier)) if message.role == "user" else ""
        history, went_on = _exchanges(earlier), any(not each.instructs for each in following)
        is_agent = has_tools or bool(tools) or _is_from_an_agent([*earlier, *following])
        session = self._store_unseen(history, session, text, went_on=went_on, is_agent=is_agent)
        before = next((each.spoken for each in reversed(earlier) if each.spoken), None)
        begun = self._resent.begin(session, self._kind, text, before, went_on=went_on) if text else 0
        exchange, now = (begun.id, begun.turns[0].at) if isinstance(begun, Exchange) else (begun, None)

        held = sum(past.tokens for past in history)
        baselines = max(held, self.memory.transcript.history_tokens(session)[0]), held
        profile = Profile(profile.window, recent_tokens=profile.recent_tokens) if profile else Profile()
        now = now if went_on and now else datetime.now().astimezone()
        parts = Parts(self.settings, message, now, profile, list(tools), history, baselines, following=following)
        self._unlist_forgotten(parts)
        cycle = Cycle(self.memory, session, exchange, parts, text, is_new=bool(exchange) and exchange == begun)
        cycle.held.add_turns(Turn(each.spoken, each.role) for each in earlier if each.spoken)
        standing = self.memory.profile
        cycle.project = self.memory.project or session
        if is_agent:
            standing.limit_rules(session, cycle.project)
        # The calls of one tool loop get the same memories, or none could use the cache or the thinking of the last.
        if went_on and (hits := self.memory.sent.recalled(exchange)) is not None:
            cycle.use([*standing.sent(exchange), *hits])
        else:
            hits = cycle.prepare().hits
            self.memory.sent.note_recalled(exchange, [hit.record.id for hit in hits if hit.lane != "standing"])
            standing.note_sent(exchange, hits, cycle.project)
        return cycle

    def absorb(self, messages: Sequence[Message], session: str | None) -> None:
        """Store a history, with nothing to recall for."""
        self._store_unseen(_exchanges(messages), session, "", went_on=False, is_agent=_is_from_an_agent(messages))
        self.memory.remember_pending()

    def session_of(self, messages: Sequence[Message], given: str | None) -> str:
        """Return the session of a conversation whose last message has been answered."""
        return self._session_of([past for past in _exchanges(messages) if past.tokens], given, "", went_on=True)

    def _session_of(self, said: Sequence[Past], given: str | None, message: str, *, went_on: bool) -> str:
        if given:
            return storable(given)
        latest = [(past.asked, past.answered) for past in said[-self._resent.LOOKED_AT :]]
        opening = next((past.asked for past in said if past.asked), message)
        return self._resent.session_of(self._kind, opening, latest, message, went_on=went_on)

    def _store_unseen(
        self, history: Sequence[Past], given: str | None, message: str, *, went_on: bool, is_agent: bool
    ) -> str:
        """Store the exchanges after the latest one that the session already has, and return the session."""
        said = [past for past in history if past.tokens]
        latest = [(past.asked, past.answered) for past in said[-self._resent.LOOKED_AT :]]
        session = self._session_of(said, given, message, went_on=went_on)
        new = self._resent.settle(session, latest, message) if latest else 0
        unseen = (each for past in said[0 if new is None else len(said) - new :] for each in past.messages)
        if turns := [Turn(admit(each.spoken), each.role, session=session) for each in unseen if each.spoken]:
            rules_in = (self.memory.project or session) if is_agent else None
            self.memory.absorb(replace(turn, project=self.memory.project, rules_in=rules_in) for turn in turns)
        return session

    def _unlist_forgotten(self, parts: Parts) -> None:
        """Leave forgotten exchanges out of camer's outline, though the program still resends them."""
        if listed := parts.window().listed:
            turns = {id(past): {Turn(past.asked), Turn(past.answered, "assistant")} for past in listed}
            if gone := self._resent.forgotten(turn for pair in turns.values() for turn in pair):
                parts.history = [
                    replace(past, asked="") if gone & turns.get(id(past), set()) else past for past in parts.history
                ]


def commit_reply(cycle: Cycle, reply: Message, *, is_whole: bool = True) -> None:
    """Store a reply. After one that calls tools the exchange waits, since the program will bring their results."""
    status: Status = "waiting" if reply.tool_calls else "answered" if is_whole else "interrupted"
    cycle.commit(status, reply.spoken)


def _is_from_an_agent(messages: Sequence[Message]) -> bool:
    """Whether the messages are an agent's, whose rules then hold only in its project or session."""
    return any(each.is_preamble or each.tool_calls for each in messages)


def _exchanges(messages: Sequence[Message]) -> list[Past]:
    starts = [index for index, each in enumerate(messages) if not index or (each.role == "user" and not each.instructs)]
    return [_exchange(messages[start:end]) for start, end in zip(starts, [*starts[1:], len(messages)], strict=False)]


def _exchange(messages: Sequence[Message]) -> Past:
    said = [each for each in messages if not each.instructs]
    asked = said[0].spoken if said and said[0].role == "user" else ""
    answered = said[-1].spoken if said and said[-1].role == "assistant" else ""
    return Past(sum(each.tokens for each in said), messages, asked, without_echoes(answered, secrets_in(asked)))


def _with_preamble_marked(messages: Sequence[Message], was_said: Callable[[str], bool]) -> list[Message]:
    """Mark the made-up exchanges in which a client sends examples or files with every request.

    A client gives each a canned reply, so any file that is answered that way, and never was by camer, counts.
    """
    marked, examples_end = list(messages), 0
    for index, (message, reply) in enumerate(pairwise(messages)):
        if (message.role, reply.role) != ("user", "assistant") or not _ACKNOWLEDGES.fullmatch(reply.content.strip()):
            continue
        text = message.content.lstrip()
        if text.startswith(_END_OF_EXAMPLES) and not examples_end and not was_said(message.spoken):
            examples_end = index + 2
        elif text.startswith(_SHARED_FILES) or ("\n```" in text and not was_said(message.spoken)):
            marked[index : index + 2] = _marked([message, reply])
    return [*_marked(marked[:examples_end]), *marked[examples_end:]]


def _without_reminder(message: str, earlier: Sequence[Message]) -> str:
    """Return the user's message without the instructions or boilerplate that a client added to it.

    One that is all boilerplate stays whole, to hold its exchange's place in the transcript. It gives no memory.
    """
    instructions = "\n".join(each.content for each in earlier[:2] if each.instructs)
    end = len(message)
    while (start := message.rfind("\n\n", 0, end)) > 0 and message[start:].strip() in instructions:
        end = start
    message = message[:end].rstrip() if len(message) - end >= _SHORTEST_REMINDER else message
    return client_text.without_boilerplate(message) or message


def _marked(messages: Sequence[Message]) -> list[Message]:
    return [replace(message, is_preamble=True) for message in messages]
