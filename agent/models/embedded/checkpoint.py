"""A model's files on disk: those that its publisher wrote, and camer's 4-bit copy of them."""

import hashlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ....memory.base.offline import copies_folder, keep_offline
from ...errors import ModelError

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
# Any other value of these asks for arithmetic that converter.py does not write.
_PLAIN = {"hidden_act": "silu", "attention_bias": False, "mlp_bias": False, "quantization_config": None}
_ROTARY_STEP = 16  # onnxruntime rotates only heads whose size is a multiple

GRAPH, WEIGHTS, TOKENIZER = "model.onnx", "model.onnx.data", "chat.json"
LAYER_DONE = "layer done"

_RECIPE = 1  # a new number has every copy made again


@dataclass(frozen=True)
class LlamaShape:
    layers: int
    heads: int
    key_heads: int
    head_size: int
    epsilon: float
    rope_theta: float
    is_tied: bool


@dataclass(frozen=True)
class Conversion:
    source: Path
    folder: Path
    """The copy's folder. Its parent holds only this model's copies."""

    @classmethod
    def of(cls, repository: str, source: Path) -> Self:
        """Return the conversion of a model. A change to any of its files gives another folder, and so a new copy."""
        model = str(source.resolve()) if Path(repository).is_dir() else repository
        files = [path for path in sorted(source.iterdir()) if path.suffix in (".safetensors", ".json", ".jinja")]
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return cls(source, copies_folder() / f"{Path(model).name}-{_digest(model)}" / _digest((_RECIPE, state)))

    @property
    def is_done(self) -> bool:
        return all((self.folder / name).is_file() for name in (GRAPH, WEIGHTS, TOKENIZER))

    @property
    def can_be_kept(self) -> bool:
        """Return whether the copy can be written. A container may have a read-only cache."""
        return os.access(next(path for path in self.folder.parents if os.path.lexists(path)), os.W_OK)

    def run(self) -> None:
        """Make the copy in a child process, so that the memory it takes is given back."""
        from huggingface_hub import utils

        progress: Any = utils
        command = [sys.executable, "-P", "-m", f"{__package__}.converter", self.source, self.folder]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"}
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        layers, said = (shape := llama_shape(self.source)) and shape.layers, ""
        with (
            progress.tqdm(desc="Converting to 4-bit weights", total=layers, unit="layer", leave=False) as bar,
            subprocess.Popen(command, env=environment, encoding="utf-8", errors="replace", **streams) as child,
        ):
            for line in map(str.strip, child.stdout or ()):
                if line == LAYER_DONE:
                    bar.update()
                    said = ""
                else:
                    said = line or said
        if child.returncode:
            reason = said if child.returncode == 1 else f"its process was ended ({child.returncode}). Try again."
            raise ModelError(f"Cannot convert the embedded model: {reason}\nOr choose another model with -m.")


def folder_on_disk(repository: str) -> Path | None:
    """Return the folder that has the model's weights, or None. No request is made."""
    if Path(repository).is_dir():
        return Path(repository)
    try:
        found = [_hub().try_to_load_from_cache(repository, name) for name in _WEIGHTS]
    except ValueError:  # a path, or a name that the hub would refuse
        return None
    folder = next((Path(path).parent for path in found if isinstance(path, str)), None)
    return folder if folder and all(path.exists() for path in weight_files(folder)) else None


def download_description(repository: str) -> Path:
    """Download all but the weights. Those come last, so that having them means having the rest."""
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
    """Return the shape of a plain Llama, or None for any other model. The defaults are LlamaConfig's."""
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


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
