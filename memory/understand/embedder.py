"""Text to unit vectors: MiniLM on onnxruntime, or any model through sentence-transformers."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from ..base import offline
from ..base.errors import EmbeddingError, first_line
from ..method import Vectors
from ..settings import MINILM, MemorySettings

T = TypeVar("T")

_ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WORD_PIECES = 256
_PIECES_PER_BATCH = 512  # few enough to stay in a core's cache
_SIDE_BY_SIDE_FROM = 8  # batches. Fewer do not repay loading the model a second time
_ALL_CORES = 0


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The name that is stored with the vectors. Two embedders share one only if they give the same vectors."""
        ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""
        ...


def embedder_for(settings: MemorySettings) -> Embedder:
    name = MINILM if settings.embedding_model == MINILM.partition("/")[2] else settings.embedding_model
    return _shared_embedder(name, on_onnx=settings.engine == "tuned" and name == MINILM)


@cache
def _shared_embedder(name: str, *, on_onnx: bool) -> Embedder:
    return OnnxMiniLM() if on_onnx else SentenceTransformerEmbedder(name)


def load_pretrained(load: Callable[[bool], T], what: str, advice: str) -> T:
    """Call `load(local_files_only)`, going to the model hub only for what is not on disk."""
    offline.keep_offline()
    try:
        try:
            return load(True)
        except OSError:
            return load(False)
    except Exception as error:  # the hub, torch and onnxruntime share no base class
        raise EmbeddingError(f"Cannot load {what}: {first_line(error)}.\n{advice}") from error


class SentenceTransformerEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model: Any = None
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            if self._model is None:
                advice = "Check memory.embedding_model, and that the first run can reach huggingface.co."
                self._model = load_pretrained(self._load, f"the embedding model {self.name}", advice)
            vectors = self._model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def _load(self, local_files_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        if local_files_only:
            logging.disable_progress_bar()
        else:
            logging.enable_progress_bar()
        return SentenceTransformer(self.name, local_files_only=local_files_only)


class OnnxMiniLM:
    """The vectors of sentence-transformers' MiniLM, without the seconds that importing torch takes."""

    name = MINILM

    def __init__(self) -> None:
        self._tokenizer: Any = None
        self._sessions: dict[int, Any] = {}
        """By the number of cores that one batch is spread over."""
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        pieces = self._pieces(texts)
        vectors = np.empty((len(pieces), 384), dtype=np.float32)

        def run(session: Any, batch: list[int]) -> None:
            vectors[batch] = _mean_pooled(session, [pieces[index] for index in batch])

        batches = list(_of_like_length(pieces))
        # A core for each batch wastes less than all cores on one. Python starts no pool once it is ending.
        if len(batches) >= _SIDE_BY_SIDE_FROM and threading.main_thread().is_alive():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(partial(run, self._session(1)), batches))
        else:
            for batch in batches:
                run(self._session(_ALL_CORES), batch)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _pieces(self, texts: Sequence[str]) -> list[list[int]]:
        with self._lock:
            self._tokenizer = self._tokenizer or _from_file("tokenizer.json", _tokenizer)
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]

    def _session(self, cores: int) -> Any:
        with self._lock:
            if cores not in self._sessions:
                self._sessions[cores] = _from_file("onnx/model.onnx", partial(_session, cores=cores))
            return self._sessions[cores]


def _from_file(name: str, read: Callable[[str], T]) -> T:
    def load(local_files_only: bool) -> T:
        import huggingface_hub

        hub: Any = huggingface_hub
        return read(_downloaded(name) if local_files_only else hub.hf_hub_download(_ONNX_REPOSITORY, name))

    advice = (
        "The first run needs to reach huggingface.co. "
        "To use sentence-transformers instead: camer config set memory.engine reference"
    )
    return load_pretrained(load, f"the embedding model {_ONNX_REPOSITORY}", advice)


def _downloaded(name: str) -> str:
    """Return a file's path in the hub's cache. The hub's own look-up imports an HTTP client, which is slow."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "models--" + _ONNX_REPOSITORY.replace("/", "--"))
    commit = (repository / "refs" / "main").read_text()
    return str((repository / "snapshots" / commit / name).resolve(strict=True))


def _tokenizer(file: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(file)
    tokenizer.no_padding()
    tokenizer.enable_truncation(_WORD_PIECES)  # the file says 128, sentence-transformers uses 256
    return tokenizer


def _session(file: str, cores: int) -> Any:
    import onnxruntime

    runtime: Any = onnxruntime
    options = runtime.SessionOptions()
    options.intra_op_num_threads = cores
    # Spinning threads would take the cores from the vector scan that follows.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def _of_like_length(pieces: list[list[int]]) -> Iterator[list[int]]:
    """Yield batches of the indexes of texts of like length, longest first, so that little goes into padding."""
    waiting = sorted(range(len(pieces)), key=lambda index: -len(pieces[index]))
    start = 0
    while start < len(waiting):
        yield (batch := waiting[start : start + _PIECES_PER_BATCH // len(pieces[waiting[start]])])
        start += len(batch)


def _mean_pooled(session: Any, longest_first: list[list[int]]) -> Vectors:
    ids = np.zeros((len(longest_first), len(longest_first[0])), dtype=np.int64)
    mask = np.zeros_like(ids)
    for row, pieces in enumerate(longest_first):
        ids[row, : len(pieces)] = pieces
        mask[row, : len(pieces)] = 1
    hidden = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
    return np.einsum("bpd,bp->bd", hidden, mask.astype(np.float32))
