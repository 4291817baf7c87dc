"""What the requests of all three APIs share."""

import json
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import to_json

from ...memory import InputError, clean

_SET_THE_UPSTREAM = ("api_base", "base_url", "api_key", "custom_llm_provider", "extra_headers", "headers")


class Open(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, allow_inf_nan=False)

    def wire(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class Body(Open):
    model: str
    stream: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_lone_surrogates(cls, body: Any) -> Any:
        try:
            to_json(body)  # much quicker than looking for them
        except ValueError:
            return json.loads(clean(json.dumps(body, ensure_ascii=False, default=repr)))
        return body

    def listed(self, names: Iterable[str]) -> dict[str, Any]:
        """litellm takes its own options, the upstream's URL and key among them, beside the model's."""
        if forbidden := [name for name in _SET_THE_UPSTREAM if name in (self.model_extra or {})]:
            raise InputError(f"A request cannot set '{forbidden[0]}'. The upstream is set in the server's config.")
        return self.model_dump(include=set(names), exclude_unset=True)
