"""The embedded model, behind the same interface as a provider's."""

from typing import Any

from ...settings.fields import EMBEDDED, SMALL_WINDOW, ModelSettings
from ..messages import Prompt
from ..model import FREE, LOCAL_WINDOW, Model, load_litellm
from ..reply import Reply
from .local import is_on_disk, local_model
from .provider import register

DEFAULT_REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def model_for(settings: ModelSettings) -> Model:
    return (EmbeddedModel if (settings.model or EMBEDDED).split("/")[0] == EMBEDDED else Model)(settings)


class EmbeddedModel(Model):
    def __init__(self, settings: ModelSettings) -> None:
        # Reading a prompt can take it minutes, which is no stall.
        super().__init__(settings.model_copy(update={"stall_timeout": settings.reply_timeout}))
        self.learn(window=self.profile.window or LOCAL_WINDOW, rates=FREE, is_small=True, uses_transformers=True)
        self.learn(recent_tokens=SMALL_WINDOW, sees_images=False)
        self._repository = self.name.partition("/")[2] or DEFAULT_REPOSITORY

    def pending_download(self) -> str | None:
        return None if is_on_disk(self._repository) else self._repository

    def load_weights(self) -> None:
        local_model(self._repository).load()

    def describe(self) -> str:
        return f"embedded {self._repository}, {'downloads on first use' if self.pending_download() else 'on disk'}"

    async def whole(self, prompt: Prompt, reply: Reply) -> Any:
        return load_litellm().stream_chunk_builder([chunk async for chunk, _ in self.stream(prompt, reply)])

    def _connection(self) -> dict[str, Any]:
        register(load_litellm())
        return {"model": f"{EMBEDDED}/{self._repository}"}
