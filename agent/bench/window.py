"""Measures the prompts that real cycles build as a conversation grows. Replies are made up: no model is called."""

import json
import random
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise, takewhile

from ...memory.base.tokens import count_tokens
from ...memory.base.usage import Usage
from ..clients.conversation import ExternalConversations, commit_reply
from ..cycle.acting import Actor
from ..cycle.chat import Request
from ..events import ToolReturned
from ..models.messages import Message, Prompt, ToolCall
from ..prompt.builder import fitted
from ..session import Session
from ..settings.fields import Settings
from .filler import Chatter
from .scratch import scratch_folder

_IN_HAND = 8_000
_REPLY_TOKENS = 400
_CACHED_PRICE = 0.1

Exchange = list[Message]

_TURNS_OF_A_SESSION = 20
_LAST_TURNS = 10


def score(turns: int, long_turns: int, advance: Callable[[int], None]) -> dict[str, dict[str, float]]:
    """Measure how much of the conversation in hand reaches the model, and its cost with a provider's cache."""
    work, talk = list(_exchanges(turns, with_work=True)), list(_exchanges(long_turns, with_work=False))
    return {
        f"chat, {turns} turns with code and tools": _score_session(work, advance, proxied=False),
        f"proxy, {turns} turns with code and tools": _score_session(work, advance, proxied=True),
        f"chat, {long_turns} turns": _score_session(talk, advance, proxied=False),
    }


def chat_savings(marks: Sequence[int], advance: Callable[[int], None]) -> list[dict[str, float]]:
    """Measure the default chat's whole prompts at each mark: the mean of the last few turns, and the sum of all."""
    chatter = Chatter()
    counts: list[Usage] = []
    with _scratch_session() as session:
        for turn in range(max(marks)):
            if turn % _TURNS_OF_A_SESSION == 0:
                session.start_anew()
            [prompt] = _prompts_in_chat(
                session, [Message("user", chatter.message()), Message("assistant", chatter.reply())]
            )
            counts.append(prompt.counts)
            advance(1)
    return [_savings(counts[:mark]) for mark in marks]


def _score_session(exchanges: Sequence[Exchange], advance: Callable[[int], None], *, proxied: bool) -> dict[str, float]:
    history: list[Message] = []
    prompts: list[Prompt] = []
    verbatim: list[float] = []
    with _scratch_session() as session:
        proxy = ExternalConversations(session.memory, session.settings, "proxy")
        for exchange in exchanges:
            exchange = [replace(each, original=each.wire()) for each in exchange] if proxied else exchange
            sent = _prompts_through_proxy(proxy, history, exchange) if proxied else _prompts_in_chat(session, exchange)
            verbatim.append(_share_in_hand(history, sent[0]))
            history += exchange
            prompts += sent
            advance(1)
    ours = [each.counts.sent_tokens for each in prompts]
    repeated = sum(_repeated_tokens(before, prompt) for before, prompt in pairwise(prompts))
    plain = [each.counts.session_context_tokens for each in prompts]  # each repeats the whole of the one before
    return {
        "in_hand": min(verbatim),
        "repeated": repeated / sum(ours),
        "tokens": sum(ours) / sum(plain),
        "money": _price(sum(ours), repeated) / _price(sum(plain), sum(plain[:-1])),
    }


def _price(tokens: int, cached: int) -> float:
    return tokens - cached + _CACHED_PRICE * cached


def _share_in_hand(history: Sequence[Message], prompt: Prompt) -> float:
    """Return the share of the conversation's last tokens that the prompt holds, counting whole messages only."""
    sent, found, total = {(each.role, each.content) for each in prompt.messages}, 0, 0
    for message in reversed(history):
        tokens = min(message.tokens, _IN_HAND - total)
        found, total = found + tokens * ((message.role, message.content) in sent), total + tokens
    return found / total if total else 1


def _repeated_tokens(before: Prompt, prompt: Prompt) -> int:
    """Count the tokens that a cache could serve: the tools, and the whole messages that both prompts start with."""
    same = takewhile(lambda pair: pair[0].wire() == pair[1].wire(), zip(before.messages, prompt.messages, strict=False))
    return prompt.counts.tool_tokens + sum(each.tokens + count_tokens(each.introduction) for _, each in same)


def _exchanges(count: int, *, with_work: bool) -> Iterator[Exchange]:
    """Yield made-up exchanges. With work, a quarter of the replies are programs, and a quarter read a file first."""
    chatter, choose = Chatter(), random.Random(0)

    def prose(tokens: int) -> str:
        text = chatter.reply(1)
        while count_tokens(text) < tokens:
            text += choose.choice((" ", " ", " ", "\n\n")) + chatter.reply(1)
        return text

    def program(functions: int) -> str:
        return "\n\n\n".join(
            f'def step_{choose.randrange(10**4)}(rows):\n    """{chatter.message()}"""\n'
            f"    return [row for row in rows if row.size > {choose.randrange(500)}]"
            for _ in range(functions)
        )

    for number in range(count):
        exchange, kind = [Message("user", chatter.message())], choose.choice("ppct") if with_work else "p"
        if kind == "t":
            call = ToolCall(f"call{number:05d}", "read_file", json.dumps({"path": f"part_{number}.py"}))
            exchange += [Message("assistant", "", (call,)), Message("tool", program(20), tool_call_id=call.id)]
        reply = (
            f"{prose(40)}\n\n```python\n{program(choose.randint(5, 25))}\n```" if kind == "c" else prose(_REPLY_TOKENS)
        )
        yield [*exchange, Message("assistant", reply)]


def _savings(counts: Sequence[Usage]) -> dict[str, float]:
    latest = counts[-max(1, min(_LAST_TURNS, len(counts) // 10)) :]
    now, total = sum(latest, Usage()), sum(counts, Usage())
    return {
        "turns": len(counts),
        "sent": now.sent_tokens / len(latest),
        "full": now.full_context_tokens / len(latest),
        "saving": 1 - now.sent_tokens / now.full_context_tokens,
        "cumulative_saving": 1 - total.sent_tokens / total.full_context_tokens,
        "against_the_session": 1 - total.sent_tokens / total.session_context_tokens,
    }


@contextmanager
def _scratch_session() -> Generator[Session]:
    with scratch_folder() as folder, Session(Settings(model="openai/any", store=str(folder / "memory.db"))) as session:
        yield session


def _prompts_in_chat(session: Session, exchange: Sequence[Message]) -> list[Prompt]:
    """Run an exchange through the chat's cycle, and return the prompt for each of the assistant's messages."""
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


def _prompts_through_proxy(
    proxy: ExternalConversations, history: Sequence[Message], exchange: Sequence[Message]
) -> list[Prompt]:
    prompts: list[Prompt] = []
    for index in range(1, len(exchange), 2):
        prompts.append(fitted((cycle := proxy.prepare([*history, *exchange[:index]], None)).parts))
        commit_reply(cycle, exchange[index])
    return prompts
