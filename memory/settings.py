"""The memory's settings, and its presets. A preset is a set of values, not a second implementation."""

import warnings
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, cast

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt, model_validator

from .base.errors import SettingsError
from .base.validation import CommaSeparated, Strict, suggest, validate

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-embedding-97m-multilingual-r2"
PARAPHRASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DOWNLOAD_MEGABYTES = {MINILM: 90, GRANITE: 220, PARAPHRASE: 480}

DEFAULT_EMBEDDER = GRANITE
"""The embedding model of a new store."""

Share = Annotated[float, Field(ge=0, le=1)]
Signal = Literal[
    "meaning", "rank", "words", "identifier", "neighbours", "session", "time", "speaker", "question", "steering",
    "told", "own_words", "own_fact", "breadth", "importance", "project", "goal", "task",
    "base", "past", "advice", "impersonal", "idle", "match", "names",
]  # fmt: skip
Extractor = Literal["keybert", "yake", "tfidf"]


class MemorySettings(Strict):
    """The defaults are the `adaptive` preset. The root config.yaml says what each one is for."""

    RETIRED: ClassVar[tuple[str, ...]] = (
        *("archive_margin", "archive_share", "candidates", "centring", "goal_weight", "length_discount"),
        *("max_activations", "meaning_weight", "tau_centred", "weighted_among", "min_relevance", "lexical_weight"),
        *("neighbour_weight", "speaker_weight", "session_weight", "time_weight", "statement_weight"),
        "importance_weight",
    )
    """Names that were settings in an earlier release. A user's value for one is ignored, with a notice."""

    embedding_model: str | None = None
    engine: Literal["tuned", "reference"] = "tuned"
    keyword_chain: Annotated[tuple[Extractor, ...], CommaSeparated] = ("keybert",)
    keywords: PositiveInt = 5

    alpha: Share = 0.6
    tau: Share = 0.25
    reinforcement: Share = 0.2
    gamma: Share = 0.99
    gamma_long: Share = 0.995
    decay: Literal["fixed", "learned"] = "fixed"
    migration_step: Share = 0.02

    top_k: NonNegativeInt = 5
    max_memories: NonNegativeInt = 60
    max_tokens: NonNegativeInt = 1_500
    pinned_tokens: NonNegativeInt = 300
    min_chance: Share = 0.002
    send_profile: bool = True
    filters: bool = True
    passage_bytes: NonNegativeInt = 700

    ranking: Literal["evidence", "weight", "retention"] = "evidence"
    relevance: dict[Signal, FiniteFloat] = Field(default_factory=dict[Signal, float])
    reranker: str | None = None

    same_matter: Share = 0.55
    max_linked: NonNegativeInt = 2
    core_keywords: Annotated[tuple[str, ...], CommaSeparated] = ()
    upkeep_every: NonNegativeInt = 20
    active_limit: NonNegativeInt = 2_000

    # These are no settings. Only the presets and the benchmarks' ablations vary them.
    max_activations: NonNegativeInt = Field(default=20, exclude=True)
    """The most memories that one turn reinforces. 0 is no limit."""
    centring: Share = Field(default=1, exclude=True)
    """How much of what all memories have in common is taken out before they are compared. 0 is plain cosine."""
    weighted_among: NonNegativeInt = Field(default=15, exclude=True)
    """The weighted lane picks from this many of the best by evidence. 0 is all."""
    candidates: NonNegativeInt = Field(default=80, exclude=True)
    """How many of the nearest memories are scored for a query. 0 is all."""
    opens_moved_store: bool = Field(default=False, exclude=True)
    """Whether a store that has left MiniLM is opened with its own model, though `embedding_model` names MiniLM."""

    @model_validator(mode="before")
    @classmethod
    def _without_removed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return _ignoring(set(cls.RETIRED) - cls.model_fields.keys(), cast(dict[str, Any], given))

    @property
    def wanted_model(self) -> str:
        """The embedding model that a new store gets, and that a reindex moves to."""
        return MINILM if self.embedding_model == MINILM.partition("/")[2] else self.embedding_model or DEFAULT_EMBEDDER

    @property
    def insists_on_model(self) -> bool:
        """Whether a store that another embedding model made is refused."""
        return bool(self.embedding_model) and not (self.opens_moved_store and self.wanted_model == MINILM)

    def with_model(self, name: str | None) -> "MemorySettings":
        return self.model_copy(update={"embedding_model": name})

    @staticmethod
    def of_preset(name: str) -> dict[str, Any]:
        """Return the values in which a preset differs from the defaults."""
        return PRESETS.get(name, {})


PRESETS: dict[str, dict[str, Any]] = {
    "adaptive": {},
    "paper": {
        "embedding_model": MINILM,
        "opens_moved_store": True,
        "engine": "reference",
        "keyword_chain": ("keybert", "yake", "tfidf"),
        "ranking": "weight",
        "filters": False,
        **dict.fromkeys(("max_activations", "centring", "weighted_among", "max_memories", "max_tokens"), 0),
        **dict.fromkeys(("min_chance", "passage_bytes", "candidates"), 0),
        **dict.fromkeys(("same_matter", "max_linked", "upkeep_every", "active_limit"), 0),
    },
}


def from_preset(preset: str, overrides: Mapping[str, Any] | None = None) -> MemorySettings:
    if preset not in PRESETS:
        raise SettingsError(f"Unknown preset '{preset}'.{suggest(preset, PRESETS)}")
    return validate(MemorySettings, {**PRESETS[preset], **(overrides or {})})


def from_program(preset: str, given: Mapping[str, Any] | MemorySettings | None) -> MemorySettings:
    """Return the preset with a program's own values, but for retired ones. Whole settings are taken as they are."""
    if isinstance(given, MemorySettings):
        return given
    return from_preset(preset, _ignoring(MemorySettings.RETIRED, given or {}))


def _ignoring(retired: Collection[str], given: Mapping[str, Any]) -> dict[str, Any]:
    if named := [name for name in given if name in retired]:
        notice = f"Retired settings are ignored: {', '.join(named)}. Remove them from `settings`."
        warnings.warn(notice, FutureWarning, stacklevel=4)
    return {name: value for name, value in given.items() if name not in retired}
