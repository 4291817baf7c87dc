"""Upkeep by the chat model, for users who turn it on. One call reviews a batch of memories."""

from ...memory import Memory
from ...memory.base.usage import Usage
from ...prompts import render
from ...tools.threads import off_loop
from ..errors import ModelError
from ..models.messages import Message
from ..models.metering import MeteredModel
from ..settings.fields import StoreSettings


async def review_batch(memory: Memory, settings: StoreSettings, model: MeteredModel, *, least: int) -> int:
    """Have the model review one batch, if at least `least` memories are waiting. Return how many it reviewed."""
    chores, keywords = settings.model_upkeep, settings.memory.keywords
    if not (chores and least) or (review := await off_loop(memory.upkeep.next_review, chores, least)) is None:
        return 0
    usable = True
    for group in review.groups:
        message = Message(
            "user", render("upkeep", group=group, chores=chores, keywords=keywords, long=review.long_from)
        )
        answer = await model.complete([message], Usage(upkeep_tokens=message.tokens))
        usable &= await off_loop(memory.upkeep.apply_review, review, group, answer)
    await off_loop(memory.upkeep.finish_review, review)  # also after an unusable reply, which would cost the same again
    if not usable:
        raise ModelError(f"{model.model.name} gave no usable review of a batch of memories, so the rules' values stay.")
    return len(review.records)
