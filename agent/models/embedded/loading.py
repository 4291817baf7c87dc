"""Chooses a model's engine: onnxruntime for a plain Llama on a processor, and transformers for all else."""

from pathlib import Path

from ....memory.base.errors import first_line
from ...errors import ModelError
from .checkpoint import download_description, download_weights, folder_on_disk, llama_shape
from .conversion import Conversion
from .engine import Engine
from .transformers_engine import TransformersEngine, has_graphics_card


def pending_setup(repository: str) -> str | None:
    """What the next load has to do first."""
    try:
        if (source := folder_on_disk(repository)) is None:
            return f"Downloading {repository}"
        conversion = _conversion(repository, source)
    except Exception:  # damaged files, which the load will report
        return None
    return f"Converting {repository} to 4-bit weights" if conversion and not conversion.is_done else None


def load_engine(repository: str) -> Engine:
    advice = "The first run needs to reach huggingface.co"
    try:
        conversion = _conversion(repository, folder_on_disk(repository) or _download(repository))
        if conversion is None:
            return TransformersEngine(repository)
        if not conversion.is_done:
            conversion.run()
        from .onnx_engine import OnnxEngine

        advice = f"To have it converted again, delete {conversion.folder}"
        return OnnxEngine(conversion.folder)
    except ModelError:
        raise
    except Exception as error:  # the hub and the engines share no base class
        raise ModelError(
            f"Cannot load the embedded model {repository}: {first_line(error)}.\n"
            f"{advice}. Or choose another model with -m."
        ) from error


def _download(repository: str) -> Path:
    source = download_description(repository)
    if llama_shape(source):  # transformers knows best which files the others need
        download_weights(repository, source)
    return source


def _conversion(repository: str, source: Path) -> Conversion | None:
    if llama_shape(source) is None or has_graphics_card():
        return None
    conversion = Conversion.of(repository, source)
    return conversion if conversion.is_done or conversion.can_be_kept else None
