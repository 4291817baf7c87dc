"""Claude Code: what it adds to prompts, and its transcripts, which are trees that fork where the user rewound."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...records import ASSISTANT, USER
from .transcript import AgentLog, CodingAgent, Fields, Said, Transcript

_NOT_CONVERSATION = ("ismeta", "iscompactsummary", "isapierrormessage")


@dataclass(frozen=True, slots=True)
class _Node:
    parent: str
    before: str
    """The line above it, which stands in for a parent that is lost."""
    reply: str
    """The id that the lines of one reply share."""
    said: Said | None


def _opens_with(head: Fields) -> bool:
    if head.has("role", "messages", "sender", "speaker", "author") or not head.has("type"):
        return False
    return head.has("parentuuid", "leafuuid", "snapshot", "sessionid") and not isinstance(head.get("message"), str)


def _read(transcript: Transcript) -> AgentLog | None:
    log, nodes, leaf, before = AgentLog(), dict[str, _Node](), "", ""
    for place, line in transcript.lines():
        if not (key := line.label("uuid")) or key in nodes or line.get("issidechain") or line.get("teamname"):
            continue
        message, said = line.child("message"), None
        with transcript.faults_at(place):
            said = _said(transcript, line, message)
            if (folder := line.text("cwd")) and folder not in log.folders:
                log.folders.append(folder)
        nodes[key] = _Node(line.label("parentuuid", "logicalparentuuid"), before, message.label("id"), said)
        before, log.session = key, line.label("sessionid") or log.session
        if said or (line.get("type") in (USER, ASSISTANT) and not line.get("ismeta")):
            leaf = key
    if not nodes:
        return None
    log.said = _current_branch(nodes, leaf)
    return log


def _said(transcript: Transcript, line: Fields, message: Fields) -> Said | None:
    if any(map(line.get, _NOT_CONVERSATION)) or message.get("model") == "<synthetic>":
        return None
    if (kind := line.label("type")) in (USER, ASSISTANT):
        return transcript.said(message.get("content"), kind, line.moment())
    attachment = line.child("attachment")
    if attachment.get("type") == "queued_command" and not attachment.get("ismeta"):
        return transcript.said(attachment.get("prompt"), USER, line.moment())
    return None


def _current_branch(nodes: Mapping[str, _Node], key: str) -> list[Said]:
    path: set[str] = set()
    while key in nodes and key not in path:
        path.add(key)
        node = nodes[key]
        key = node.parent if not node.parent or (node.parent in nodes and node.parent not in path) else node.before
    # Parallel tool calls fork the tree in the middle of a reply.
    replies = {nodes[each].reply for each in path} - {""}
    return [node.said for each, node in nodes.items() if node.said and (each in path or node.reply in replies)]


AGENT = CodingAgent(
    "claude-code",
    _opens_with,
    _read,
    home=".claude",
    layouts=("projects/-*/*.jsonl", "projects/?--*/*.jsonl"),
    usual_path="projects/*/*",
    added_tags=("system-reminder", "ide_opened_file", "ide_selection"),
    notices=(
        *("<command-name>", "<command-message>", "<local-command-stdout>", "<local-command-stderr>"),
        *("<bash-input>", "<bash-stdout>", "<task-notification>", "[Request interrupted by user"),
    ),
)
