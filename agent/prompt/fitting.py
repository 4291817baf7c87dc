"""Makes a prompt fit the model's window, by taking out what is missed least."""

from ..models.messages import Prompt
from .builder import SHARES, Parts, build


def fitted(parts: Parts) -> Prompt:
    """The fullest prompt that leaves room for a reply, where the model's window is known."""
    prompt, window = build(parts), parts.profile.window
    while window and prompt.counts.sent_tokens > 0.9 * window and shrink(parts):
        prompt = build(parts)
    return prompt


def shrink(parts: Parts) -> bool:
    """Make the next prompt smaller. False if nothing is left to take out."""
    before, window = build(parts).counts.sent_tokens, parts.window()
    parts.room = window.tokens // 2
    while len(parts.window().kept) > 1 and build(parts).counts.sent_tokens >= before:  # its outline can be as long
        parts.room //= 2
    if build(parts).counts.sent_tokens < before or parts.steps.retire(0):
        return True
    while parts.overflows + 1 < len(SHARES):
        parts.overflows += 1
        if build(parts).counts.sent_tokens < before:
            return True
    return False
