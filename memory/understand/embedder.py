"""Text to unit vectors: any sentence-transformers model, on onnxruntime where it can be, and else on torch."""

import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from logging import ERROR, getLogger
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

from ..base import offline
from ..base.downloads import fetch_weights
from ..base.errors import EmbeddingError, first_line
from ..method import Ints, Vectors
from ..settings import DOWNLOAD_MEGABYTES, MINILM, MemorySettings
from . import onnx_export
from .vocabulary import IndexedTokenizer

T = TypeVar("T")

_ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WORD_PIECES = 256
_PIECES_PER_BATCH = 512  # few enough to stay in a core's cache
_SIDE_BY_SIDE_FROM = 8  # batches. Fewer do not repay loading the model a second time
_MOST_EXPORTED_PIECES = 2_048  # an exported graph's memory grows with the square of a text's length
_WHOLE_TOKENIZER_FROM = 400_000  # characters in one call. Fewer do not repay loading it

_cores = 0  # all
_asked_for: list[str] = []


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The name that is stored with the vectors. Two embedders share one only if they give the same vectors."""
        ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""
        ...


def embedder_for(settings: MemorySettings, *, may_export: bool = True) -> Embedder:
    """Return the settings' embedder. Without `may_export`, one that is not ready fails, and is not made ready."""
    _asked_for[:] = [settings.wanted_model]
    return _shared_embedder(settings.wanted_model, settings.engine, may_export)


def last_asked_for() -> str | None:
    return next(iter(_asked_for), None)


def keep_to_one_core() -> None:
    """Run each batch on one core from now on. onnxruntime then starts no threads, which would not survive a fork."""
    global _cores
    _cores = 1


@cache
def _shared_embedder(name: str, engine: str, may_export: bool) -> Embedder:
    if engine == "reference":
        return SentenceTransformerEmbedder(name, may_download=may_export)
    return OnnxMiniLM(may_download=may_export) if name == MINILM else ExportedEmbedder(name, may_export=may_export)


def needs_torch(embedder: Embedder) -> bool:
    return not (embedder.has_copy if isinstance(embedder, ExportedEmbedder) else isinstance(embedder, OnnxMiniLM))


def load_pretrained(load: Callable[[bool], T], what: str, advice: str) -> T:
    """Call `load(local_files_only)`, going to the model hub only for what is not on disk."""
    offline.keep_offline()
    try:
        try:
            return load(True)
        except OSError:
            return load(False)
    except EmbeddingError:
        raise
    except Exception as error:  # the hub, torch and onnxruntime share no base class
        raise EmbeddingError(f"Cannot load {what}: {first_line(error)}.\n{advice}") from error


def _not_ready(name: str) -> EmbeddingError:
    return EmbeddingError(
        f"The embedding model {name} is not ready, and a hook neither downloads nor exports one.\n"
        "Run camer doctor once. What was said meanwhile is kept, and is remembered with the next message."
    )


@cache
def _announce_download(name: str) -> None:
    size = f" ({DOWNLOAD_MEGABYTES[name]} MB)" if name in DOWNLOAD_MEGABYTES else ""
    print(f"Downloading the embedding model {name}{size}, once...", file=sys.stderr, flush=True)


class SentenceTransformerEmbedder:
    def __init__(self, name: str, *, may_download: bool = True) -> None:
        self.name, self._may_download = name, may_download
        self._model: Any = None
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        model = self.model()
        with self._lock:
            vectors = model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def model(self) -> Any:
        with self._lock:
            if self._model is None:
                if not (self._may_download or onnx_export.export_folder(self.name)):  # before torch's slow import
                    raise _not_ready(self.name)
                advice = (
                    "Check memory.embedding_model, and that the first run can reach huggingface.co. "
                    "To move a store to another model: camer memory reindex MODEL"
                )
                self._model = load_pretrained(self._load, f"the embedding model {self.name}", advice)
            return self._model

    def _load(self, local_files_only: bool) -> Any:
        if not (local_files_only or Path(self.name).is_absolute()):
            if not self._may_download:
                raise _not_ready(self.name)
            _announce_download(self.name)
            fetch_weights(self.name)
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        getLogger("sentence_transformers").setLevel(ERROR)  # its advice is for programmers
        logging.disable_progress_bar()
        try:
            model = SentenceTransformer(self.name, local_files_only=local_files_only)
        except (TypeError, ValueError) as error:  # as an interrupted download gives, which the hub can complete
            raise OSError(first_line(error)) from error
        # In 16 bits, rounding would set its vectors apart from those of its ONNX copy.
        return model if onnx_export.is_too_large(model) else model.float()


