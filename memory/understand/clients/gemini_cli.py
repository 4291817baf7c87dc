"""Gemini CLI: what it adds to prompts, and its transcripts.

A transcript is a log of changes to a list of messages, or in older versions the list itself.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from ...records import ASSISTANT, USER
from .transcript import AgentLog, CodingAgent, Fields, Said, Transcript

_SPEAKERS = {"user": USER, "gemini": ASSISTANT}
_CANNED_REPLY = "Got it. Thanks for the additional context!"
_AT_ONCE = timedelta(seconds=1)

_Messages = dict[str, Said | None]
"""By id, in order. One with no words can still be rewound to."""


def _opens_with(head: Fields) -> bool:
    return head.has("sessionid") and head.has("projecthash")


def _read(transcript: Transcript) -> AgentLog | None:
    head, file = transcript.head, transcript.file
    if head.get("kind") == "subagent" or file.parent.parent.name == "chats" != file.parent.name:
        return None
    messages: _Messages = {}
    for place, line in transcript.lines():
        if (target := line.label("rewindto")) in messages:
            while messages.popitem()[0] != target:
                pass
        with transcript.faults_at(place):
            # A compaction's list lacks the early turns, so it is merged in.
            listed = (line.child("set") if line.has("set") else line).listed("messages")
            for message in (line, *map(Fields.if_any, listed)):
                with transcript.faults_at(place):
                    _put(transcript, messages, message, is_relisted=line.has("set"))
    said = [each for each in messages.values() if each and each.text != _CANNED_REPLY]
    return AgentLog(head.label("sessionid"), _folders(transcript), said)


def _put(transcript: Transcript, messages: _Messages, message: Fields, *, is_relisted: bool) -> None:
    if not (key := message.label("id")) or (is_relisted and key in messages):
        return
    speaker = _SPEAKERS.get(message.label("type"))
    said = (
        transcript.said(message.get("displaycontent") or message.get("content"), speaker, message.moment())
        if speaker
        else None
    )
    if said and speaker == USER and (said.text.startswith("?") or "<state_snapshot>" in said.text):
        said = replace(said, text="")
    if said and key not in messages and _is_copy(messages, said, is_relisted=is_relisted):
        said = None
    earlier = messages.get(key)
    messages[key] = replace(said, at=earlier.at) if said and earlier else said


def _is_copy(messages: _Messages, said: Said, *, is_relisted: bool) -> bool:
    """Whether a compaction wrote this turn again. It writes a summary, a canned reply and the latest turns at once."""
    kept = [each for each in messages.values() if each]
    canned = next((each.at for each in reversed(kept) if each.text == _CANNED_REPLY), None)
    is_rewritten = is_relisted or bool(canned and said.at and abs(said.at - canned) < _AT_ONCE)
    return is_rewritten and any((each.speaker, each.text) == (said.speaker, said.text) for each in kept)


def _folders(transcript: Transcript) -> list[str]:
    """Find the folder that the agent worked in. The transcript has only its hash."""
    file, digest = transcript.file, transcript.head.label("projecthash")
    with suppress(OSError, ValueError):
        if marked := (file.parent.parent / ".project_root").read_text(encoding="utf-8").strip():
            return [marked]
    known = (*_registered(file), *map(str, transcript.known_folders), str(Path.cwd()))
    return [each for each in known if hashlib.sha256(each.encode(errors="replace")).hexdigest() == digest][:1]


def _registered(file: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        yield from map(str, json.loads((file.parents[3] / "projects.json").read_bytes())["projects"])


AGENT = CodingAgent(
    "gemini",
    _opens_with,
    _read,
    home=".gemini",
    layouts=("tmp/*/chats/session-*",),
    usual_path="chats/session-*",
    file_names=("*.jsonl", "session-*.json"),
    added_tags=("hook_context",),
    notices=("<session_context>", "<state_snapshot>"),
    no_reply="[no response text]",
)
