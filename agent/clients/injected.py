"""What a coding agent sends in the user's role, beside the user's own words."""

import re
from collections.abc import Sequence

from ...memory import typed_words
from .side_requests import asks_for_a_chore

# Claude Code and Codex send these to a model, but never to a hook.
_WHOLE_PART = re.compile(
    r"<(local-command-caveat|bash-stderr|teammate-message|user_instructions|user_shell_command"
    r"|subagent_notification|skill|/?image)[ >]"
    r"|# AGENTS\.md instructions|Caveat: The messages below were generated"
    r"|This session is being continued from a previous conversation|Another language model started to solve"
    r"|Base directory for this skill:|Stop hook feedback:|Tool loaded\.$"
)
_COMMAND = ("<command-name>", "<command-message>")


def own_words(parts: Sequence[str]) -> list[str]:
    """What the user wrote of each part of a message."""
    own, is_expansion = list[str](), False
    for part in map(str.strip, parts):
        words = typed_words(part)
        is_injected = is_expansion or _WHOLE_PART.match(part) or _WHOLE_PART.match(words) or asks_for_a_chore(words)
        own.append("" if is_injected else words)
        # A slash command is followed by its output, or by the prompt that it stands for.
        is_expansion = part.startswith(_COMMAND) and "<local-command-" not in part
    return own
