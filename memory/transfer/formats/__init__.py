"""What an import can read. A new format is a file here and a name in one of these lists. The first to fit is used."""

from . import (
    chatgpt,
    claude,
    claude_code,
    claude_manifest,
    claude_memories,
    claude_projects,
    codex,
    gemini,
    gemini_cli,
    llm,
    messages,
    notes,
    open_webui,
    own_export,
)

AGENTS = (claude_code, codex, gemini_cli)
"""Each also has `opens_with(record)`, by which a folder's transcripts are found."""

FILES = (notes, llm, own_export, *AGENTS, claude_manifest, claude_memories, claude_projects, gemini)
"""Each has `recognises(reading)` and `read(reading)`. Any other file is taken for JSON records of chats."""

CONVERSATIONS = (chatgpt, claude, open_webui, messages)
"""Each has `messages(record)`, which is None for a record of another format. Any other record is one message."""
