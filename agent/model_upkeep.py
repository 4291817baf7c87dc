"""Upkeep by the chat model, for users who turn it on. One call reviews a batch of memories."""

from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..memory import Record, retrieval
from ..memory.core import Core
from ..memory.lifecycle.summaries import LONG_FROM, SUMMARY_CHARACTERS
from ..memory.lifecycle.supersession import supersede
from ..memory.records import MACHINE_SPEAKERS
from ..memory.settings import Share
from ..memory.speech import statements
from ..memory.store.usage import Usage
from ..memory.text import shorten, storable
from ..memory.words import words
from ..prompts import render
from ..tools.threads import off_loop
from .errors import ModelError
from .messages import Message, Prompt
from .meter import Meter
from .models.gateway import Model
from .models.reply import Reply
from .settings import Settings

_BATCH = 20
_EARLIER = 3


@dataclass(frozen=True)
class _Item:
    record: Record
    earlier: Sequence[Record]


class _Verdict(BaseModel):
    id: int
    keywords: list[str] | None = None
    importance: Share | None = None
    summary: str | None = None
    replaces: list[int] | None = None


async def review_batch(core: Core, settings: Settings, model: Model, meter: Meter, *, least: int) -> int:
    """Returns how many memories it reviewed: none, unless `least` are waiting."""
    store = core.store
    records = store.memories.records(store.standing.added_since(store.keywords.progress().reviewed, max(_BATCH, least)))
    if not settings.model_upkeep or len(records) < max(least, 1):
        return 0
    records = records[:_BATCH]
    # People's statements get a call of their own, so that no file's or tool's text has a say in what they replace.
    apart = [
        each for each in records if each.speaker not in MACHINE_SPEAKERS and "supersession" in settings.model_upkeep
    ]
    rest = [_Item(each, ()) for each in records if each not in apart and set(settings.model_upkeep) != {"supersession"}]
    unusable = False
    for items in filter(None, (await off_loop(lambda: [_Item(each, _earlier(core, each)) for each in apart]), rest)):
        text = render(
            "upkeep", items=items, chores=settings.model_upkeep, keywords=core.settings.keywords, long=LONG_FROM
        )
        if (verdicts := _verdicts(await _ask(Message("user", text), model, meter))) is None:
            unusable = True
        _apply(core, settings, items, verdicts or ())
    store.keywords.mark_reviewed(records[-1].id)  # also after an unusable reply, which would cost the same again
    if unusable:
        raise ModelError(f"{model.name} gave no usable review of a batch of memories, so the rules' values stay.")
    return len(records)


def _earlier(core: Core, record: Record) -> list[Record]:
    found = (hit.record for hit in retrieval.search(core, record.text, 10)) if statements(record.text) else ()
    older = (each for each in found if each.speaker == record.speaker and (each.at, each.id) < (record.at, record.id))
    return [each for each in older if statements(each.text) and not (each.pinned or each.superseded_by)][:_EARLIER]


async def _ask(message: Message, model: Model, meter: Meter) -> str:
    prompt, reply = Prompt([message], [], Usage(upkeep_tokens=message.tokens)), Reply()
    meter.check(prompt, model)
    async with aclosing(meter.call(model, prompt, reply)) as texts:
        return "".join([text async for text in texts])


def _verdicts(answer: str) -> list[_Verdict] | None:
    try:
        return TypeAdapter(list[_Verdict]).validate_json(answer[answer.find("[") : answer.rfind("]") + 1])
    except ValidationError:
        return None


def _apply(core: Core, settings: Settings, items: Sequence[_Item], verdicts: Sequence[_Verdict]) -> None:
    """A verdict counts only for what the model was shown and asked."""
    shown, chores = {item.record.id: item for item in items}, settings.model_upkeep
    with core.store.database.write():
        for verdict in verdicts:
            if (item := shown.get(verdict.id)) is None:
                continue
            own = set(words(item.record.text))
            keywords = list(dict.fromkeys(word for word in words(" ".join(verdict.keywords or ())) if word in own))
            if "keywords" in chores and keywords:
                core.store.standing.update(verdict.id, keywords="\t".join(keywords[: core.settings.keywords]))
            if "importance" in chores and verdict.importance is not None:
                core.store.standing.update(verdict.id, importance=verdict.importance)
            if "summaries" in chores and verdict.summary and len(item.record.text) > LONG_FROM:
                core.store.standing.update(verdict.id, summary=shorten(storable(verdict.summary), SUMMARY_CHARACTERS))
            for old in {each.id for each in item.earlier}.intersection(verdict.replaces or ()):
                supersede(core, old, verdict.id)
