"""Think, act, observe, until the model answers."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from .context import Context
from .cycle import Cycle
from .errors import LimitReached
from .events import Event, ToolCalled
from .thinking import Thinker
from .toolbox import Toolbox


async def run_steps(cycle: Cycle, context: Context, thinker: Thinker, toolbox: Toolbox) -> AsyncGenerator[Event]:
    """When this ends without an error, `thinker.reply` is the answer."""
    for _ in range(context.settings.max_steps):
        async with aclosing(thinker.think()) as events:
            async for event in events:
                yield event
        if not thinker.reply.calls_tools:
            return
        step = cycle.begin_step(thinker.reply.message())
        context.steps.append(step)
        for call in step.reply.tool_calls:
            yield ToolCalled(call)
            result = await toolbox.run(call)
            cycle.observe(step, result)
            yield result
    raise LimitReached(f"Stopped at the limit of {context.settings.max_steps} steps.\nRaise --max-steps to allow more.")
