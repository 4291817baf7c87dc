"""Every setting and its default, grouped by the part that reads it. config.yaml says what each one is for."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from platformdirs import user_config_path, user_data_path
from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ...memory import MemorySettings, Via
from ...memory.base.git import checkout_of
from ...memory.base.locations import is_url, without_password
from ...memory.base.validation import CommaSeparated, Strict
from ...tools.mcp_settings import McpServer

if TYPE_CHECKING:
    from ...memory import Memory, Mode
    from ...memory.base.git import Checkout

EMBEDDED = "embedded"
SMALL_WINDOW = 1_000

_TYPED_AT = ("chat", "ask", "task", "command")


def _http_url(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("it should start with http:// or https://")
    if "@" in url.split("/")[2]:
        raise ValueError("it should hold no user name or password. Put the key in the provider's variable")
    return url


def _origin(written: str) -> str:
    origin = written.lower().removesuffix("/")
    if not re.fullmatch(r"([a-z][\w+.-]*://)?([\w.-]+|\[[\da-f:]+\])(:\d+)?", origin):
        raise ValueError("each should be one origin, such as https://chat.example.org, or one host name, with no *")
    return origin


Origin = Annotated[str, AfterValidator(_origin)]
Url = Annotated[str, AfterValidator(_http_url)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[tuple[str, ...], CommaSeparated]
Chore = Literal["keywords", "importance", "summaries", "supersession"]


class Price(Strict):
    """Dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class ModelSettings(Strict):
    model: Name | None = None
    api_base: Url | None = None
    temperature: NonNegativeFloat | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    context_window: PositiveInt | None = None
    max_reply_tokens: PositiveInt | None = None
    prices: dict[str, Price] = Field(default_factory=dict[str, Price])
    retries: NonNegativeInt = 3
    stall_timeout: PositiveFloat = 120
    reply_timeout: PositiveFloat = 900
    helper_minutes: NonNegativeFloat = 10

    @property
    def is_embedded(self) -> bool:
        return (self.model or EMBEDDED).split("/")[0] == EMBEDDED


class PromptSettings(Strict):
    system: str | None = None
    recent_tokens: NonNegativeInt | None = None
    step_tokens: PositiveInt = 8_000
    agents_md: bool = True


class LimitSettings(Strict):
    max_steps: PositiveInt = 100
    max_cost: NonNegativeFloat | None = None
    monthly_budget: NonNegativeFloat | None = None


class ToolSettings(Strict):
    tools: Names | None = None
    allow: Names = ()
    tool_modules: Names = ()
    mcp_servers: dict[str, McpServer] = Field(default_factory=dict[str, McpServer])
    shell_env: Names = ()
    tool_timeout: PositiveFloat = 120


class ServerSettings(Strict):
    serve_models: Names = ()
    serve_origins: Annotated[tuple[Origin, ...], CommaSeparated] = ()
    serve_tokens: dict[str, Name] = Field(default_factory=dict[str, str], repr=False)


class StoreSettings(Strict):
    store: str | None = Field(default=None, repr=False)
    user: Name = "default"
    scope: str | None = None
    scopes: dict[str, Name] = Field(default_factory=dict[str, str])
    paused: Names = ()
    agents_see: Literal["code", "all"] = "code"
    model_upkeep: Annotated[tuple[Chore, ...], CommaSeparated] = ()
    preset: Literal["adaptive", "paper"] = "adaptive"
    memory: MemorySettings = Field(default_factory=MemorySettings)

    @property
    def location(self) -> str:
        """Return the store's path, or its URL, which may hold a password. For a message, use `store_name`."""
        if self.store and is_url(self.store):
            return self.store
        return str(path.absolute() if is_url(path := self.store_path) else path)  # a Path drops the ./ that marked it

    @property
    def store_name(self) -> str:
        return without_password(self.location)

    @property
    def store_path(self) -> Path:
        """Return the store's file. With PostgreSQL, return the place that a file would have."""
        path = self.store if self.store and not is_url(self.store) else _home(user_data_path) / "memory.db"
        return Path(path).expanduser()

    @property
    def locks_path(self) -> Path:
        return self.store_path.with_name(f"{self.store_path.name}-locks")

    def open_memory(self, *, embeds: bool = True, may_export: bool = True) -> "Memory":
        from ...memory import Memory

        backlog = self.store_path.with_name("backlog") if is_url(self.location) else None
        return Memory.open_for_command(
            self.location, self.user, self.scope, self.memory, embeds=embeds, may_export=may_export, backlog=backlog
        )

    def open_here(self, door: str = "command", mode: "Mode" = "save", *, is_piped: bool = False) -> "Memory":
        """Open the memory in the working folder's project. What the user types there is for its coding agents too."""
        is_chat = door in _TYPED_AT and door != "command" and not is_piped
        via = Via(door, reach="project" if door in _TYPED_AT else "chats", is_chat=is_chat)
        return self.open_memory().through(via, None if is_outside_projects() else checkout_of(Path()), mode)

    def for_client(
        self, memory: "Memory", via: Via, checkout: "Checkout | None" = None, mode: "Mode" = "save"
    ) -> "Memory":
        """Return the memory as another program gets it. A coding agent gets code matters alone."""
        return memory.through(via, checkout, mode, code_only=via.reach == "agents" and self.agents_see == "code")


class Settings(StoreSettings, ServerSettings, ToolSettings, LimitSettings, PromptSettings, ModelSettings):
    """All settings. The groups share one level of names."""


def folders_path() -> Path:
    return _home(user_data_path) / "folders.json"


def empty_folder() -> Path:
    """Return the folder for a chat that belongs to no project."""
    return _home(user_data_path) / "workspace"


def is_outside_projects() -> bool:
    return Path().resolve() == empty_folder().resolve()


def hook_notes_folder() -> Path:
    return _home(user_data_path) / "sessions"


def default_config_path() -> Path:
    return _home(user_config_path) / "config.yaml"


def hook_fault_path() -> Path:
    """Return the file for a hook's last fault. It is not in the store, since the store may be what failed."""
    return _home(user_data_path) / "hook-fault.txt"


def _home(platform_folder: Callable[[str, Literal[False]], Path]) -> Path:
    home = os.environ.get("CAMER_HOME")
    return Path(home).expanduser() if home else platform_folder("camer", False)
