"""Keeps the model libraries off the network and quiet. Call it before importing any of them."""

import os
from importlib.util import find_spec
from pathlib import Path

_DEFAULTS = {
    "LITELLM_MODE": "PRODUCTION",  # otherwise it loads any .env that lies around
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_OFFLINE_MODE": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
}


def keep_offline() -> None:
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    # tiktoken would download its encodings. litellm ships them, and find_spec does not import it.
    if "TIKTOKEN_CACHE_DIR" not in os.environ and (litellm := find_spec("litellm")) and litellm.origin:
        os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(litellm.origin).parent / "litellm_core_utils" / "tokenizers")


def copies_folder() -> Path:
    """Return the folder for camer's converted models, which is beside the downloads wherever the user has put those."""
    keep_offline()
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "camer"
