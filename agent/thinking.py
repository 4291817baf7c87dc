"""One whole reply from the model, through whatever retries that takes."""

import asyncio
import random
from collections.abc import AsyncGenerator
from contextlib import aclosing

from .context import Context
from .errors import LimitReached, ModelError, TooLong
from .events import Event, Notice, Spent, Text
from .messages import Message
from .meter import Meter
from .models.faults import ToolsRejected, Transient
from .models.reply import Reply

_LONGEST_WAIT = 120
_CUT_SHORT = "The reply was cut off at the model's length limit.\nAsk for less, or raise max_reply_tokens."


class Thinker:
    def __init__(self, context: Context, meter: Meter) -> None:
        self._context = context
        self._meter = meter
        self.reply = Reply()
        """The latest reply, or as much of it as arrived."""

    async def think(self) -> AsyncGenerator[Event]:
        context, model = self._context, self._context.model
        failures = 0
        while True:
            prompt = context.prompt()
            for warning in self._meter.check(prompt, model):
                yield Notice(warning)
            try:
                self.reply = Reply()
                async with aclosing(self._meter.call(model, prompt, self.reply)) as texts:
                    async for text in texts:
                        yield Text(text)
                yield Spent(self._meter.last)
                self._require_whole(self.reply.message())
                return
            except TooLong as error:
                if not context.shrink():
                    raise too_long(model.name, f"it said: {error}") from error
                yield Notice(f"The prompt was too long for {model.name}. Trying a shorter one.")
            except ToolsRejected:
                if not prompt.tools or context.steps.shown:
                    raise
                model.takes_tools = False
                yield Notice(f"{model.name} takes no tools, so it goes on without them.")
            except Transient as error:
                failures += 1
                wait = error.wait if error.wait is not None else 2 ** (failures - 1) * random.uniform(0.4, 0.6)
                if wait > _LONGEST_WAIT:
                    raise ModelError(f"{error.cause}\nIt asks for a wait of {wait:.0f} s. Try again then.") from error
                if failures > context.settings.retries or self.reply.text:  # text on screen cannot be taken back
                    raise
                yield Notice(f"{error.cause} Trying again in {wait:.1f} s.")
                await asyncio.sleep(wait)

    def _require_whole(self, message: Message) -> None:
        name = self._context.model.name
        if self.reply.finish_reason == "content_filter":
            raise ModelError(f"The content filter of {name} stopped the reply.\nReword the message.")
        if message.tool_calls:
            return  # arguments that were cut off go back to the model as an error
        if self.reply.finish_reason == "length":
            raise LimitReached(_CUT_SHORT)
        if not message.content and not self._context.already_answered():
            raise Transient(f"{name} sent an empty reply.", "Try again, or choose another model with -m.")


def too_long(model: str, detail: str) -> TooLong:
    return TooLong(f"The message is too long for {model} ({detail}).\nShorten it, or choose a larger model with -m.")
