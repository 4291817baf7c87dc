"""How the config names an MCP server."""

from typing import Self

from pydantic import Field, model_validator

from ..memory.base.validation import Strict


class McpServer(Strict):
    """In `env` and `headers`, $NAME stands for that variable, so that no key need be in the file."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict[str, str])
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict[str, str])

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either 'command' or 'url'")
        return self
