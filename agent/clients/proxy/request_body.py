"""What the requests of all three APIs share."""

import json
from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import to_json

from ....memory import InputError
from ....memory.base.text import clean
from ...models.messages import ExtraFields, Message, Wire
from .errors import Refusal

_SET_THE_UPSTREAM = (
    *("api_base", "base_url", "api_key", "azure_ad_token"),
    *("custom_llm_provider", "extra_headers", "headers"),
)
# With these the provider would hold a part of the prompt, and with it memories that could no longer be taken back.
_NEED_STORED_STATE = ("previous_response_id", "conversation", "background", "prompt", "thread")
# Each holds the prompt in some API. In a translated request it would replace the one that camer has counted.
_HOLD_A_PROMPT = ("messages", "input", "contents", "system", "instructions")


class Open(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, allow_inf_nan=False)

    def wire(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Body(Open):
    model: str
    stream: bool | None = None

    for_litellm: ClassVar[tuple[str, ...]] = ()
    """The fields that litellm translates. No other is its argument: it takes the upstream's URL and key so too."""
    of_its_api: ClassVar[tuple[str, ...]] = ()
    """The API's other fields, as far as they are known."""

    @model_validator(mode="before")
    @classmethod
    def _without_lone_surrogates(cls, body: Any) -> Any:
        try:
            to_json(body)  # much quicker than looking for them
        except ValueError:
            return json.loads(clean(json.dumps(body, ensure_ascii=False, default=repr)))
        return body

    def parameters(self) -> Wire:
        return self.model_dump(include=set(self.for_litellm), exclude_unset=True)

    def extra(self) -> ExtraFields:
        """Return all other fields, for the upstream's body. Raises if one of them must not go there."""
        fields = {name: value for name, value in (self.model_extra or {}).items() if name not in self.for_litellm}
        for name in _SET_THE_UPSTREAM:
            if name in fields:
                raise InputError(f"A request cannot set '{name}'. The upstream is set in the server's config.")
        for name in _NEED_STORED_STATE:
            if fields.pop(name, None):
                raise stored_state_refusal(name)
        for name in _HOLD_A_PROMPT:
            if fields.pop(name, None):
                raise InputError(f"'{name}' is a field of another API. Put its text where this route takes it.")
        if fields.pop("mcp_servers", None):
            raise InputError("This server does not take 'mcp_servers'. Only the client's own tools pass.")
        known = {name: fields.pop(name) for name in self.of_its_api if name in fields}
        return ExtraFields(fields, known)


class ConversationRequest(Body):
    @abstractmethod
    def conversation(self) -> list[Message]: ...

    def wire_tools(self) -> list[Wire]:
        return self.model_dump(include={"tools"}, exclude_unset=True).get("tools") or []


def stored_state_refusal(name: str) -> Refusal:
    advice = "The provider would keep memories that could not be taken back. Send the whole conversation each time."
    return Refusal(400, f"This server does not take '{name}'. {advice}", "unsupported_parameter")
