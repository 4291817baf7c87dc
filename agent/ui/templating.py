"""The templates, and the words that they put values in."""

from pathlib import Path, PurePath
from typing import cast

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...memory import QUOTED_SPEAKERS
from ...memory.base.text import shorten
from ..amounts import dollars, saving, spent
from .markdown import as_html

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def _folder(path: str) -> str:
    return PurePath(path).name or path


def _is_quoted(speaker: str) -> bool:
    return speaker in QUOTED_SPEAKERS


cast(dict[str, object], templates.filters).update(
    counted=_counted,
    day="{0.day} {0:%b %Y}".format,
    dollars=dollars,
    folder=_folder,
    grouped="{:,}".format,
    markdown=as_html,
    minute="{0.day} {0:%b %Y, %H:%M}".format,
    quoted=_is_quoted,
    saving=saving,
    score="{:.2f}".format,
    shorten=shorten,
    spent=spent,
)
