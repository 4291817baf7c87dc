"""A sentence-transformers model's copy for onnxruntime: where it is kept, and how it is made, whole or not at all."""

import copy
import hashlib
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..base import offline
from ..base.errors import first_line
from ..method import Vectors
from .vocabulary import write_index

GRAPH, TOKENIZER, PROMPT, REFUSAL = "model.onnx", "tokenizer.json", "prompt.txt", "not-exported.txt"
VOCABULARY = "vocabulary.db"

_RECIPE = 2  # a new number has every copy made again
_MOST_PARAMETERS = 700_000_000  # an export holds the weights several times over
_TOLERANCE = 1e-3  # the distance between two unit vectors
# Unlike the traced batch in number and length, since a trace can take either for a constant.
_PROBES = (
    "a",
    "  Où est la GARE?\n",
    "我对花生过敏。 Я живу в Осло. 🐝",
    "Why does parse_args() fail with ENOENT in src/main.c?",
    " ".join(f"Line {number} of a long text." for number in range(90)),
)

Embed = Callable[[Sequence[str]], Vectors]


def hub_snapshot(repository: str) -> Path:
    """Return a model's folder in the hub's cache. The hub's own look-up imports an HTTP client, which is slow."""
    offline.keep_offline()
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, "models--" + repository.replace("/", "--"))
    return folder / "snapshots" / (folder / "refs" / "main").read_text()


def export_folder(name: str) -> Path | None:
    """Return the folder for a model's copy, or None if the model is not on disk. Changed files give another folder."""
    if os.path.isdir(name):  # noqa: PTH112, as Path raises for a name that is too long
        name = os.path.realpath(name)
        files = sorted(path for pattern in ("*", "[!.]*/*") for path in Path(name).glob(pattern) if path.is_file())
        state: object = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    elif not (state := _revision(name) or _revision(f"sentence-transformers/{name}")):
        return None
    return offline.copies_folder() / f"{Path(name).name}-onnx-{_digest(name)}" / _digest((_RECIPE, state))


def is_too_large(model: Any) -> bool:
    return sum(each.numel() for each in model.parameters()) > _MOST_PARAMETERS


def export(name: str, model: Any, folder: Path, open_copy: Callable[[Path], Embed]) -> None:
    """Fill `folder` with a copy that gives the model's vectors, or else with the reason why there can be none.

    A fault that may pass, such as a full disk, leaves no folder, so that a later command tries again.
    """
    from filelock import FileLock

    partial = folder.with_name("partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_name("lock")).acquire()
    except OSError:  # a container may have a read-only cache
        return
    with lock:
        if folder.exists():  # made by the process that held the lock
            return
        print(f"Exporting {name} to ONNX, once, so that it starts faster...", file=sys.stderr, flush=True)
        try:
            for outdated in filter(Path.is_dir, folder.parent.iterdir()):
                shutil.rmtree(outdated, ignore_errors=True)
            partial.mkdir()
            refusal = _refusal(model, partial, open_copy)
            for path in partial.iterdir():  # or a power cut could leave the right names on empty files
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            partial.rename(folder)
        except (OSError, MemoryError) as error:
            refusal = first_line(error)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    if refusal:
        print(f"{name} was not exported, and runs on torch: {refusal}.", file=sys.stderr)


def _refusal(model: Any, folder: Path, open_copy: Callable[[Path], Embed]) -> str | None:
    """Write the copy and check it. If it is unfit, leave only the reason in the folder, and return that."""
    try:
        if is_too_large(model):
            raise ValueError("it is too large")
        model = copy.deepcopy(model).cpu().eval()  # the original may yet have to do the work
        expected = model.encode(list(_PROBES), normalize_embeddings=True, show_progress_bar=False)
        _write_tokenizer(model, folder)
        _write_graph(model, folder)
        if not np.linalg.norm(open_copy(folder)(_PROBES) - expected, axis=1).max() < _TOLERANCE:
            raise ValueError("the copy gave other vectors")
    except (OSError, MemoryError):
        raise
    except Exception as error:  # torch, tokenizers and onnxruntime share no base class
        for path in folder.iterdir():
            path.unlink()
        (folder / REFUSAL).write_text(first_line(error), "utf-8", "replace")
        return first_line(error)
    return None


def _write_tokenizer(model: Any, folder: Path) -> None:
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length, direction=model.tokenizer.truncation_side)
    (folder / TOKENIZER).write_bytes((whole := tokenizer.to_str()).encode())
    write_index(whole, folder / VOCABULARY)
    (folder / PROMPT).write_bytes((model.prompts.get(model.default_prompt_name) or "").encode())


def _write_graph(model: Any, folder: Path) -> None:
    """Trace the whole model, with its pooling and any layers after that."""
    import torch

    class Whole(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any, mask: Any) -> Any:
            return self.model({"input_ids": ids, "attention_mask": mask})["sentence_embedding"]

    model[0].auto_model.set_attn_implementation("eager")
    batch = model.preprocess(["Two texts of unlike length, so that one is padded.", "Yes."])
    inputs = ["input_ids", "attention_mask"]
    (traced := folder / "traced").mkdir()
    exporter: Any = torch.onnx
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            exporter.export(
                Whole().eval(),
                tuple(batch[name] for name in inputs),
                str(traced / GRAPH),
                input_names=inputs,
                dynamic_axes={name: {0: "texts", 1: "pieces"} for name in inputs},
                dynamo=False,
            )
        _write_optimised(traced / GRAPH, folder / GRAPH)
    finally:
        shutil.rmtree(traced)


def _write_optimised(traced: Path, file: Path) -> None:
    """Save the graph as onnxruntime would rewrite it at every start, short of what depends on the processor."""
    import onnxruntime

    runtime: Any = onnxruntime
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(file)
    # onnxruntime maps a separate file of weights, and so reads only the word vectors that it needs.
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", f"{GRAPH}.data")
    try:
        runtime.InferenceSession(str(traced), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # it has no error of its own for a failed write
        if shutil.disk_usage(file.parent).free < traced.stat().st_size:
            raise OSError("No space left on device") from error
        raise


def _revision(repository: str) -> str | None:
    try:
        return hub_snapshot(repository).name
    except (OSError, ValueError):
        return None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]
