"""Claude Code: what it adds to prompts, and its transcripts, which are trees that fork where the user rewound."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from ...records import ANSWER, ASSISTANT, PLAN, QUESTION, USER
from .transcript import AgentLog, CodingAgent, Event, Fields, Said, Step, Transcript, texts_in

_NOT_CONVERSATION = ("ismeta", "iscompactsummary", "isapierrormessage")
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_NOTICES = (
    r"<(local-command-\w+|bash-(input|stdout|stderr)|task-notification|command-(name|message))>"
    r"|(Another Claude session sent a message.{0,100}\s+)?<((agent|teammate|cross-session)-message|channel source=)"
    r"|\[Request interrupted by user|Caveat: The messages below were generated|Stop hook feedback:|Tool loaded\.$"
    r"|This session is being continued from a previous conversation|Base directory for this skill:"
)
_COMMAND = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_PASTE_TAG = re.compile(r'\n?</?pasted_content id="[^"\n]{0,100}">\n?')
_PLAN = re.compile(r"Implement the following plan:\s*\n")
_AFTER_A_PLAN = "\n\nIf you need specific details from before exiting plan mode"
# Anchored, and only in an error: a file or a page can hold these words too, and must not get to speak as the user.
_REFUSAL = re.compile(r"(?:The user doesn.t want.{0,400}?\s*)?To tell you how to proceed, the user said:")
_AFTER_A_REFUSAL = "\n\nNote: The user's next message may"
_ANSWER = re.compile(r'"(.*?)"(?:, "|\.? (?:You can|selected|user notes)|\.?$)', re.S)
_QUEUED = re.compile(
    r"(?:<system-reminder>\s*)?The user sent (?:a new|the following) message[^:\n]{0,60}:\s(.*?)"
    r"(?:\n\n(?:IMPORTANT|Please address|This is how)[^\n]*)?\s*(?:</system-reminder>\s*)?\Z",
    re.S,
)
_WORK_ID = re.compile(r"<(?:task|tool-use)-id>([^<]{1,100})</")


def plan_in(prompt: str) -> str:
    """Return the plan in a prompt that Claude Code makes of one that the user has approved."""
    return prompt[found.end() :].partition(_AFTER_A_PLAN)[0].strip() if (found := _PLAN.match(prompt)) else ""


def _words_in_result(result: object) -> str:
    """Return what the user typed when they refused the tool call that this is the result of."""
    block = Fields.if_any(result)
    text = "\n".join(texts_in(block.get("content"))) if block.get("iserror") else ""
    return text[found.end() :].partition(_AFTER_A_REFUSAL)[0].strip() if (found := _REFUSAL.match(text)) else ""


def work_named_in(notice: str) -> tuple[str, ...]:
    return tuple(_WORK_ID.findall(notice)) if notice.startswith("<task-notification>") else ()


def _own_part(prompt: str) -> str:
    """Write a slash command as it was typed, and set a paste apart with a fence."""
    if prompt.startswith("<command-") and (name := _COMMAND.search(prompt)):
        words = prompt.partition("<command-args>")[2].rpartition("</command-args>")[0]
        prompt = f"/{name[1].strip()} {words.strip()}".strip()
    if not _PASTE_TAG.search(prompt):
        return prompt
    fence = "`" * (1 + max(map(len, re.findall("``+", prompt)), default=2))
    return _PASTE_TAG.sub(f"\n{fence}\n", prompt).strip()


@dataclass(frozen=True, slots=True)
class _Node:
    parent: str
    before: str
    """The line above it, which stands in for a parent that is lost."""
    reply: str
    """The id that the lines of one reply share, and their tools' results."""
    events: list[Event]


def _opens_with(head: Fields) -> bool:
    if head.has("role", "messages", "sender", "speaker", "author") or not head.has("type"):
        return False
    return head.has("parentuuid", "leafuuid", "snapshot", "sessionid") and not isinstance(head.get("message"), str)


