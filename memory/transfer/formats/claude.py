"""Reads Claude's export: its conversations, what it remembered, its projects, and its list of downloads."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...records import DOCUMENT, USER, Turn
from ...understand.clients.transcript import Fields
from ..chats import Once, Skipped, session_name
from ..reading import Reading
from .notes import sync

_MEMORY_KEYS = ("conversationsmemory", "projectmemories", "memoryfiles")


def messages(conversation: Fields) -> list[Any] | None:
    if not conversation.has("chatmessages"):
        return None
    every = conversation.listed("chatmessages") or conversation.listed("messages")
    current = _current_branch(every, conversation)
    abandoned = [Skipped("abandoned branch")] * (len(every) - len(current))
    return [*(each for message in current for each in (*_attachments(message), message)), *abandoned]


def _current_branch(every: list[Any], conversation: Fields) -> list[Any]:
    """Leave out the messages that an edit or a retry replaced. One that names no parent follows the one before."""
    fields = list(map(Fields.if_any, every))
    places = {each.label("uuid"): index for index, each in enumerate(fields) if each.get("uuid")}
    if not any(each.get("parentmessageuuid") for each in fields):
        return every
    path: dict[int, Any] = {}
    index = places.get(conversation.label("currentleafmessageuuid"), len(every) - 1)
    while index >= 0:
        if index in path:
            raise ValueError(f"the conversation '{conversation.label('name')}' has a broken chain of messages")
        path[index], message = every[index], fields[index]
        index = places.get(message.label("parentmessageuuid"), -1) if message.has("parentmessageuuid") else index - 1
    return list(reversed(path.values()))


def _attachments(message: Any) -> Iterator[Turn | Skipped]:
    fields = Fields.if_any(message)
    for each in fields.children("attachments"):
        if text := each.text("extractedcontent"):
            yield Turn(text, DOCUMENT, fields.moment(), source=each.label("filename") or "pasted text")
        else:
            yield Skipped("attachment with no text")


def is_memories(reading: Reading) -> bool:
    head = reading.head
    return head.has(*_MEMORY_KEYS) or (
        head.has("accountuuid") and not head.has("chatmessages", "messages", "content", "text")
    )


def read_memories(reading: Reading) -> None:
    for place, record in reading.records():
        with reading.faults_at(place):
            account = record.label("accountuuid")[:8]
            session = "Claude's memory" + f" ({account})" * bool(account)
            projects: dict[str, Any] = record.get("projectmemories") or {}
            by_project = Fields(projects, "'project_memories'")
            texts = {session: record.text("conversationsmemory")}
            texts |= {f"{session}, project {key[:36]}": by_project.text(Fields.key(key)) for key in projects}
            for number, file in enumerate(record.children("memoryfiles"), 1):
                texts[f"{session}, {file.label('path') or number}"] = file.text("content")
            for source, text in texts.items():
                sync(reading, text, source, session)


def is_projects(reading: Reading) -> bool:
    return reading.head.has("docs", "prompttemplate") and not reading.head.has("messages", "chatmessages", "role")


def read_projects(reading: Reading) -> None:
    for place, project in reading.records():
        with reading.faults_at(place):
            if project.get("isstarterproject"):
                reading.report.skipped["Claude's example project"] += 1
            else:
                _read_project(reading, project, place)


def _read_project(reading: Reading, project: Fields, place: str) -> None:
    name = project.label("name") or "untitled"
    session = f"Claude project {session_name(name, project.label('uuid'))}"
    if instructions := project.text("prompttemplate"):
        # A rule that was meant for one project must not hold everywhere.
        reading.take(place, [Once(Turn(instructions, USER, project.moment(), session, project=name, rules_in=name))])
    sync(reading, project.text("description"), session, session)
    names = Counter[str]()
    for document in project.children("docs"):
        names[file := document.label("filename") or "untitled"] += 1
        sync(reading, document.text("content"), f"{session}, {file}" + f" ({names[file]})" * (names[file] > 1), session)


def is_manifest(reading: Reading) -> bool:
    return reading.head.has("datafiles")


def read_manifest(reading: Reading) -> None:
    for _, manifest in reading.records():
        names = [each.label("filename") for each in manifest.children("datafiles")]
        wanted = [name for name in names if name.lower().startswith(("conversations", "memories", "projects"))]
        reading.report.fault(
            reading.source.name,
            "it is Claude's list of downloads, and holds no chats. In a browser that is signed in to Claude, open its "
            f"'export_url' for {', '.join(wanted) or 'conversations-000.zip'} (a link works once), and import that",
        )
