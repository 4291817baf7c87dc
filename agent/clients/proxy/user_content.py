"""The parts of a message in the user's role, in the Messages and the Responses API alike."""

from collections.abc import Sequence

from ...models.messages import Message, Wire, parts_of
from ..injected import own_words


def user_messages(original: Wire) -> list[Message]:
    """What the client put in, as instructions, and then the user's own words, if there are any."""
    texts = _texts(parts_of(original))
    own = own_words(texts)
    injected = [
        Message("developer", text.replace(words, "", 1) if words in text else text[len(words) :])
        for text, words in zip(texts, own, strict=True)
        if text.strip() != words
    ]
    if words := "\n".join(filter(None, own)):
        return [*injected, Message("user", words, original=original)]
    return injected or [Message("developer", "")]  # an image alone still ends the exchange before it


def with_block(original: Wire, block: str, kind: str) -> Wire:
    """As a part of its own, just before the user's words, so that the client's parts and their marks stay."""
    content = original["content"]
    parts = [{"type": kind, "text": content}] if isinstance(content, str) else parts_of(original)
    after_results = max((at + 1 for at, part in enumerate(parts) if part.get("type") == "tool_result"), default=0)
    at = max(after_results, next(at for at, words in enumerate(own_words(_texts(parts))) if words))
    return original | {"content": [*parts[:at], {"type": kind, "text": block}, *parts[at:]]}


def blocks_by_original(messages: Sequence[Message]) -> dict[int, str]:
    return {id(message.original): message.introduction for message in messages if message.introduction}


def _texts(parts: Sequence[Wire]) -> list[str]:
    return [text if isinstance(text := part.get("text"), str) else "" for part in parts]