def _read(transcript: Transcript) -> AgentLog | None:
    log, nodes, leaf, before = AgentLog(), dict[str, _Node](), "", ""
    lines = _Lines(transcript)
    for place, line in transcript.lines:
        kind, key = line.label("type"), line.label("uuid")
        if key in nodes or line.get("issidechain") or line.get("teamname"):
            continue
        if not (key or kind in (USER, ASSISTANT)):
            with transcript.faults_at(place):
                lines.note_queue(line)
            continue
        events, reply = list[Event](), line.child("message").label("id")
        with transcript.faults_at(place):
            events, reply = lines.read(line)
            if (folder := line.text("cwd")) and folder not in log.folders:
                log.folders.append(folder)
        log.branch = line.string("gitbranch") or log.branch
        parent = line.label("parentuuid", "logicalparentuuid") if key else before
        nodes[key := key or place] = _Node(parent, before, reply, events)
        before, log.session = key, line.label("sessionid") or log.session
        if events or (kind in (USER, ASSISTANT) and not line.get("ismeta")):
            leaf = key
    if not nodes:
        return None
    log.events = _without_second_copies([*_current_branch(nodes, leaf), *lines.queued])
    log.folders = list(dict.fromkeys([*started_in(transcript.file.parent.name, log.folders), *log.folders]))
    return log


class _Lines:
    """Reads lines in order. A tool's result needs its call, and a queued message the place where the agent got it."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, tuple[Fields, str]] = {}
        self.queued: list[Said] = []

    def note_queue(self, line: Fields) -> None:
        operation = line.get("type") == "queue-operation" and line.get("operation")
        if operation == "enqueue" and (said := self._transcript.said(line.get("content"), USER, line.moment())):
            self.queued += [replace(said, is_aside=True)] if said.text else []
        elif operation == "popAll":  # the user took them back to edit them
            self.queued = []

    def read(self, line: Fields) -> tuple[list[Event], str]:
        """Return a line's events, and the id of the reply that it belongs to."""
        message, at, read = line.child("message"), line.moment(), self._transcript.said
        content, reply, kind = message.get("content"), message.label("id"), line.label("type")
        blocks = message.listed("content") if isinstance(message.get("content"), list) else []
        if any(map(line.get, _NOT_CONVERSATION)) or message.get("model") == "<synthetic>":
            is_notice = kind == USER and line.get("ismeta") and (said := read(content, USER, at)) and not said.text
            return [Said(USER, "", at)] if is_notice else [], reply
        if kind == ASSISTANT:
            calls = [each for each in map(Fields.if_any, blocks) if each.get("type") == "tool_use"]
            self._calls |= {each.label("id"): (each, reply) for each in calls}
            return [
                *filter(None, [read(content, kind, at)]),
                *(Step(at, ids=(each.label("id"),)) for each in calls),
            ], reply
        results = [each for each in blocks if Fields.if_any(each).get("type") == "tool_result"]
        events = [event for each in results for event in self._result(each, line)]
        attachment = line.child("attachment")
        is_queued = attachment.get("type") == "queued_command" and not attachment.get("ismeta")
        said = read(attachment.get("prompt") if is_queued else content if kind == USER else None, USER, at)
        if said and (plan := line.string("plancontent")) and (own := read(plan, ASSISTANT, at)):
            said = replace(own, source=PLAN, misread_as=said.text)
        if results or said:
            # What is still queued has reached the agent by now, unless this very line brings it.
            events += (each for each in self.queued if not (said and each.text in said.text))
            self.queued = []
        events += [replace(said, is_aside=is_queued or bool(results))] if said else []
        asked_in = (self._calls.get(Fields.if_any(each).label("tooluseid"), (None, ""))[1] for each in results)
        return events, next(asked_in, reply)

    def _result(self, result: object, line: Fields) -> Iterator[Event]:
        block, at, details = Fields.if_any(result), line.moment(), line.child("tooluseresult")
        call = self._calls.get(block.label("tooluseid"), (Fields({}), ""))[0]
        name, given, output = call.label("name"), call.child("input"), "\n".join(texts_in(block.get("content")))
        if words := _words_in_result(result):
            yield from (replace(each, is_aside=True) for each in filter(None, [self._transcript.said(words, USER, at)]))
        answers = details.pairs("answers") or _answers_in(output, given)
        for question, answer in answers if name in ("", "AskUserQuestion") else ():
            asked = self._transcript.said(question, ASSISTANT, at)
            if asked and (told := self._transcript.said(", ".join(texts_in(answer)), USER, at)):
                yield from (replace(asked, source=QUESTION), replace(told, source=ANSWER, is_aside=True))
        if name in _EDITS and not block.get("iserror"):
            yield Step(at, (given.string("filepath", "notebookpath"),))
        elif name == "Bash" and not (output.startswith("The user doesn") or given.get("runinbackground")):
            yield Step(at, command=given.string("command"), has_failed=bool(block.get("iserror")), output=output)
        if work := details.string("agentid", "backgroundtaskid", "taskid"):
            yield Step(at, ids=(work,))


