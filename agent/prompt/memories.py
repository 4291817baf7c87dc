"""Words recalled memories for a model, and restores the whole code blocks that they are passages of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...memory import Entry, Hit, Hits, Record, also_said, no_longer
from ...memory.base.secrets import mask
from ...memory.base.tokens import count_tokens
from ...prompts import phrase, render
from ...tools.memory_tools import Change, Page

_OFTEN = 4


def render_hits(hits: Sequence[Hit], *, small: bool = False) -> tuple[str, str]:
    """Render the hits as two texts: the pins, and the other memories."""
    pins = render("pins", records=[hit.record for hit in hits if hit.lane == "pinned"])
    records = [hit.record for hit in hits if hit.lane in ("weighted", "deep")]
    # The profile comes last, so that an older statement does not seem to overrule an entry.
    memories = render_memories(records, small=small, live=_often_raised_id(hits))
    return pins, f"{memories}\n\n{render_profile(hits)}".strip()


def render_profile(hits: Sequence[Hit]) -> str:
    entries = sorted((hit for hit in hits if hit.lane == "standing"), key=lambda hit: (hit.record.at, hit.record.id))
    items = [hit for hit in entries if hit.is_open_item]
    facts = [hit for hit in entries if not (hit.is_rule or hit.is_open_item)]
    return render("profile", facts=facts, items=items, rules=[hit for hit in entries if hit.is_rule])


def render_memories(records: Sequence[Record], *, small: bool = False, live: int | None = None) -> str:
    return render(
        "memories", records=_oldest_first(records), small=small, live=live, also_said=also_said, no_longer=no_longer
    )


def _oldest_first(records: Sequence[Record]) -> list[Record]:
    return sorted(records, key=lambda record: (record.at.date(), record.at, record.id))


def _often_raised_id(hits: Sequence[Hit]) -> int | None:
    """Return the id of the memory to mark as often raised. Date order hides which one weight puts first."""
    first = next((hit.record for hit in hits if hit.lane == "weighted"), None)
    return first.id if first and first.activations >= _OFTEN else None


class ToolWording:
    """Words the memory tools' results, since `camer.tools` may not import the templates."""

    def stored(self, ids: Sequence[int]) -> str:
        return phrase("remembered", ids=ids)

    def found(self, hits: Hits) -> str:
        listed = render_memories([hit.record for hit in hits]) or phrase("nothing_found")
        return listed if hits.next_offset is None else f"{listed}\n{phrase('more_found', offset=hits.next_offset)}"

    def forgotten(self) -> str:
        return phrase("forgotten")

    def changed(self, change: Change, entry: Entry) -> str:
        return phrase("entry_changed", change=change, entry=entry)

    def pages(self, pages: Sequence[Page]) -> str:
        return render("turns", pages=pages)


@dataclass(frozen=True)
class Block:
    turn: int
    speaker: str
    language: str
    text: str

    def holds(self, record: Record) -> bool:
        """Return whether the block has most of the memory's lines."""
        lines = _lines(record)
        shared = lines.intersection(map(str.strip, mask(self.text).splitlines()))
        return record.turn == self.turn and len(shared) > len(lines) / 2


@dataclass
class RecalledCode:
    blocks: list[Block] = field(default_factory=list[Block])
    too_long: list[int] = field(default_factory=list[int])
    """The turns with a block that there was no room for."""


def recalled_code(hits: Sequence[Hit], folded_turns: Mapping[int, str], room: int) -> RecalledCode:
    """Return the code blocks that a recalled passage is part of, and all those of the turn recalled first."""
    code = RecalledCode()
    records = [hit.record for hit in hits if hit.record.turn in folded_turns]
    for turn, speaker in {each.turn or 0: each.speaker for each in records}.items():
        passages = [each for each in records if each.turn == turn]
        found, is_first = {line for each in passages for line in _lines(each)}, turn == records[0].turn
        blocks = _blocks(turn, speaker, folded_turns[turn])
        touched = [block for block in blocks if found.intersection(map(str.strip, block.text.splitlines()))]
        for block in dict.fromkeys([*touched, *(blocks if is_first else ())]):
            if any(mask(block.text) in each.text for each in passages):
                continue
            if (tokens := count_tokens(block.text)) <= room:
                code.blocks.append(block)
                room -= tokens
            elif turn not in code.too_long:
                code.too_long.append(turn)
    return code


def _lines(record: Record) -> set[str]:
    return {line for line in map(str.strip, record.text.splitlines()) if line and not line.startswith(("```", "~~~"))}


def _blocks(turn: int, speaker: str, text: str) -> list[Block]:
    from markdown_it import MarkdownIt

    fences = (token for token in MarkdownIt("commonmark").disable("inline").parse(text) if token.type == "fence")
    return [Block(turn, speaker, token.info, token.content.rstrip("\n")) for token in fences]
