"""Gemini CLI's chats: a log of changes to a list of messages, or in older versions the list itself."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...records import ASSISTANT, USER
from ..agent_logs import AgentLog, Said, lines_of, said_in
from ..agent_sessions import store_session
from ..chats import Fields
from ..reading import Reading

_SPEAKERS = {"user": USER, "gemini": ASSISTANT}

_Messages = dict[str, Said | None]
"""By id, in order. One with no words can still be rewound to."""


def opens_with(head: Fields) -> bool:
    return head.has("sessionid") and head.has("projecthash")


def recognises(reading: Reading) -> bool:
    return opens_with(reading.head)


def read(reading: Reading) -> None:
    head, file = reading.head, Path(reading.source.name).absolute()
    if head.get("kind") == "subagent" or file.parent.parent.name == "chats" != file.parent.name:
        reading.report.skipped["subagent's or empty session"] += 1
        return
    messages: _Messages = {}
    for place, line in lines_of(reading):
        if (target := line.label("rewindto")) in messages:
            while messages.popitem()[0] != target:
                pass
        with reading.faults_at(place):
            # A compaction's list lacks the early turns, so it is merged in.
            listed = (Fields.if_any(line.get("set")) if line.has("set") else line).listed("messages")
            for message in (line, *map(Fields.if_any, listed)):
                with reading.faults_at(place):
                    _put(messages, message, is_relisted=line.has("set"))
    said = [each for each in messages.values() if each]
    folders = _folders(reading, file, head.label("projecthash"))
    store_session(reading, AgentLog("gemini", head.label("sessionid"), folders, said))


def _put(messages: _Messages, message: Fields, *, is_relisted: bool) -> None:
    if not (key := message.label("id")) or (is_relisted and key in messages):
        return
    speaker = _SPEAKERS.get(message.label("type"))
    said = (
        said_in(message.get("displaycontent") or message.get("content"), speaker, message.moment()) if speaker else None
    )
    if said and speaker == USER and (said.text.startswith("?") or "<state_snapshot>" in said.text):
        said = replace(said, text="")
    if said and is_relisted and _is_compacted_copy(messages, said):
        said = None
    earlier = messages.get(key)
    messages[key] = replace(said, at=earlier.at) if said and earlier else said


def _is_compacted_copy(messages: _Messages, said: Said) -> bool:
    """A compaction may list the latest turns under new ids, after a summary and a canned reply to it."""
    kept = [each for each in messages.values() if each]
    follows_summary = bool(kept) and not kept[-1].text and said.text.startswith("Got it. Thanks for the additional")
    return follows_summary or any((each.speaker, each.text) == (said.speaker, said.text) for each in kept)


def _folders(reading: Reading, file: Path, digest: str) -> list[str]:
    """The chat has only its folder's hash."""
    with suppress(OSError, ValueError):
        if marked := (file.parent.parent / ".project_root").read_text(encoding="utf-8").strip():
            return [marked]
    named = map(str, reading.folders.named if reading.folders else ())
    known = (*_registered(file), *named, str(Path.cwd()))
    return [each for each in known if hashlib.sha256(each.encode(errors="replace")).hexdigest() == digest][:1]


def _registered(file: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        yield from map(str, json.loads((file.parents[3] / "projects.json").read_bytes())["projects"])
