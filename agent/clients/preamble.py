"""What a client sends with every request in the shape of a conversation: examples, files, a map of the repository."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from ...memory import without_boilerplate
from ..models.messages import Message

# As aider words them.
_END_OF_EXAMPLES = "I switched to a new code base"
_FILES = ("Here are some READ ONLY files", "Here are summaries of some files", "I have *added these files to the chat*")
_NO_FILES = ("I am not sharing any files", "Don't try and edit any existing code")

_ACKNOWLEDGES = re.compile(r"(ok|okay|understood|got it|acknowledged)\b[^?\n]{0,200}", re.I)
_SHORTEST_REMINDER = 80


def with_preamble_marked(messages: Sequence[Message], was_said: Callable[[str], bool]) -> list[Message]:
    """A client gives each such message a canned reply, so any file that is answered so, but never by us, counts."""
    marked, examples_end = list(messages), 0
    for index, (message, reply) in enumerate(pairwise(messages)):
        if (message.role, reply.role) != ("user", "assistant") or not _ACKNOWLEDGES.fullmatch(reply.content.strip()):
            continue
        text = message.content.lstrip()
        if text.startswith(_END_OF_EXAMPLES) and not examples_end and not was_said(message.spoken):
            examples_end = index + 2
        elif text.startswith((*_FILES, *_NO_FILES)) or ("\n```" in text and not was_said(message.spoken)):
            marked[index : index + 2] = _marked([message, reply])
    return [*_marked(marked[:examples_end]), *marked[examples_end:]]


def without_reminder(message: str, earlier: Sequence[Message]) -> str:
    """Some clients end the user's message with a part of their instructions, and some wrap it in boilerplate.

    One that is all boilerplate stays whole, to hold its exchange's place in the transcript. It gives no memory.
    """
    instructions = "\n".join(each.content for each in earlier[:2] if each.instructs)
    end = len(message)
    while (start := message.rfind("\n\n", 0, end)) > 0 and message[start:].strip() in instructions:
        end = start
    message = message[:end].rstrip() if len(message) - end >= _SHORTEST_REMINDER else message
    return without_boilerplate(message) or message


def _marked(messages: Sequence[Message]) -> list[Message]:
    return [replace(message, is_preamble=True) for message in messages]
