"""A model's files as their publisher wrote them, and whether they are of the one kind that camer converts."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....memory.base.offline import keep_offline

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
# Any other value of these asks for arithmetic that llama_graph.py does not write.
_PLAIN = {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False, "quantization_config": None}
_ROTARY_STEP = 16  # onnxruntime rotates only heads whose size is a multiple


@dataclass(frozen=True)
class LlamaShape:
    layers: int
    heads: int
    key_heads: int
    head_size: int
    epsilon: float
    rope_theta: float
    is_tied: bool


def folder_on_disk(repository: str) -> Path | None:
    """Where its weights are, found without a request."""
    if Path(repository).is_dir():
        return Path(repository)
    try:
        found = [_hub().try_to_load_from_cache(repository, name) for name in _WEIGHTS]
    except ValueError:  # a path, or a name that the hub would refuse
        return None
    folder = next((Path(path).parent for path in found if isinstance(path, str)), None)
    return folder if folder and all(path.exists() for path in weight_files(folder)) else None


def download_description(repository: str) -> Path:
    """All but the weights. Those come last, so that having them means having the rest."""
    patterns = ["*.json", "*.jinja", "*.model", "*.txt"]
    return Path(_hub().snapshot_download(repository, allow_patterns=patterns, ignore_patterns="*/*"))


def download_weights(repository: str, folder: Path) -> None:
    for path in weight_files(folder):
        _hub().hf_hub_download(repository, path.relative_to(folder).as_posix(), revision=folder.name)


def weight_files(folder: Path) -> list[Path]:
    whole, index = (folder / name for name in _WEIGHTS)
    if whole.exists() or not index.exists():
        return [whole]
    return [folder / name for name in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]


def llama_shape(folder: Path) -> LlamaShape | None:
    """None for any model but a plain Llama. The defaults are those of transformers' LlamaConfig."""
    try:
        config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return None
    if config.get("model_type") != "llama" or config.get("architectures") != ["LlamaForCausalLM"]:
        return None
    rope: dict[str, Any] = config.get("rope_scaling") or config.get("rope_parameters") or {}
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    if (
        any(config.get(name, plain) != plain for name, plain in _PLAIN.items())
        or rope.get("rope_type", rope.get("type", "default")) != "default"
        or head_size % _ROTARY_STEP
    ):
        return None
    return LlamaShape(
        layers=config["num_hidden_layers"],
        heads=heads,
        key_heads=config.get("num_key_value_heads") or heads,
        head_size=head_size,
        epsilon=config.get("rms_norm_eps", 1e-6),
        rope_theta=rope.get("rope_theta") or config.get("rope_theta", 10_000),
        is_tied=config.get("tie_word_embeddings", False),
    )


def _hub() -> Any:
    keep_offline()
    import huggingface_hub

    return huggingface_hub
