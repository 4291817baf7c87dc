"""The formats that an import can read. A new one is a file here and an entry in a list. The first to fit is used."""

from collections.abc import Callable
from functools import partial

from ...understand.clients import CODING_AGENTS
from ..agent_sessions import as_the_projects, is_session, read_session, report_no_transcripts
from ..chats import plain_messages
from ..reading import Reading
from . import chatgpt, claude, gemini, llm, notes, open_webui, own_export


def _read_agents_notes(reading: Reading) -> None:
    if own := as_the_projects(reading):
        notes.read(own)


FILES: tuple[tuple[Callable[[Reading], bool], Callable[[Reading], None]], ...] = (
    (lambda reading: reading.source.kind == "no transcripts", report_no_transcripts),
    (lambda reading: bool(reading.source.agent), _read_agents_notes),
    (notes.recognises, notes.read),
    (llm.recognises, llm.read),
    (own_export.recognises, own_export.read),
    *((partial(is_session, each), partial(read_session, each)) for each in CODING_AGENTS),
    (claude.is_manifest, claude.read_manifest),
    (claude.is_memories, claude.read_memories),
    (claude.is_projects, claude.read_projects),
    (gemini.recognises, gemini.read),
)
"""How to recognise a file, and how to read it. Any other file is taken for JSON records of chats."""

CONVERSATIONS = (chatgpt.messages, claude.messages, open_webui.messages, plain_messages)
"""Each returns a record's messages, or None if it is of another format. Any other record is one message."""
