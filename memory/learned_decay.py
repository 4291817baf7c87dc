"""The paper's small MLP (3 inputs, 16 hidden, 1 output), which gives each memory a decay rate of its own.

Its inputs and its target are our reconstruction. `camer bench train-decay` makes the weights.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

WEIGHTS_FILE = Path(__file__).with_name("learned_decay.json")

# A memory that is sure to be needed fades this many times slower, and one that is sure not to be, as much faster.
_REACH = 4


def inputs(weight: Floats, activations: NDArray[np.int64], age: NDArray[np.int64], idle: NDArray[np.int64]) -> Floats:
    """As of an activation: the weight, the share of its turns that activated it, and the turns since the last."""
    return np.column_stack([weight, activations / np.maximum(age, activations), np.minimum(np.log1p(idle) / 5, 1.5)])


def need(features: Floats) -> Floats:
    """How likely each is to be needed again soon. At 0.5 it is as likely as the average memory."""
    layers = _layers()
    hidden = np.maximum(features @ layers["hidden_weights"] + layers["hidden_biases"], 0)
    return 1 / (1 + np.exp(-(hidden @ layers["output_weights"] + layers["output_bias"])))


def adjusted(gamma: Floats, features: Floats) -> Floats:
    return np.maximum(1 - (1 - gamma) * _REACH ** (1 - 2 * need(features)), 0)


@cache
def _layers() -> dict[str, Floats]:
    return {name: np.array(values) for name, values in json.loads(WEIGHTS_FILE.read_text()).items()}
