"""What differs between models, as data."""

from dataclasses import dataclass

from ...memory import Rates


@dataclass(frozen=True)
class Profile:
    window: int | None = None
    rates: Rates | None = None
    takes_tools: bool = True
    sees_images: bool = True
    """Until it is known not to: only its server can tell of a model that no catalogue has."""
    reads_pdfs: bool = False
    """It takes the file itself. Any other gets the text."""
    is_small: bool = False
    """It needs a short prompt in simple words, and chooses well only among a few tools."""
    recent_tokens: int | None = None
    """As much of the session as it can read quickly, if that is less than its window."""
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
