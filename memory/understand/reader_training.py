"""Fits the reader to the labelled sentences. `camer bench train-reader` rebuilds the weights that are shipped."""

import hashlib
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..method import Flags, Floats, Vectors
from .embedder import Embedder
from .reader import BUCKETS, DATA, LOGIT_STEP, WORD_WEIGHTS, Reading, features_of, network_inputs, shipped_network

SENTENCES = DATA / "sentences.tsv"

_FOLDS = 5
_NEIGHBOURS = 50  # lines that stay in one fold, since near twins stand together
_LOOSENESS = 30  # scikit-learn's C
_NETWORKS, _UNITS, _PASSES, _DECAY = 3, 128, 14, 0.03
_AT_ONCE = 500
# A user's own model is fitted on every third sentence, so that the wait is a minute or so.
_FOR_A_USERS_MODEL = slice(None, None, 3)


def labelled_sentences() -> tuple[list[str], Flags]:
    """Return the sentences, and for each one which fields of `Reading` hold."""
    lines = [line.split("\t") for line in SENTENCES.read_text("utf-8").splitlines() if not line.startswith("#")]
    labels = [set(listed.split(",")) for listed, _, _ in lines]
    if unknown := set[str]().union(*labels) - {*Reading._fields, "other"}:
        raise ValueError(f"{SENTENCES.name} has labels that Reading lacks: {', '.join(sorted(unknown))}")
    return [text for *_, text in lines], np.array([[name in own for name in Reading._fields] for own in labels])


def digest_of(sentences: Sequence[str], labels: Flags) -> str:
    return hashlib.sha256("\n".join(sentences).encode() + labels.tobytes()).hexdigest()


def rebuild(embedders: Sequence[Embedder]) -> list[Path]:
    """Write all the shipped weights anew, and return their files."""
    _save(WORD_WEIGHTS, _fit_words(*labelled_sentences()))
    for embedder in embedders:
        _save(shipped_network(embedder.name), _fit_network(embedder, slice(None), _NETWORKS))
    return [WORD_WEIGHTS, *(shipped_network(each.name) for each in embedders)]


def fit_once(embedder: Embedder, file: Path) -> None:
    """Fit the reader to a user's own model. Where the result could not be kept, nothing is done."""
    from filelock import FileLock

    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.is_file():
                print(f"Teaching camer to read with {embedder.name}, once...", file=sys.stderr, flush=True)
                _save(file, _fit_network(embedder, _FOR_A_USERS_MODEL, 1))


def _fit_words(sentences: Sequence[str], labels: Flags) -> dict[str, Any]:
    """Fit one logistic regression for each label, over runs of letters and words that are weighed by their rarity."""
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import LogisticRegression

    features = list(map(features_of, sentences))
    columns = np.concatenate(features)
    rarity = np.log((len(sentences) + 1) / (np.bincount(columns, minlength=BUCKETS) + 1)) + 1
    starts = np.cumsum([0, *map(len, features)])
    values = np.concatenate([rarity[each] / np.linalg.norm(rarity[each]) for each in features])
    matrix: Any = csr_matrix((values, columns, starts), shape=(len(sentences), BUCKETS))

    def fit(rows: Any) -> tuple[Vectors, Vectors]:
        model: Any = LogisticRegression(C=_LOOSENESS, solver="liblinear", dual=True, tol=0.05, random_state=0)
        fitted = [(model.fit(matrix[rows], each[rows]).coef_[0].copy(), model.intercept_[0]) for each in labels.T]
        return np.array([weights for weights, _ in fitted]).T, np.array([bias for _, bias in fitted])

    # The network has to learn how far to trust this model on sentences that it has not seen.
    unseen = np.zeros(labels.shape)
    folds = np.arange(len(sentences)) // _NEIGHBOURS % _FOLDS
    for fold in range(_FOLDS):
        weights, bias = fit(folds != fold)
        unseen[folds == fold] = matrix[folds == fold] @ weights + bias
    weights, bias = fit(folds >= 0)
    return {
        "rarity": rarity.astype(np.float16),
        "weights": _in_steps(weights),
        "bias": bias.astype(np.float32),
        "unseen_logits": _in_steps(unseen),
        "digest": digest_of(sentences, labels),
    }


def _fit_network(embedder: Embedder, part: slice, networks: int) -> dict[str, Any]:
    """Fit several small networks, and lay them side by side as one that gives their mean."""
    from sklearn.neural_network import MLPClassifier

    sentences, labels = (each[part] for each in labelled_sentences())
    texts, wanted = list(map(str, sentences)), np.array(labels, dtype=np.bool_)
    with np.load(WORD_WEIGHTS) as words:
        word_logits = words["unseen_logits"][part] * LOGIT_STEP
    vectors = np.concatenate([embedder.embed(texts[at : at + _AT_ONCE]) for at in range(0, len(texts), _AT_ONCE)])
    inputs = network_inputs(texts, vectors, word_logits, vectors.mean(axis=0))
    fitted: list[Any] = []
    with warnings.catch_warnings(action="ignore"):  # it is stopped before it converges, or it would learn by heart
        for seed in range(networks):
            settings = {"alpha": _DECAY, "max_iter": _PASSES, "batch_size": 128, "learning_rate_init": 0.002}
            network: Any = MLPClassifier((_UNITS,), random_state=seed, **settings)  # pyright: ignore[reportArgumentType]
            fitted.append(network.fit(inputs, wanted))

    def mean_of(label: str) -> Vectors:
        return vectors[wanted[:, Reading._fields.index(label)]].mean(axis=0)

    return {
        "mean": vectors.mean(axis=0),
        "rule_mean": (mean_of("rule") + mean_of("withdrawal")) / 2,
        "fact_mean": mean_of("fact"),
        "hidden": np.hstack([each.coefs_[0] for each in fitted]).astype(np.float16),
        "hidden_bias": np.hstack([each.intercepts_[0] for each in fitted]),
        "output": np.vstack([each.coefs_[1] for each in fitted]) / networks,
        "output_bias": np.mean([each.intercepts_[1] for each in fitted], axis=0),
    }


def _in_steps(values: Floats | Vectors) -> Any:
    return np.clip(np.round(values / LOGIT_STEP), -127, 127).astype(np.int8)


def _save(file: Path, arrays: dict[str, Any]) -> None:
    draft = file.with_suffix(".partial.npz")
    np.savez_compressed(draft, allow_pickle=False, **arrays)
    draft.replace(file)
