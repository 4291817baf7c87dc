"""In a task, only the result is the answer. What the model says on the way is a remark."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from ...memory.text import shorten
from ..events import Event, Notice, Progress, Recalled, Text, ToolCalled

_REMARK_CHARACTERS = 400


async def with_remarks_aside(stream: AsyncGenerator[Event]) -> AsyncGenerator[Event]:
    said = ""
    async with aclosing(stream) as events:
        async for event in events:
            if isinstance(event, Text):
                said += event.text
                continue
            if said.strip() and isinstance(event, ToolCalled | Progress | Recalled):
                yield Notice(shorten(said, _REMARK_CHARACTERS))
                said = ""
            yield event
