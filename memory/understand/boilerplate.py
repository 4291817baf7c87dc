"""Finds the user's own words in what any client wrapped around them, by the shape of its tags.

In doubt, the text is the user's. The exact wrappers of the coding agents are in `clients/`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Clients start a line with their tags, and give them at most attributes. Code in a fence is passed over whole.
_FENCE_OR_TAG = re.compile(
    r"^[ \t]*(?P<fence>`{3,}|~{3,})(?=[^`\n]*$)|^<(?P<tag>[A-Za-z][\w-]{0,60})(?: [^<>\n]{0,500})?(?<!/)>", re.M
)
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# What tags are named for: the machinery around a model, or the person's message.
_MACHINERY = frozenset(
    """environment env system reminder context instructions ide editor workspace tool command attached additional
    file info details""".split()  # noqa: SIM905
)
_MACHINERY_ALONE = ("environment", "env", "system", "reminder", "workspace", "editor", "ide")
_SPEECH = frozenset("user task feedback answer message query question request input prompt".split())  # noqa: SIM905
_ADDRESSES_A_MODEL = re.compile(r"^\s*You are an? |\b[Tt]he user(?:'s)?\b", re.M)
_TOOL_RESULT = re.compile(r"\s*\[(?P<tool>\w+)[^\n]{0,500}\] Result:")
_BRINGS_OUTSIDE_TEXT = re.compile("read|fetch|search|list|command|mcp|browser")
_NOTICE = re.compile(r"\s*\[[A-Z][A-Z ]+\]")
_HEADED_FRAME = re.compile(r"\s*#+ .*?(?:\buser(?:'s)? (?:query|question)|\.md instructions)", re.S)
_LONGEST_REMARK = 400


class _Block(NamedTuple):
    name: str
    content: str
    start: int
    end: int

    @property
    def parts(self) -> list[str]:
        return [part.lower() for part in _NAME_PARTS.findall(self.name)]

    @property
    def is_markup(self) -> bool:
        return self.content.startswith("<") and self.content.endswith(">")

    @property
    def is_speech(self) -> bool:
        return _SPEECH.issuperset(self.parts) and not self.is_markup


def without_boilerplate(text: str) -> str:
    """Return the user's words: the whole text if it has no boilerplate, and nothing if it has only that."""
    blocks = list(_blocks(text)) if "</" in text else []
    speech = [block for block in blocks if block.is_speech]
    if result := _TOOL_RESULT.match(text):
        # A file or a page can hold any tag, and must not get to speak as the user.
        if _BRINGS_OUTSIDE_TEXT.search(result["tool"]):
            return ""
        return _joined([block for block in speech[:1] if block.start - result.end() < _LONGEST_REMARK])
    if not blocks:
        return text
    if _HEADED_FRAME.match(text, 0, blocks[-1].start) and any(_MACHINERY.intersection(each.parts) for each in blocks):
        return _joined(speech) or text[blocks[-1].end :].strip()
    clients = [block for block in blocks if _is_added_by_client(block, text)]
    rest = _without(text, clients)
    if clients and _NOTICE.match(text) and (speech or "environment" in clients[-1].parts):
        return _joined(speech)
    # Beside a client's blocks, or with nothing around it, a tag for speech is the client's too.
    if speech and not _without(text[: speech[0].start], clients) and (clients or not _without(text, speech)):
        return _joined(speech) if clients or len(speech) == 1 else text
    return rest if clients else text


def _blocks(text: str) -> Iterator[_Block]:
    """Yield the outermost elements that have their lines to themselves."""
    position, unclosed = 0, set[str]()
    while found := _FENCE_OR_TAG.search(text, position):
        position, closer = found.end(), found["fence"] or f"</{found['tag']}>"
        if closer in unclosed or (close := text.find(closer, position)) < 0:
            if found["fence"]:
                return
            unclosed.add(closer)
            continue
        position = close + len(closer)
        if found["tag"] and not text[position : position + 80].partition("\n")[0].strip():
            yield _Block(found["tag"], text[found.end() : close].strip(), found.start(), position)


def _is_added_by_client(block: _Block, text: str) -> bool:
    parts = block.parts
    if block.is_speech or block.name[0].isupper():
        return False
    if len(parts) > 1 and not {"system", "environment", "ide"}.isdisjoint(parts) and _MACHINERY.issuperset(parts):
        return True
    if text[max(0, block.start - 80) : block.start].rstrip().endswith(":"):
        return False  # "Here is my config:"
    if block.is_markup:
        return False
    if len(parts) == 1:
        return block.name in _MACHINERY_ALONE
    return not _MACHINERY.isdisjoint(parts) or _ADDRESSES_A_MODEL.search(block.content) is not None


def _without(text: str, blocks: list[_Block]) -> str:
    starts, ends = [0, *(block.end for block in blocks)], [*(block.start for block in blocks), len(text)]
    return "\n".join(filter(None, (text[start:end].strip() for start, end in zip(starts, ends, strict=True))))


def _joined(blocks: list[_Block]) -> str:
    return "\n".join(block.content for block in blocks)
