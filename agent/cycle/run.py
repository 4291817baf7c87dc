"""The whole cycle: recall, prompt, think, act, observe, write."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from ...memory import CamerError
from ...tools.threads import off_loop, start
from ..errors import LimitReached, TooLong
from ..events import Event, Notice, Recalled, ToolCalled, ToolReturned
from ..models.messages import ToolCall
from .acting import Actor
from .chat import ChatCycle
from .thinking import Thinker


async def run_cycle(cycle: ChatCycle, thinker: Thinker, actor: Actor, max_steps: int) -> AsyncGenerator[Event]:
    try:
        async for notice in thinker.get_ready():
            yield notice
        cycle.notices += await actor.get_ready(cycle)
        yield Recalled(await off_loop(cycle.prepare))  # recall
        for notice in cycle.news():
            yield notice
        for _ in range(max_steps):
            async with aclosing(thinker.think()) as events:  # prompt and think
                async for event in events:
                    yield event
            for event in await off_loop(cycle.begin_step, reply := thinker.reply.message()):
                yield event
            for call in reply.tool_calls:
                async with aclosing(_act_and_observe(cycle, actor, call)) as events:
                    async for event in events:
                        yield event
            for event in await off_loop(cycle.review):
                yield event
            if cycle.answer is not None:
                break
        else:
            raise LimitReached(f"Stopped at the limit of {max_steps} steps.\nRaise --max-steps to allow more.")
    except BaseException as error:
        await _abandon(cycle, error, "" if thinker.reply.calls_tools else thinker.reply.text)
        raise
    await off_loop(cycle.commit, "answered", cycle.answer)  # write


async def _act_and_observe(cycle: ChatCycle, actor: Actor, call: ToolCall) -> AsyncGenerator[Event]:
    yield ToolCalled(call)
    turn = await off_loop(cycle.begin_call, call)
    if objection := cycle.objection(call, actor.has_effects(call.name)):
        await off_loop(cycle.observe, turn, objection)
        yield objection
        return
    async with aclosing(actor.act(call)) as events:
        async for event in events:
            if isinstance(event, ToolReturned):
                await off_loop(cycle.observe, turn, event)
            yield event
    while cycle.changes:  # at once, since the cycle may yet fail
        yield Notice(cycle.changes.pop(0))


async def _abandon(cycle: ChatCycle, error: BaseException, partial: str) -> None:
    """Close a cycle that failed, keeping the message and any partial answer. A fault in closing is not reported."""
    cycle.stopped_by = error
    with suppress(CamerError):
        if isinstance(error, Exception):
            status = "interrupted" if isinstance(error, LimitReached) else "failed"
            await off_loop(cycle.commit, status, partial, to_remember=not isinstance(error, TooLong))
        else:
            await off_loop(cycle.close, "interrupted", partial)
            start(cycle.remember)  # Ctrl-C waits for no model
