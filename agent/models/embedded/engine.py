"""What the embedded model needs of the library that runs it."""

from typing import Protocol


class ChatTokenizer(Protocol):
    markers: list[str]
    """The texts that stand for special tokens."""
    end: int | None
    """The token that ends a reply."""

    def encode(self, chat: list[dict[str, str]]) -> list[int]:
        """Up to where the reply begins."""
        ...

    def decode(self, tokens: list[int]) -> str:
        """Without the special ones."""
        ...


class Engine(Protocol):
    @property
    def tokenizer(self) -> ChatTokenizer: ...

    def next_token(self, kept: int, tokens: list[int]) -> int:
        """The likeliest after the first `kept` of those that it has read, and then `tokens`."""
        ...