def _answers_in(result: str, call: Fields) -> list[tuple[str, str]]:
    """Return the user's answers from the words in which the model is given them: "question"="answer", and so on."""
    asked = call.children("questions") if isinstance(call.get("questions"), list) else []
    questions = [each.string("question") for each in asked]
    found = ((each, _ANSWER.match(result.partition(f'"{each}"=')[2])) for each in questions if each)
    return [(question, answer[1]) for question, answer in found if answer]


def _lines_of(messages: Sequence[Mapping[str, Any]]) -> Iterator[object]:
    for message in map(Fields.if_any, messages):
        kind, content = message.label("role"), message.get("content")
        if kind == ASSISTANT:
            yield {"type": kind, "message": {"content": content}}
            continue
        blocks = message.listed("content") if isinstance(message.get("content"), list) else []
        results = [each for each in blocks if Fields.if_any(each).get("type") == "tool_result"]
        yield from [{"type": USER, "message": {"content": results}}] if results else []
        texts = texts_in(content)
        for queued in filter(None, map(_QUEUED.match, texts)):
            yield {"type": "queue-operation", "operation": "enqueue", "content": queued[1]}
        # What follows a slash command is the prompt that it stands for.
        own: list[str] = [text for before, text in zip(["", *texts], texts, strict=False) if not is_expanded(before)]
        plan = next((found for text in own if (found := plan_in(text))), "")
        yield from [{"type": USER, "message": {"content": own}, "planContent": plan}] if kind == USER else []


def is_expanded(part: str) -> bool:
    """Tell whether a part of a message is a slash command, and the next part is what that stands for."""
    return part.lstrip().startswith(("<command-name>", "<command-message>")) and "<local-command-" not in part


def _without_second_copies(events: Sequence[Event]) -> list[Event]:
    """A message that is typed mid-turn can stand in the queue, in each refused call, and then as a prompt."""
    kept: list[Event | None] = []
    asides: dict[str, int] = {}
    for event in events:
        if isinstance(event, Said) and event.speaker == USER and event.text and not event.source:
            if event.is_aside and asides.setdefault(event.text, len(kept)) < len(kept):
                continue
            if not event.is_aside:
                if event.text in asides:
                    kept[asides[event.text]] = None
                asides = {}
        kept.append(event)
    return list(filter(None, kept))


def _current_branch(nodes: Mapping[str, _Node], key: str) -> list[Event]:
    path: set[str] = set()
    while key in nodes and key not in path:
        path.add(key)
        node = nodes[key]
        key = node.parent if not node.parent or (node.parent in nodes and node.parent not in path) else node.before
    # Parallel tool calls fork the tree in the middle of a reply.
    replies = {nodes[each].reply for each in path} - {""}
    return [event for each, node in nodes.items() if each in path or node.reply in replies for event in node.events]


def started_in(name: str, folders: Sequence[str]) -> list[str]:
    """Return the folder that the session began in. A line's own follows the agent's `cd`, but the file's does not."""
    paths = (PurePosixPath(each) if each.startswith("/") else PureWindowsPath(each) for each in folders)
    around = (str(each) for path in paths for each in (path, *path.parents))
    return [each for each in around if folder_name(each) == name.lower()][:1]


def folder_name(path: str) -> str:
    """Return the name of the folder in which Claude Code keeps a project's files, in lower case."""
    return re.sub("[^a-z0-9]", "-", path.lower())


AGENT = CodingAgent(
    "claude-code",
    _opens_with,
    _read,
    home=".claude",
    layouts=("projects/-*/*.jsonl", "projects/?--*/*.jsonl"),
    usual_path="projects/*/*",
    notices=_NOTICES,
    own_part=_own_part,
    added_tags=("system-reminder", "ide_opened_file", "ide_selection"),
    notes="projects/*/memory/*.md",
    lines_of=_lines_of,
)
