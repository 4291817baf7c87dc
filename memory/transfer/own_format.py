"""The lines of camer's own export. A released field never changes its meaning."""

import base64
from datetime import datetime
from typing import Annotated, Any, Literal, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from ..base.media import Media
from ..base.text import MAX_CHARACTERS, storable
from ..base.timestamps import parse_timestamp
from ..base.validation import validate
from ..records import Reach, Status, Via
from ..settings import Share
from ..store.standing import Privacy, State

PLAIN, FULL = 1, 3
"""Versions. A plain export keeps the first, so that every release can read it. All others use the latest."""

Moment = Annotated[datetime, BeforeValidator(parse_timestamp)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Label = Annotated[str, AfterValidator(storable)]
Hex = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}$")]
Stamp = Annotated[int, Field(ge=0, lt=2**62)]
Bytes = Annotated[
    bytes,
    BeforeValidator(lambda given: base64.b64decode(given, validate=True) if isinstance(given, str) else given),
    PlainSerializer(lambda content: base64.b64encode(content).decode(), when_used="json"),
]
Link = tuple[Label, Hex]
"""A memory's scope and fingerprint, by which any store can find it."""


class _Line(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


class Header(_Line):
    camer_export: int = PLAIN
    clock: Count
    memories: Count
    exchanges: Count | None = None
    store: str | None = None
    """The mark of the store and user that wrote the file. Only they replace it."""
    author: Label | None = None
    """Set in one project's export, which is for someone else."""
    project: Hex | None = None
    """The alias that all clones of that project have."""


class _Arrival(_Line):
    """The way by which something came in. Earlier releases did not note it."""

    door: Label = ""
    client: Label | None = None
    reach: Reach = "chats"

    @property
    def via(self) -> Via:
        return Via(self.door, self.client, self.reach)


class Mention(_Arrival):
    uid: Hex | None = None
    project: str | None = None
    session: str | None = None
    at: Moment
    turn: int | None = None
    turn_uid: Hex | None = None
    private: bool | None = None


class StandingMark(_Line):
    """A sentence of the text that is a rule, or part of the profile."""

    kind: Annotated[str, Field(pattern=r"^[a-z]{1,20}$")]
    start: Count
    stop: Count
    project: str | None = None
    state: Literal["kept", "dropped", "unconfirmed"] = "kept"
    exact_state: State | None = None
    """One that the second release does not know, and would refuse as `state`."""
    uid: Hex | None = None
    privacy: Privacy = "unread"
    ends: Annotated[str, Field(pattern=r"^[0-9a-f ]*$")] | None = None
    due: Annotated[int, Field(ge=1, le=3_652_059)] | None = None
    """The day's ordinal."""
    chance: Annotated[float, Field(ge=0, le=2)] = 1
    at: Moment
    occasion: Hex | None = None
    state_stamp: Stamp | None = None
    due_stamp: Stamp | None = None
    privacy_stamp: Stamp | None = None


class Worked(_Line):
    """What a store has worked out of a memory. A sync carries it, and an import works it out again."""

    fingerprint: Hex
    traits: tuple[float, float, float, float, int]
    links: dict[Literal["previous", "origin", "superseded_by"], Link]
    vector: Bytes | None = None


class MemoryLine(_Line):
    id: int
    uid: Hex | None = None
    text: Annotated[str, Field(pattern=r"\S", max_length=MAX_CHARACTERS)]
    speaker: Annotated[str, Field(pattern=r"\S")]
    at: Moment
    scope: str | None = None
    session: str | None = None
    ref: str | None = None
    source: str | None = None
    keywords: tuple[str, ...] = ()
    weight: Share = 1
    gamma: Share | None = None
    activations: Count = 0
    age: Count = 0
    """In turns."""
    tier: Literal["short", "long"] = "short"
    pinned: bool = False
    importance: Share | None = None
    archived: bool = False
    summary: str | None = None
    question: str | None = None
    previous: int | None = None
    origin: int | None = None
    superseded_by: int | None = None
    place: str | None = None
    project: str | None = None
    said: tuple[Mention, ...] = ()
    """Each time. Earlier releases left out a plain export's only one."""
    standing: tuple[StandingMark, ...] | None = None
    pin_stamp: Stamp | None = None
    succession_stamp: Stamp | None = None
    worked: Worked | None = None


class KeywordLine(_Line):
    keyword: str
    scope: str | None = None
    weight: Annotated[float, Field(ge=0)]
    uses: Count
    idle: Count
    """Turns since its last use."""


class MediaLine(_Line):
    mime_type: Annotated[str, Field(pattern=r"^(image/(png|jpeg|gif|webp)|application/pdf)$")]
    content: Bytes
    tokens: Count
    pages: Count
    has_text: bool

    @property
    def media(self) -> Media:
        return Media(self.mime_type, self.content, self.tokens, self.pages, self.has_text)


class TurnLine(_Line):
    id: int
    uid: Hex | None = None
    role: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    text: str
    source: str | None = None
    at: Moment
    media: tuple[MediaLine, ...] | None = None


class ExchangeLine(_Arrival):
    """An exchange of the transcript. These lines come before the memories, which name their turns."""

    exchange: int
    uid: Hex | None = None
    scope: str | None = None
    session: str
    kind: str
    rules_in: str | None = None
    project: str | None = None
    status: Status
    tokens: Count = 0
    to_remember: Count = 0
    turns: tuple[TurnLine, ...]


class Alias(_Line):
    """A hash of a path, an origin or the like, and the project that it leads to."""

    alias: Hex
    project: str
    is_path: bool


class ForgottenLine(_Line):
    """The hashes of what was forgotten. It comes last, so as not to keep out what the user said again afterwards."""

    forgotten: tuple[Hex, ...]
    salts: tuple[Hex, ...]
    aliases: tuple[Alias, ...] = ()


class CallLine(_Line):
    """A row of the ledger. Only a sync carries these."""

    call: dict[str, str | int | float | None]


Line = MemoryLine | KeywordLine | ExchangeLine | ForgottenLine | CallLine

_BY_KEY: dict[str, type[Line]] = {
    "keyword": KeywordLine,
    "exchange": ExchangeLine,
    "forgotten": ForgottenLine,
    "call": CallLine,
}


def line_from(values: object) -> Line:
    fields = lowered(values)
    return validate(next((kind for key, kind in _BY_KEY.items() if key in fields), MemoryLine), fields, noun="field")


def as_json(line: BaseModel) -> dict[str, Any]:
    return line.model_dump(mode="json", exclude_none=True)


def lowered(value: object) -> Any:
    if not isinstance(value, dict):
        return value
    return {key.strip().lower(): each for key, each in cast(dict[str, Any], value).items()}
