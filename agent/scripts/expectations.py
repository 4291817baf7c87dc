"""Compares a step's outcome with what the script expects, and says what was found instead."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ...memory.base.text import decoded, shorten
from ..events import Result
from .script import Expectations, fill

_SHOWN = 300


def unmet(expect: Expectations, result: Result, variables: Mapping[str, str]) -> Iterator[str]:
    recalled = [hit.record.text for hit in result.memories]
    for wanted in (fill(text, variables) for text in expect.recalled):
        if not any(_mentions(text, wanted) for text in recalled):
            found = "; ".join(repr(shorten(text, 80)) for text in recalled) or "nothing"
            yield f"Expected {wanted!r} to be recalled. Recalled instead: {found}"
    for unwanted in (fill(text, variables) for text in expect.not_recalled):
        if found := next((text for text in recalled if _mentions(text, unwanted)), None):
            yield f"Expected {unwanted!r} not to be recalled, but this was: {shorten(found, _SHOWN)!r}"
    for wanted in (fill(text, variables) for text in expect.answer_contains):
        if not _mentions(result.answer or "", wanted):
            yield f"Expected {wanted!r} in the answer. It was: {shorten(result.answer or '', _SHOWN)!r}"
    for name, texts in expect.file_contains.items():
        yield from _unmet_in_file(Path(fill(name, variables)), [fill(text, variables) for text in texts])


def _mentions(text: str, part: str) -> bool:
    """Models vary in letter case and line breaks."""
    return " ".join(part.casefold().split()) in " ".join(text.casefold().split())


def _unmet_in_file(path: Path, texts: list[str]) -> list[str]:
    try:
        content = (decoded(path.expanduser().read_bytes()) or "").replace("\r\n", "\n")
    except OSError as error:
        return [f"Expected {texts[0]!r} in {path}, which cannot be read: {error.strerror}" for _ in texts[:1]]
    return [
        f"Expected {text!r} in {path}. It has: {shorten(content, _SHOWN)!r}" for text in texts if text not in content
    ]
