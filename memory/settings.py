"""Every number of the method. A preset is a set of values, not a second implementation."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from .errors import SettingsError
from .validation import CommaSeparated, Strict, suggest, validate

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Share = Annotated[float, Field(ge=0, le=1)]
Extractor = Literal["keybert", "yake", "tfidf"]


class MemorySettings(Strict):
    """The defaults are the `adaptive` preset. The root config.yaml says what each one is for."""

    embedding_model: str = MINILM
    engine: Literal["tuned", "reference"] = "tuned"
    keyword_chain: Annotated[tuple[Extractor, ...], CommaSeparated] = ("keybert",)
    keywords: PositiveInt = 5

    alpha: Share = 0.6
    tau: Share = 0.25
    reinforcement: Share = 0.2
    gamma: Share = 0.99
    gamma_long: Share = 0.995
    migration_step: Share = 0.02
    top_k: NonNegativeInt = 5


PRESETS: dict[str, dict[str, Any]] = {
    "adaptive": {},
    "paper": {
        "engine": "reference",
        "keyword_chain": ("keybert", "yake", "tfidf"),
    },
}


def from_preset(preset: str, overrides: Mapping[str, Any] | None = None) -> MemorySettings:
    if preset not in PRESETS:
        raise SettingsError(f"Unknown preset '{preset}'.{suggest(preset, PRESETS)}")
    return validate(MemorySettings, {**PRESETS[preset], **(overrides or {})})
