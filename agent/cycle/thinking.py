"""One whole reply from the model, through whatever retries that takes."""

import asyncio
import random
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from contextlib import aclosing

from ...memory.base.text import shorten
from ...tools.threads import off_loop
from ..errors import LimitReached, ModelError, TooLong
from ..events import Event, Notice, Spent, Text
from ..models.faults import MediaRejected, ToolsRejected, Transient
from ..models.messages import Message
from ..models.metering import MeteredModel
from ..models.reply import Reply
from ..prompt.builder import Parts, fitted, shrink
from ..prompt.media import require_shown

_LONGEST_WAIT = 120
_CUT_SHORT = "The reply was cut off at the model's length limit.\nAsk for less, or raise max_reply_tokens."


class Thinker:
    def __init__(self, parts: Parts, metered: MeteredModel, warming: Future[None]) -> None:
        self._parts = parts
        self._metered, self._model = metered, metered.model
        self._warming = warming
        self.reply = Reply()
        """The latest reply, or as much of it as arrived."""

    async def get_ready(self) -> AsyncGenerator[Notice]:
        model, message = self._model, self._parts.message
        await asyncio.wrap_future(self._warming)
        await off_loop(model.load)
        for text in require_shown(message, model.profile, model.name):
            yield Notice(text)
        if work := model.pending_setup():
            yield Notice(f"{work}. This happens once.")
        await off_loop(model.load_weights)
        self._parts.profile = model.profile
        if (window := model.profile.window) and await off_loop(lambda: message.tokens) > window:
            raise self._too_long(f"{message.tokens:,} tokens, and it takes {window:,}")

    async def think(self) -> AsyncGenerator[Event]:
        parts, model = self._parts, self._model
        failures = 0
        while True:
            for warning in await self._metered.check(prompt := fitted(parts)):
                yield Notice(warning)
            try:
                self.reply = Reply()
                async with aclosing(self._metered.stream(prompt, self.reply)) as chunks:
                    async for _, text in chunks:
                        if text and not parts.plan:  # in a task, only the result is the answer
                            yield Text(text)
                yield Spent(self._metered.last)
                self._require_whole(self.reply.message())
                return
            except TooLong as error:
                can_shrink, refused = shrink(parts), prompt.counts.sent_tokens
                self._learn(window=min(refused, model.profile.window or refused))  # so later turns fit at once
                if not can_shrink:
                    raise self._too_long(f"it said: {error}") from error
                yield Notice(f"The prompt was too long for {model.name}. Trying a shorter one.")
            except ToolsRejected:
                if not prompt.tools or parts.steps.shown:
                    raise
                self._learn(takes_tools=False)
                yield Notice(f"{model.name} takes no tools, so it goes on without them.")
            except MediaRejected:
                has_pdfs = any(each.is_pdf for each in prompt.media)
                if not has_pdfs and any(not each.is_pdf for each in parts.message.attached):
                    raise
                self._learn(**{"reads_pdfs" if has_pdfs else "sees_images": False})
                require_shown(parts.message, model.profile, model.name)
                yield Notice(f"{model.name} did not take the {'PDF' if has_pdfs else 'images'}, so it gets only text.")
            except Transient as error:
                failures += 1
                wait = error.wait if error.wait is not None else 2 ** (failures - 1) * random.uniform(0.4, 0.6)
                if wait > _LONGEST_WAIT:
                    raise ModelError(f"{error.cause}\nIt asks for a wait of {wait:.0f} s. Try again then.") from error
                if failures > model.settings.retries or self.reply.text:  # text on screen cannot be taken back
                    raise
                yield Notice(f"{error.cause} Trying again in {wait:.1f} s.")
                await asyncio.sleep(wait)

    def _learn(self, **facts: object) -> None:
        self._model.learn(**facts)
        self._parts.profile = self._model.profile

    def _require_whole(self, message: Message) -> None:
        name = self._model.name
        if self.reply.refusal or self.reply.finish_reason == "content_filter":
            reason = shorten(self.reply.refusal, 500) or "its content filter stopped the reply."
            raise ModelError(
                f"{name} refused to answer: {reason}\nReword the message, or choose another model with -m."
            )
        if message.tool_calls:
            return  # arguments that were cut off go back to the model as an error
        if self.reply.finish_reason == "length":
            raise LimitReached(_CUT_SHORT)
        if not message.content and not self._parts.steps.already_answered():
            raise Transient(f"{name} sent an empty reply.", "Try again, or choose another model with -m.")

    def _too_long(self, detail: str) -> TooLong:
        advice = "Shorten it, or choose a larger model with -m."
        return TooLong(f"The message is too long for {self._model.name} ({detail}).\n{advice}")
