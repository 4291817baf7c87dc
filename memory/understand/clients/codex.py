"""Codex: what it adds to prompts, and its transcripts, which it calls rollouts.

Only their events are read: the other lines repeat the same words among what Codex adds.
"""

from ...records import ASSISTANT, USER
from .transcript import AgentLog, CodingAgent, Fields, Said, Transcript

_SPEAKERS = {"user_message": USER, "agent_message": ASSISTANT, "UserMessage": USER, "AgentMessage": ASSISTANT}


def _opens_with(head: Fields) -> bool:
    return head.has("payload") and head.get("type") in ("session_meta", "event_msg", "response_item", "turn_context")


def _read(transcript: Transcript) -> AgentLog | None:
    log, last_form = AgentLog(), ""
    for place, line in transcript.lines():
        kind, payload = line.get("type"), line.child("payload")
        with transcript.faults_at(place):
            if kind in ("session_meta", "turn_context") and (folder := payload.text("cwd")) not in ("", *log.folders):
                log.folders.append(folder)
            if kind == "session_meta" and not log.session:  # a fork also has its parent's
                if payload.child("source").has("subagent") or payload.get("threadsource") == "subagent":
                    return None
                log.session, log.forked_from = payload.label("id"), payload.label("forkedfromid")
                log.started = line.moment()
            elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
                _roll_back(log.said, payload.text("numturns"))
            elif kind == "event_msg" and (said := _said(transcript, line, payload)):
                # A version that writes both forms of event has each message twice.
                is_repeat = any((each.speaker, each.text) == (said.speaker, said.text) for each in log.said[-1:])
                if not is_repeat or payload.label("type") == last_form:
                    log.said.append(said)
                    last_form = payload.label("type")
    return log


def _said(transcript: Transcript, line: Fields, event: Fields) -> Said | None:
    item = event.child("item") if event.get("type") == "item_completed" else event
    speaker = _SPEAKERS.get(item.label("type"))
    return transcript.said(item.get("message", "content"), speaker, line.moment()) if speaker else None


def _roll_back(said: list[Said], turns: str) -> None:
    if not (turns or "0").isdecimal():
        raise ValueError("'num_turns' should be a whole number")
    prompts = [index for index, each in enumerate(said) if each.speaker == USER]
    if prompts and (count := int(turns or 0)):
        del said[prompts[-count:][0] :]


AGENT = CodingAgent(
    "codex",
    _opens_with,
    _read,
    home=".codex",
    layouts=("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*"),
    usual_path="rollout-*",
    file_names=("*.jsonl", "*.jsonl.zst"),
    notices=("<environment_context>", "<turn_aborted>"),
)
