"""The real mem0ai package: the same embedding model, its default local store, and no telemetry."""

import logging
import os
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ....memory import Embedder
from ....memory.base import offline
from ....memory.base.errors import require
from ....memory.method import Vectors
from . import TOP_K, Baseline, Recalled

_USER = "bench"


class Mem0(Baseline):
    """With `complete`, a model extracts the facts, as mem0 is meant to run. Without, texts are stored whole."""

    def __init__(self, folder: Path, embedder: Embedder, complete: Callable[[str, str], str] | None = None) -> None:
        require("mem0", "mem0")
        offline.keep_offline()
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
        logging.getLogger("mem0").setLevel(logging.ERROR)
        import mem0
        from transformers.utils import logging as transformers_logging

        transformers_logging.disable_progress_bar()
        library: Any = mem0
        dimensions = embedder.embed(["ready"]).shape[1]
        self.client = library.Memory.from_config(
            {
                "embedder": {"provider": "huggingface", "config": {"model": embedder.name}},
                "vector_store": {"config": {"path": str(folder / "qdrant"), "embedding_model_dims": dimensions}},
                "llm": {"config": {"api_key": "unused"}},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self.client.llm = self  # so that it calls the model that the user chose, and no other
        self._complete = complete
        self._added = 0

    def generate_response(self, messages: Sequence[dict[str, str]], **_: object) -> str:
        assert self._complete
        return self._complete(
            *("\n".join(each["content"] for each in messages if each["role"] == role) for role in ("system", "user"))
        )

    def add(self, text: str) -> None:
        self.client.add(text, user_id=_USER, metadata={"index": self._added}, infer=self._complete is not None)
        self._added += 1

    def load(self, texts: Sequence[str], vectors: Vectors) -> None:
        """Insert texts straight into mem0's store, with vectors that are already made."""
        payloads = [{"data": text, "user_id": _USER, "index": index} for index, text in enumerate(texts)]
        self.client.vector_store.insert(vectors.tolist(), payloads, [str(uuid.uuid4()) for _ in texts])

    def recall(self, query: str, k: int = TOP_K) -> Recalled:
        found = self.client.search(query, top_k=k, filters={"user_id": _USER})["results"]
        return Recalled([each["memory"] for each in found], [each["metadata"]["index"] for each in found])

    def close(self) -> None:
        self.client.vector_store.client.close()
