"""Codex's rollouts. Only their events are read: the other lines repeat the words among what Codex adds."""

from ...records import ASSISTANT, USER
from ..agent_sessions import AgentLog, Said, lines_of, said_in, store_session
from ..chats import Fields
from ..reading import Reading

_SPEAKERS = {"user_message": USER, "agent_message": ASSISTANT, "UserMessage": USER, "AgentMessage": ASSISTANT}


def opens_with(head: Fields) -> bool:
    return head.has("payload") and head.get("type") in ("session_meta", "event_msg", "response_item", "turn_context")


def recognises(reading: Reading) -> bool:
    return opens_with(reading.head)


def read(reading: Reading) -> None:
    log, last_form = AgentLog("codex"), ""
    for place, line in lines_of(reading):
        kind, payload = line.get("type"), Fields.if_any(line.get("payload"))
        with reading.faults_at(place):
            if kind in ("session_meta", "turn_context") and (folder := payload.text("cwd")) not in ("", *log.folders):
                log.folders.append(folder)
            if kind == "session_meta" and not log.session:  # a fork also has its parent's
                if Fields.if_any(payload.get("source")).has("subagent") or payload.get("threadsource") == "subagent":
                    reading.report.skipped["subagent's or empty session"] += 1
                    return
                log.session, log.forked_from = payload.label("id"), payload.label("forkedfromid")
                log.started = line.moment()
            elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
                _roll_back(log.said, payload.text("numturns"))
            elif kind == "event_msg" and (said := _said(line, payload)):
                # A version that writes both forms of event has each message twice.
                is_repeat = any((each.speaker, each.text) == (said.speaker, said.text) for each in log.said[-1:])
                if not is_repeat or payload.label("type") == last_form:
                    log.said.append(said)
                    last_form = payload.label("type")
    store_session(reading, log)


def _said(line: Fields, event: Fields) -> Said | None:
    item = Fields.if_any(event.get("item")) if event.get("type") == "item_completed" else event
    speaker = _SPEAKERS.get(item.label("type"))
    return said_in(item.get("message", "content"), speaker, line.moment()) if speaker else None


def _roll_back(said: list[Said], turns: str) -> None:
    if not (turns or "0").isdecimal():
        raise ValueError("'num_turns' should be a whole number")
    prompts = [index for index, each in enumerate(said) if each.speaker == USER]
    if prompts and (count := int(turns or 0)):
        del said[prompts[-count:][0] :]
