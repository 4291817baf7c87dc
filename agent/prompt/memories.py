"""Memories, in the words that a model gets them in."""

from collections.abc import Sequence

from ...memory import RULE, Hit, Record
from ...prompts import phrase, render
from ...tools.memory_tools import Page


def render_hits(hits: Sequence[Hit], *, small: bool = False) -> tuple[str, str]:
    """The pins, and the other memories."""
    pins = render("pins", records=[hit.record for hit in hits if hit.lane == "pinned"])
    rules = render("rules", records=[hit.record for hit in hits if hit.note == RULE])
    memories = render_memories([hit.record for hit in hits if hit.lane != "pinned" and hit.note != RULE], small=small)
    return pins, f"{rules}\n\n{memories}".strip()


def render_memories(records: Sequence[Record], *, small: bool = False) -> str:
    return render("memories", records=sorted(records, key=lambda record: (record.at, record.id)), small=small)


class ToolWording:
    """The memory tools' results. `camer.tools` may not import the templates."""

    def stored(self, ids: Sequence[int]) -> str:
        return phrase("remembered", ids=ids)

    def records(self, records: Sequence[Record]) -> str:
        return render_memories(records) or phrase("nothing_found")

    def pages(self, pages: Sequence[Page]) -> str:
        return render("turns", pages=pages)
