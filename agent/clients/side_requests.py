"""Requests that a client makes for itself, such as for a chat's title. When in doubt, a message is the user's."""

import re
from collections.abc import Sequence
from datetime import timedelta

from ...memory import Exchange
from ...memory.base.secrets import mask
from ..models.messages import Message

JUST_NOW = timedelta(minutes=5)

# Open WebUI asks for search queries before there is an exchange to quote. Its prompt for a real question only
# starts the same way.
_WHOLE_FRAME = re.compile(r"\s*### Task:.*<chat_history>\s*(?:USER|ASSISTANT|SYSTEM):.*</chat_history>\s*", re.S)
# LibreChat and Continue can quote just one side.
_ASKS_FOR_A_TITLE = re.compile(
    r"\s*(Provide a concise, 5-word|Analyze this conversation and provide|Given the following\W+ please reply with)"
)
# How the instructions for Claude Code's titles, checks and subagents begin.
_INSTRUCTS_A_CHORE = re.compile(
    r"^(Analyze if this message indicates a new conversation topic|Generate a (concise|short)\b.{0,40}\btitle"
    r"|Summarize this coding conversation|You are a helpful AI assistant tasked with summarizing conversations"
    r"|Your task is to process Bash commands|Extract any file paths that this command"
    r"|You are an assistant for performing a web search|You are an agent for Claude Code"
    r"|You are a (file search specialist|software architect and planning specialist) for Claude Code)",
    re.M,
)
_OPENING = 500
# Claude Code and Codex ask for these in the user's role.
_ASKS_FOR_A_CHORE = re.compile(
    r"\s*(Your task is to create a detailed summary of|CRITICAL: Respond with TEXT ONLY|\[SUGGESTION MODE"
    r"|Please write a 5-10 word title|Web page content:\s+---|You are performing a CONTEXT CHECKPOINT COMPACTION)"
)
_LABELS_OF_A_REPLY = ("assistant", "ai", "bot", "model", "response", "answer", "content")
_TELLING_WORDS, _COMPARED_WORDS = 5, 12
_LONGEST = 400_000


def could_be_side_request(messages: Sequence[Message]) -> bool:
    roles = [message.role for message in messages if not message.instructs]
    return roles == ["user"] and messages[-1].role == "user" and len(messages[-1].content) <= _LONGEST


def is_side_request(text: str, relayed: Sequence[Exchange], chat: str | None) -> bool:
    """It quotes both sides of an exchange that was just relayed. Someone may paste a reply alone into a new chat."""
    if text.rstrip().endswith("</chat_history>") and _WHOLE_FRAME.fullmatch(text):
        return True
    quoting, asks_for_a_title = _spaced(_words(mask(text))) if relayed else "", _ASKS_FOR_A_TITLE.match(text)
    for exchange in relayed:
        if exchange.text_of("user") == mask(text).strip():
            continue  # a second try
        message, reply = (_words(exchange.text_of(speaker))[:_COMPARED_WORDS] for speaker in ("user", "assistant"))
        # A few words turn up in any text, so those count only after a label.
        labels = [list[str]()] if len(reply) >= _TELLING_WORDS else [[label] for label in _LABELS_OF_A_REPLY]
        reply_at = max(quoting.rfind(_spaced([*label, *reply])) for label in labels) if reply else -1
        message_at = quoting.find(_spaced(message)) if message else -1
        if 0 <= message_at < reply_at or (asks_for_a_title and max(message_at, reply_at) >= 0):
            return True
        if reply_at >= 0 and exchange.session == chat:  # a new chat would have a new id
            return True
    return False


def asks_for_a_chore(text: str) -> bool:
    return _ASKS_FOR_A_CHORE.match(text) is not None


def is_agents_own(messages: Sequence[Message]) -> bool:
    """A coding agent's chore or subagent, or work that it took up by itself once the user had their answer."""
    if (latest := max((at for at, each in enumerate(messages) if each.role == "user"), default=None)) is None:
        return True
    following = messages[latest + 1 :]
    return (
        any(each.role == "system" and _INSTRUCTS_A_CHORE.search(each.content, 0, _OPENING) for each in messages)
        or any(each.instructs and asks_for_a_chore(each.content) for each in following)
        or any(each.role == "assistant" and not each.tool_calls for each in following[:-1])
    )


def _words(text: str) -> list[str]:
    """Whatever markup or JSON escapes the client put around them."""
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())


def _spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "
