"""Words the memory tools' results from the templates, which `camer.tools` may not import."""

from collections.abc import Sequence

from ..memory import Record
from ..prompts import phrase, render
from ..tools.memory_tools import Page
from .context import render_memories


class TemplateWording:
    def stored(self, ids: Sequence[int]) -> str:
        return phrase("remembered", ids=ids)

    def records(self, records: Sequence[Record]) -> str:
        return render_memories(records) or phrase("nothing_found")

    def pages(self, pages: Sequence[Page]) -> str:
        return render("turns", pages=pages)
