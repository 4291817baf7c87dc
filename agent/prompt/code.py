"""A passage of a program is of no use. Where recall finds a folded turn of the session, its code comes back whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...memory import Hit, Record
from ...memory.base.secrets import mask
from ...memory.base.tokens import count_tokens


@dataclass(frozen=True)
class Block:
    turn: int
    speaker: str
    language: str
    text: str

    def holds(self, record: Record) -> bool:
        """Most of the passage's lines."""
        lines = _lines(record)
        shared = lines.intersection(map(str.strip, mask(self.text).splitlines()))
        return record.turn == self.turn and len(shared) > len(lines) / 2


@dataclass
class RecalledCode:
    blocks: list[Block] = field(default_factory=list[Block])
    too_long: list[int] = field(default_factory=list[int])
    """The turns with a block that there was no room for."""


def recalled_code(hits: Sequence[Hit], folded_turns: Mapping[int, str], room: int) -> RecalledCode:
    """The blocks that a recalled passage is a part of, and all those of the turn that was recalled first."""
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
