"""What the default chat sends, whole prompts and tool schemas included, as its history grows. No model is called."""

from collections.abc import Callable, Sequence

from ...memory.usage import Usage
from ..models.messages import Message
from .chatter import Chatter
from .rehearsal import in_chat, scratch_session

_TURNS_OF_A_SESSION = 20
_LAST_TURNS = 10


def chat_savings(marks: Sequence[int], advance: Callable[[int], None]) -> list[dict[str, float]]:
    """At each mark: the mean prompt of the last few turns, and the sum of all."""
    chatter = Chatter()
    counts: list[Usage] = []
    with scratch_session() as session:
        for turn in range(max(marks)):
            if turn % _TURNS_OF_A_SESSION == 0:
                session.start_anew()
            [prompt] = in_chat(session, [Message("user", chatter.message()), Message("assistant", chatter.reply())])
            counts.append(prompt.counts)
            advance(1)
    return [_figures(counts[:mark]) for mark in marks]


def _figures(counts: Sequence[Usage]) -> dict[str, float]:
    latest = counts[-max(1, min(_LAST_TURNS, len(counts) // 10)) :]
    now, total = sum(latest, Usage()), sum(counts, Usage())
    return {
        "turns": len(counts),
        "sent": now.sent_tokens / len(latest),
        "full": now.full_context_tokens / len(latest),
        "saving": 1 - now.sent_tokens / now.full_context_tokens,
        "cumulative_saving": 1 - total.sent_tokens / total.full_context_tokens,
        "against_the_session": 1 - total.sent_tokens / total.session_context_tokens,
    }
