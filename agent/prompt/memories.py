"""Memories, in the words that a model gets them in."""

from collections.abc import Sequence

from ...memory import RULE, Hit, Hits, Record, also_said
from ...prompts import phrase, render
from ...tools.memory_tools import Page

_OFTEN = 4


def render_hits(hits: Sequence[Hit], *, small: bool = False) -> tuple[str, str]:
    """The pins, and the other memories."""
    pins = render("pins", records=[hit.record for hit in hits if hit.lane == "pinned"])
    # With their dates and last, so that an older statement does not seem to overrule one.
    rules = render("rules", records=_oldest_first([hit.record for hit in hits if hit.note == RULE]))
    records = [hit.record for hit in hits if hit.lane != "pinned" and hit.note != RULE]
    return pins, f"{render_memories(records, small=small, live=_live_matter(hits))}\n\n{rules}".strip()


def render_memories(records: Sequence[Record], *, small: bool = False, live: int | None = None) -> str:
    return render("memories", records=_oldest_first(records), small=small, live=live, also_said=also_said)


def _oldest_first(records: Sequence[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.at.date(), record.at, record.id))


def _live_matter(hits: Sequence[Hit]) -> int | None:
    """Memories are sent in order of date, so the one that weight puts first needs a mark."""
    first = next((hit.record for hit in hits if hit.lane == "weighted"), None)
    return first.id if first and first.activations >= _OFTEN else None


class ToolWording:
    """The memory tools' results. `camer.tools` may not import the templates."""

    def stored(self, ids: Sequence[int]) -> str:
        return phrase("remembered", ids=ids)

    def found(self, hits: Hits) -> str:
        listed = render_memories([hit.record for hit in hits]) or phrase("nothing_found")
        return listed if hits.next_offset is None else f"{listed}\n{phrase('more_found', offset=hits.next_offset)}"

    def forgotten(self) -> str:
        return phrase("forgotten")

    def pages(self, pages: Sequence[Page]) -> str:
        return render("turns", pages=pages)
