"""What a model's name and provider say about it, where litellm's catalogue does not."""

import re
from collections.abc import Mapping
from typing import Any

# Behind `openai/` there may be any server, which need not know Claude's marks.
_PASS_ON_CACHE_MARKS = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")
# litellm leaves them out in silence.
_DROP_IMAGES = ("deepseek",)
_SERVE_OPENAIS_MODELS = ("openai", "azure", "litellm_proxy")
_CLAUDE_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:[-.](\d\d?)(?!\d))?", re.I)
_FIRST_TO_BIND = (5, 1)


def family_facts(name: str, provider: str, catalogue: Mapping[str, Any]) -> dict[str, bool]:
    """Fields of its profile. `catalogue` is its entry there, or empty."""
    is_listed = bool(catalogue.get("max_input_tokens"))  # for some providers litellm makes up a blank entry
    return {
        "sees_images": bool(catalogue.get("supports_vision")) or not (is_listed or provider in _DROP_IMAGES),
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
