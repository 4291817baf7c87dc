"""Every number of the method. A preset is a set of values, not a second implementation."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from .base.errors import SettingsError
from .base.validation import CommaSeparated, Strict, suggest, validate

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
    tau_centred: Share = 0.12
    reinforcement: Share = 0.2
    gamma: Share = 0.99
    gamma_long: Share = 0.995
    decay: Literal["fixed", "learned"] = "fixed"
    migration_step: Share = 0.02
    max_activations: NonNegativeInt = 20
    centring: Share = 1

    top_k: NonNegativeInt = 5
    weighted_among: NonNegativeInt = 0
    max_memories: NonNegativeInt = 60
    max_tokens: NonNegativeInt = 1_500
    pinned_tokens: NonNegativeInt = 300
    min_relevance: NonNegativeFloat = 0.18
    filters: bool = True
    passage_bytes: NonNegativeInt = 700

    ranking: Literal["evidence", "weight", "retention"] = "evidence"
    candidates: NonNegativeInt = 60
    meaning_weight: NonNegativeFloat = 1
    lexical_weight: NonNegativeFloat = 0.5
    length_discount: Share = 0.3
    neighbour_weight: NonNegativeFloat = 0.5
    speaker_weight: NonNegativeFloat = 0.4
    session_weight: NonNegativeFloat = 0.4
    time_weight: NonNegativeFloat = 0.4
    statement_weight: NonNegativeFloat = 0.1
    goal_weight: NonNegativeFloat = 0.5
    importance_weight: NonNegativeFloat = 0.1
    reranker: str | None = None

    same_matter: Share = 0.55
    max_linked: NonNegativeInt = 2
    core_keywords: Annotated[tuple[str, ...], CommaSeparated] = ()
    upkeep_every: NonNegativeInt = 20
    active_limit: NonNegativeInt = 2_000
    archive_share: Share = 0.2
    archive_margin: Share = 0.1


PRESETS: dict[str, dict[str, Any]] = {
    "adaptive": {},
    "paper": {
        "engine": "reference",
        "keyword_chain": ("keybert", "yake", "tfidf"),
        "ranking": "weight",
        "filters": False,
        "speaker_weight": 0,
        **dict.fromkeys(("max_activations", "centring", "weighted_among", "max_memories", "max_tokens"), 0),
        **dict.fromkeys(("min_relevance", "passage_bytes", "candidates"), 0),
        **dict.fromkeys(("same_matter", "max_linked", "upkeep_every", "active_limit"), 0),
    },
}


def from_preset(preset: str, overrides: Mapping[str, Any] | None = None) -> MemorySettings:
    if preset not in PRESETS:
        raise SettingsError(f"Unknown preset '{preset}'.{suggest(preset, PRESETS)}")
    return validate(MemorySettings, {**PRESETS[preset], **(overrides or {})})
