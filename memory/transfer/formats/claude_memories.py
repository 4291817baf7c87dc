"""What Claude remembered. A model wrote it, so it is a document, and a later export supersedes it."""

from typing import Any

from ..chats import Fields
from ..reading import Reading
from ..syncing import sync

_KEYS = ("conversationsmemory", "projectmemories", "memoryfiles")


def recognises(reading: Reading) -> bool:
    head = reading.head
    return head.has(*_KEYS) or (head.has("accountuuid") and not head.has("chatmessages", "messages", "content", "text"))


def read(reading: Reading) -> None:
    for place, record in reading.records():
        with reading.faults_at(place):
            account = record.label("accountuuid")[:8]
            session = "Claude's memory" + f" ({account})" * bool(account)
            projects: dict[str, Any] = record.get("projectmemories") or {}
            by_project = Fields(projects, "'project_memories'")
            texts = {session: record.text("conversationsmemory")}
            texts |= {f"{session}, project {key[:36]}": by_project.text(Fields.key(key)) for key in projects}
            for number, file in enumerate(map(Fields.if_any, record.listed("memoryfiles")), 1):
                texts[f"{session}, {file.label('path') or number}"] = file.text("content")
            for source, text in texts.items():
                sync(reading, text, source, session)
