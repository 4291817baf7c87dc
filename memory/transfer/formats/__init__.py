"""The formats that an import can read. A new one is a file here and an entry in a list. The first to fit is used."""

from functools import partial

from ...understand.clients import CODING_AGENTS
from ..agent_sessions import is_session, read_session
from ..chats import plain_messages
from . import chatgpt, claude, gemini, llm, notes, open_webui, own_export

FILES = (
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
