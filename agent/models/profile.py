"""What differs between models, as data, and how it is read from a model's name and provider."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...memory.base.usage import Rates

# Behind `openai/` there may be any server, which need not know Claude's marks.
_PASS_ON_CACHE_MARKS = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")
# litellm leaves them out in silence.
_DROP_IMAGES = ("deepseek",)
_SERVE_OPENAIS_MODELS = ("openai", "azure", "litellm_proxy")
_CLAUDE_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:[-.](\d\d?)(?!\d))?", re.I)
_FIRST_TO_BIND = (5, 1)


@dataclass(frozen=True)
class Profile:
    window: int | None = None
    rates: Rates | None = None
    key_variable: str = ""
    """The environment variable that its provider's key is read from."""
    also_allowed: tuple[str, ...] = ()
    """Parameters that litellm would drop, though only the server knows whether it takes them."""
    takes_tools: bool = True
    sees_images: bool = True
    """Assumed until it is known to be false: only its server can tell of a model that no catalogue has."""
    reads_pdfs: bool = False
    """It takes a PDF as a file. Any other model gets the PDF's text."""
    is_small: bool = False
    """It needs a short prompt in simple words, and chooses well only among a few tools."""
    recent_tokens: int | None = None
    """The tokens of the session that it can read quickly, if that is less than its window."""
    uses_transformers: bool = False
    needs_cache_marks: bool = False
    takes_cache_key: bool = False
    binds_thinking: bool = False
    """It refuses a thinking block once anything before that block has changed."""
    drops_stale_thinking: bool = False
    """It can be asked to drop such a block instead."""
    needs_reasoning_back: bool = False
    """With tools, it refuses an earlier reply that has no `reasoning_content`."""
    thinks_silently: bool = False
    """Nothing may arrive, not even a ping, until it has finished thinking."""
    lacks_responses: bool = False
    """Its server imitates OpenAI's, and only chat completions can be counted on."""
    speaks_openai: bool = False
    """Its chat completions are OpenAI's, so litellm has nothing to translate."""
    seals_reasoning: bool = False
    """Through the Responses API it can hand its reasoning over encrypted, in place of keeping it."""
    num_ctx: int | None = None
    """For Ollama alone: the window that it is asked for. It only grows."""
    own_window: int | None = None
    """For Ollama alone: the largest that the model has, by its own count of tokens."""


def family_facts(name: str, provider: str, catalogue: Mapping[str, Any]) -> dict[str, Any]:
    """Return the profile's fields that follow from the name and provider. `catalogue` is litellm's entry."""
    is_listed = bool(catalogue.get("max_input_tokens"))  # for some providers litellm makes up a blank entry
    return {
        "sees_images": bool(catalogue.get("supports_vision")) or not (is_listed or provider in _DROP_IMAGES),
        "also_allowed": ("reasoning_effort",) if provider == "openai" and not catalogue else (),
        "reads_pdfs": bool(catalogue.get("supports_pdf_input")),
        "needs_cache_marks": "claude" in name.lower() and provider in _PASS_ON_CACHE_MARKS,
        "takes_cache_key": provider == catalogue.get("litellm_provider") == "openai",
        "binds_thinking": binds_thinking(name),
        "drops_stale_thinking": provider == "anthropic",
        "needs_reasoning_back": provider == "deepseek",
        "thinks_silently": bool(catalogue.get("supports_reasoning")) and provider != "anthropic",
        "seals_reasoning": bool(catalogue.get("supports_reasoning")) and provider in _SERVE_OPENAIS_MODELS,
    }


def binds_thinking(name: str) -> bool:
    version = _CLAUDE_VERSION.search(name)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= _FIRST_TO_BIND
