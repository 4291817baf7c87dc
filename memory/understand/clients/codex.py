"""Codex: what it adds to prompts, and its transcripts, which it calls rollouts.

Words are read from their events alone: the other lines repeat them among what Codex adds.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from ...records import ANSWER, ASSISTANT, QUESTION, USER
from .transcript import AgentLog, CodingAgent, Event, Fields, Said, Step, Transcript, json_in, texts_in

_SPEAKERS = {"user_message": USER, "agent_message": ASSISTANT, "UserMessage": USER, "AgentMessage": ASSISTANT}
_NOTICES = (
    r"<(environment_context|turn_aborted|user_instructions|user_shell_command|subagent_notification|skill|/?image)[ >]"
    r"|# AGENTS\.md instructions|Another language model started to solve"
)
_FROM_THE_EDITOR = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.M)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.M)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.M)


def _own_part(prompt: str) -> str:
    """The last heading counts, since the selected text before it may hold one too."""
    if not prompt.startswith(_FROM_THE_EDITOR):
        return prompt
    return parts[-1].strip() if len(parts := _REQUEST.split(prompt)) > 1 else ""


def _opens_with(head: Fields) -> bool:
    return head.has("payload") and head.get("type") in ("session_meta", "event_msg", "response_item", "turn_context")


def _read(transcript: Transcript) -> AgentLog | None:
    log, calls, last = AgentLog(), dict[str, Fields](), ("", "", "")
    for place, line in transcript.lines:
        kind, payload = line.get("type"), line.child("payload")
        form = payload.label("type")
        item = payload.child("item") if form == "item_completed" else payload
        with transcript.faults_at(place):
            if kind in ("session_meta", "turn_context") and (folder := payload.text("cwd")) not in ("", *log.folders):
                log.folders.append(folder)
            if kind == "session_meta" and not log.session:  # a fork also has its parent's
                if payload.child("source").has("subagent") or payload.get("threadsource") == "subagent":
                    return None
                log.session, log.forked_from = payload.label("id"), payload.label("forkedfromid")
                log.started, log.branch = line.moment(), payload.child("git").string("branch") or None
            elif kind == "response_item" and form.endswith("_call"):
                calls[payload.label("callid")] = payload
                log.events.append(Step(line.moment()))
            elif kind == "response_item" and (call := calls.pop(payload.label("callid"), None)):
                log.events += _outcome(transcript, call, payload.get("output"), line.moment())
            elif kind == "event_msg" and form == "thread_rolled_back":
                _roll_back(log.events, payload.text("numturns"))
            elif kind == "event_msg" and (speaker := _SPEAKERS.get(item.label("type"))):
                said = transcript.said(item.get("message", "content"), speaker, line.moment())
                # A version that writes both forms of event has each message twice.
                if said and ((speaker, said.text) != last[:2] or form == last[2]):
                    log.events += [said, Step(said.at)] if item.get("phase") == "commentary" else [said]
                    last = speaker, said.text, form
            elif kind == "event_msg":
                log.events += _step(item, line.moment())
    return log


def _step(item: Fields, at: datetime | None) -> Iterator[Step]:
    kind = item.label("type")
    has_failed = item.get("success") is False or item.label("status") in ("failed", "declined")
    if kind in ("patch_apply_end", "FileChange") and not has_failed:
        yield Step(at, tuple(path for path, _ in item.pairs("changes")))
    elif kind in ("exec_command_end", "CommandExecution") and isinstance(code := item.get("exitcode"), int):
        output = item.string("aggregatedoutput", "stdout")
        yield Step(at, command=_command(item.get("command")), has_failed=code != 0, output=output)


def _outcome(transcript: Transcript, call: Fields, result: object, at: datetime | None) -> Iterator[Event]:
    """Read a tool's call with its result, for the versions that keep no event of it."""
    given, output = json_in(call.get("arguments")), "\n".join(texts_in(result))
    details = json_in(output)
    for question in given.children("questions") if call.get("name") == "request_user_input" else ():
        answer = details.child("answers").child(Fields.key(question.label("id"))).get("answers")
        asked = transcript.said(question.string("question"), ASSISTANT, at)
        if asked and (told := transcript.said(", ".join(texts_in(answer)), USER, at)):
            yield from (replace(asked, source=QUESTION), replace(told, source=ANSWER, is_aside=True))
    code = found[1] if (found := _EXIT_CODE.search(output[:500])) else details.child("metadata").get("exitcode")
    command = _command(given.get("command", "cmd"))
    if changed := _PATCHED.findall(call.string("input") or given.string("input") or command):
        yield from [Step(at, tuple(map(str.strip, changed)))] if "Success" in output[:500] else []
    elif command and code is not None:
        yield Step(at, command=command, has_failed=str(code) != "0", output=details.string("output") or output)


def _command(written: object) -> str:
    words = texts_in(written)
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c", "-Command") else " ".join(words)


def _lines_of(items: Sequence[Mapping[str, Any]]) -> Iterator[object]:
    for item in items:
        if kind := {USER: "user_message", ASSISTANT: "agent_message"}.get(str(item.get("role"))):
            yield {"type": "event_msg", "payload": {"type": kind, "message": item.get("content")}}
        else:
            yield {"type": "response_item", "payload": dict(item)}


def _roll_back(events: list[Event], turns: str) -> None:
    if not (turns or "0").isdecimal():
        raise ValueError("'num_turns' should be a whole number")
    prompts = [
        at for at, each in enumerate(events) if isinstance(each, Said) and each.speaker == USER and not each.source
    ]
    if prompts and (count := int(turns or 0)):
        del events[prompts[-count:][0] :]


AGENT = CodingAgent(
    "codex",
    _opens_with,
    _read,
    home=".codex",
    layouts=("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*"),
    usual_path="rollout-*",
    notices=_NOTICES,
    own_part=_own_part,
    file_names=("*.jsonl", "*.jsonl.zst"),
    lines_of=_lines_of,
)