class ExportedEmbedder:
    """A model's vectors from its ONNX copy, which is made on first use. Without a copy, torch gives the same."""

    def __init__(self, name: str, *, may_export: bool) -> None:
        self.name, self._may_export = name, may_export
        self._original = SentenceTransformerEmbedder(name, may_download=may_export)
        self._copy: _OnnxCopy | None = None
        self._is_chosen = False
        self._lock = threading.Lock()

    @property
    def has_copy(self) -> bool:
        return bool((folder := onnx_export.export_folder(self.name)) and (folder / onnx_export.GRAPH).is_file())

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            if not self._is_chosen:
                self._copy, self._is_chosen = self._exported(), True
        if self._copy and max(map(len, pieces := self._copy.pieces(texts)), default=0) <= _MOST_EXPORTED_PIECES:
            return self._copy.embed_pieces(pieces)
        return self._original.embed(texts)

    def _exported(self) -> "_OnnxCopy | None":
        folder = onnx_export.export_folder(self.name)
        if not (folder and folder.exists()):
            if not self._may_export:
                raise _not_ready(self.name)
            model = self._original.model()  # which downloads it, if need be
            if folder := onnx_export.export_folder(self.name):
                onnx_export.export(self.name, model, folder, lambda written: _OnnxCopy(written).embed)
        if not (folder and self.has_copy):
            return None
        self._original = SentenceTransformerEmbedder(self.name, may_download=self._may_export)  # frees torch's weights
        return _OnnxCopy(folder)


class _OnnxModel(ABC):
    """Runs a graph on batches of word pieces, without the seconds that importing torch takes."""

    def __init__(self) -> None:
        self._tokenizer: Any = None
        self._sessions: dict[int, Any] = {}
        """By the number of cores that one batch is spread over."""
        self._lock = threading.Lock()

    @abstractmethod
    def _load_tokenizer(self) -> Any: ...

    @abstractmethod
    def _load_session(self, cores: int) -> Any: ...

    @abstractmethod
    def _pooled(self, session: Any, ids: Ints, mask: Ints) -> Vectors: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self.embed_pieces(self.pieces(texts))

    def embed_pieces(self, pieces: list[list[int]]) -> Vectors:
        rows: dict[int, Vectors] = {}

        def run(session: Any, batch: list[int]) -> None:
            rows.update(zip(batch, self._pooled(session, *_padded([pieces[index] for index in batch])), strict=True))

        batches = list(_of_like_length(pieces))
        # A core for each batch wastes less than all cores on one. Python starts no pool once it is ending.
        if len(batches) >= (2 if _cores == 1 else _SIDE_BY_SIDE_FROM) and threading.main_thread().is_alive():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(partial(run, self._session(1)), batches))
        else:
            for batch in batches:
                run(self._session(_cores), batch)
        vectors = np.array([rows[index] for index in range(len(pieces))], dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        with self._lock:
            self._tokenizer = self._tokenizer or self._load_tokenizer()
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]

    def _session(self, cores: int) -> Any:
        with self._lock:
            if cores not in self._sessions:
                self._sessions[cores] = self._load_session(cores)
            return self._sessions[cores]


class OnnxMiniLM(_OnnxModel):
    """The vectors of sentence-transformers' MiniLM, from its published ONNX file."""

    name = MINILM

    def __init__(self, *, may_download: bool = True) -> None:
        super().__init__()
        self._may_download = may_download

    def _load_tokenizer(self) -> Any:
        tokenizer = _from_file("tokenizer.json", _tokenizer, self._may_download)
        tokenizer.no_padding()
        tokenizer.enable_truncation(_WORD_PIECES)  # the file says 128, sentence-transformers uses 256
        return tokenizer

    def _load_session(self, cores: int) -> Any:
        return _from_file("onnx/model.onnx", partial(_session, cores=cores), self._may_download)

    def _pooled(self, session: Any, ids: Ints, mask: Ints) -> Vectors:
        hidden = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        return np.einsum("bpd,bp->bd", hidden, mask.astype(np.float32))


