"""A model's 4-bit copy: where it is kept, and having it made."""

import hashlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ....memory.base.offline import keep_offline
from ...errors import ModelError
from .checkpoint import llama_shape

GRAPH, WEIGHTS, TOKENIZER = "model.onnx", "model.onnx.data", "chat.json"
LAYER_DONE = "layer done"

_RECIPE = 1  # a new number has every copy made again


def cache_folder() -> Path:
    """Beside the downloads, wherever the user has put those."""
    keep_offline()
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "camer"


@dataclass(frozen=True)
class Conversion:
    source: Path
    folder: Path
    """Its parent holds only this model's copies."""

    @classmethod
    def of(cls, repository: str, source: Path) -> Self:
        """A change to any of the model's files calls for another copy."""
        model = str(source.resolve()) if Path(repository).is_dir() else repository
        files = [path for path in sorted(source.iterdir()) if path.suffix in (".safetensors", ".json", ".jinja")]
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return cls(source, cache_folder() / f"{Path(model).name}-{_digest(model)}" / _digest((_RECIPE, state)))

    @property
    def is_done(self) -> bool:
        return all((self.folder / name).is_file() for name in (GRAPH, WEIGHTS, TOKENIZER))

    @property
    def can_be_kept(self) -> bool:
        """Not in a read-only cache, as a container may have."""
        return os.access(next(path for path in self.folder.parents if os.path.lexists(path)), os.W_OK)

    def run(self) -> None:
        """In a child process, which gives its memory back."""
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


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
