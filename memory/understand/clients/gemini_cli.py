"""Gemini CLI: what it adds to prompts, and its transcripts.

A transcript is a log of changes to a list of messages, or in older versions the list itself.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from ...records import ANSWER, ASSISTANT, QUESTION, USER
from .transcript import AgentLog, CodingAgent, Event, Fields, Said, Step, Transcript, json_in, texts_in

_SPEAKERS = {"user": USER, "gemini": ASSISTANT}
_CANNED_REPLY = "Got it. Thanks for the additional context!"
_AT_ONCE, _MOST_REWRITTEN = timedelta(seconds=1), 500
_FILES_FOLLOW = "--- Content from referenced files ---"
_ASKS_FOR_HELP = re.compile(r"\?\w*")
_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.M)

_Messages = dict[str, tuple[Said | None, list[Event]]]
"""Each one's words and tool calls by its id, in order. One with neither can still be rewound to."""


def _own_part(prompt: str) -> str:
    return prompt.partition(_FILES_FOLLOW)[0].strip()


def _opens_with(head: Fields) -> bool:
    return head.has("sessionid") and head.has("projecthash")


def _read(transcript: Transcript) -> AgentLog | None:
    head, file = transcript.head, transcript.file
    if head.get("kind") == "subagent" or file.parent.parent.name == "chats" != file.parent.name:
        return None
    messages: _Messages = {}
    for place, line in transcript.lines:
        if (target := line.label("rewindto")) in messages:
            while messages.popitem()[0] != target:
                pass
        with transcript.faults_at(place):
            # A compaction's list lacks the early turns, so it is merged in.
            listed = (line.child("set") if line.has("set") else line).listed("messages")
            for message in (line, *map(Fields.if_any, listed)):
                with transcript.faults_at(place):
                    _put(transcript, messages, message, is_relisted=line.has("set"))
    events = [
        event
        for said, calls in messages.values()
        for event in (*([said] if said and said.text != _CANNED_REPLY else []), *calls)
    ]
    return AgentLog(head.label("sessionid"), _folders(transcript) if transcript.is_whole else [], events)


def _put(transcript: Transcript, messages: _Messages, message: Fields, *, is_relisted: bool) -> None:
    if not (key := message.label("id")) or (is_relisted and key in messages):
        return
    speaker, at, said = _SPEAKERS.get(message.label("type")), message.moment(), None
    if speaker:
        sent, typed = (transcript.said(message.get(each), speaker, at) for each in ("content", "displaycontent"))
        said = replace(typed, misread_as=sent.misread_as) if sent and typed else sent or typed
    if said and speaker == USER and (_ASKS_FOR_HELP.fullmatch(said.text) or "<state_snapshot>" in said.text):
        said = replace(said, text="")
    calls = [event for call in message.children("toolcalls") for event in _call(transcript, call, at)]
    if key not in messages and _is_rewritten(messages, at, is_relisted=is_relisted):
        known = ((each.speaker, each.text) for each, _ in messages.values() if each)
        if not (said and transcript.is_whole) or (said.speaker, said.text) in known:
            said, calls = None, []
    earlier = messages.get(key, (None,))[0]
    messages[key] = replace(said, at=earlier.at) if said and earlier else said, calls


def _is_rewritten(messages: _Messages, at: datetime | None, *, is_relisted: bool) -> bool:
    """Whether a compaction wrote this. It writes a summary, a canned reply and the latest turns again, all at once."""
    latest = (each for each, _ in islice(reversed(messages.values()), _MOST_REWRITTEN) if each)
    canned = next((each.at for each in latest if each.text == _CANNED_REPLY), None)
    return is_relisted or bool(canned and at and abs(at - canned) < _AT_ONCE)


def _call(transcript: Transcript, call: Fields, at: datetime | None) -> Iterator[Event]:
    name, given, status = call.label("name"), call.child("args"), call.label("status")
    results = call.children("result") if isinstance(call.get("result"), list) else []
    output = "\n".join(each.child("functionresponse").child("response").string("output") for each in results)
    if name in ("replace", "write_file") and status == "success":
        yield Step(at, (given.string("filepath"),))
    elif name == "run_shell_command" and status in ("success", "error"):
        has_failed = status == "error" or bool(_FAILED.search(output))
        yield Step(at, command=given.string("command"), has_failed=has_failed, output=output)
    else:
        yield Step(at)
    for number, question in enumerate(given.children("questions") if name == "ask_user" else ()):
        asked = transcript.said(question.string("question"), ASSISTANT, at)
        answer = ", ".join(texts_in(json_in(output).child("answers").get(str(number))))
        if asked and (told := transcript.said(answer, USER, at)):
            yield from (replace(asked, source=QUESTION), replace(told, source=ANSWER, is_aside=True))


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
    notices="<(session_context|state_snapshot)>",
    own_part=_own_part,
    file_names=("*.jsonl", "session-*.json"),
    added_tags=("hook_context",),
    no_reply="[no response text]",
)