class _OnnxCopy(_OnnxModel):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder
        self._prompt = self._read(onnx_export.PROMPT, lambda file: Path(file).read_bytes().decode())
        has_index = (folder / onnx_export.VOCABULARY).exists()
        self._indexed = self._read(onnx_export.VOCABULARY, IndexedTokenizer) if has_index else None

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        texts = [self._prompt + text for text in texts]
        if (indexed := self._indexed) and not self._tokenizer and sum(map(len, texts)) < _WHOLE_TOKENIZER_FROM:
            return self._read(onnx_export.VOCABULARY, lambda _: indexed.pieces(texts)) or super().pieces(texts)
        return super().pieces(texts)

    def _load_tokenizer(self) -> Any:
        return self._read(onnx_export.TOKENIZER, _tokenizer)

    def _load_session(self, cores: int) -> Any:
        return self._read(onnx_export.GRAPH, partial(_session, cores=cores, is_optimised=True))

    def _pooled(self, session: Any, ids: Ints, mask: Ints) -> Vectors:
        return session.run(None, {"input_ids": ids, "attention_mask": mask})[0]

    def _read(self, name: str, read: Callable[[str], T]) -> T:
        advice = f"Delete {self._folder}, and it is made again."
        return load_pretrained(lambda _: read(str(self._folder / name)), "the embedding model's ONNX copy", advice)


def _from_file(name: str, read: Callable[[str], T], may_download: bool) -> T:
    def load(local_files_only: bool) -> T:
        import huggingface_hub

        if local_files_only:
            return read(_downloaded(name))
        if not may_download:
            raise _not_ready(MINILM)
        _announce_download(MINILM)
        if name.endswith(".onnx"):
            fetch_weights(_ONNX_REPOSITORY, name)
        hub: Any = huggingface_hub
        return read(hub.hf_hub_download(_ONNX_REPOSITORY, name))

    advice = (
        "The first run needs to reach huggingface.co. "
        "To use sentence-transformers instead: camer config set memory.engine reference"
    )
    return load_pretrained(load, f"the embedding model {_ONNX_REPOSITORY}", advice)


def _downloaded(name: str) -> str:
    return str((onnx_export.hub_snapshot(_ONNX_REPOSITORY) / name).resolve(strict=True))


def _tokenizer(file: str) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(file)


def _session(file: str, cores: int, is_optimised: bool = False) -> Any:
    return _shared_session(file, Path(file).stat().st_mtime_ns, cores, is_optimised)


@lru_cache(maxsize=4)
def _shared_session(file: str, _version: int, cores: int, is_optimised: bool) -> Any:
    import onnxruntime

    runtime: Any = onnxruntime
    options = runtime.SessionOptions()
    options.intra_op_num_threads = cores
    if is_optimised:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Spinning threads would take the cores from the vector scan that follows.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def _of_like_length(pieces: list[list[int]]) -> Iterator[list[int]]:
    """Yield batches of the indexes of texts of like length, longest first, so that little goes into padding."""
    waiting = sorted(range(len(pieces)), key=lambda index: -len(pieces[index]))
    start = 0
    while start < len(waiting):
        yield (batch := waiting[start : start + max(1, _PIECES_PER_BATCH // (len(pieces[waiting[start]]) or 1))])
        start += len(batch)


def _padded(longest_first: list[list[int]]) -> tuple[Ints, Ints]:
    """Return the pieces as one matrix, and the mask that tells them from its padding."""
    ids = np.zeros((len(longest_first), len(longest_first[0])), dtype=np.int64)
    mask = np.zeros_like(ids)
    for row, pieces in enumerate(longest_first):
        ids[row, : len(pieces)] = pieces
        mask[row, : len(pieces)] = 1
    return ids, mask
