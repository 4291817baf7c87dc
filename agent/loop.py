"""Think, act, observe, until there is an answer."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from ..tools.threads import off_loop
from .cycle import Cycle
from .errors import LimitReached
from .events import Event, ToolCalled
from .thinking import Thinker
from .toolbox import Toolbox


async def run_steps(cycle: Cycle, thinker: Thinker, toolbox: Toolbox, max_steps: int) -> AsyncGenerator[Event]:
    """When this ends without an error, `cycle.answer` is set."""
    for _ in range(max_steps):
        async with aclosing(thinker.think()) as events:
            async for event in events:
                yield event
        step = cycle.begin_step(thinker.reply.message())
        for call in step.reply.tool_calls:
            yield ToolCalled(call)
            turn = cycle.begin_call(call)
            result = cycle.objection(call, toolbox.has_effects(call.name)) or await toolbox.run(call)
            cycle.observe(step, turn, result)
            yield result
        for event in await off_loop(cycle.review):
            yield event
        if cycle.answer is not None:
            return
    raise LimitReached(f"Stopped at the limit of {max_steps} steps.\nRaise --max-steps to allow more.")
