"""A settings file's text, edited without touching the rest of it."""

from typing import Any, Protocol

Keys = tuple[str | int, ...]


class Document(Protocol):
    """Making one from text that is not valid raises ValueError."""

    @property
    def text(self) -> str: ...

    @property
    def data(self) -> dict[str, Any]: ...

    def put(self, keys: Keys, value: Any) -> None:
        """Its parent must exist. The index after a list's last appends."""

    def remove(self, keys: Keys) -> None: ...

    def has_comment(self, keys: Keys) -> bool: ...
