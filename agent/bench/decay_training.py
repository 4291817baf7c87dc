"""Trains the learned decay: at an activation, will this memory be needed again soon?"""

from typing import Any

import numpy as np

from ...memory import Embedder, learned_decay
from ...memory.method import Floats
from ...memory.settings import from_preset
from .simulation import Simulation, load_topics, similarities

_RUNS, _TURNS, _SOON = 40, 400, 25
_TURNS_OF_ONE_INTEREST = 100


def train(embedder: Embedder) -> dict[str, Any]:
    """Train on the reconstruction's texts, with a random and drifting interest in its topics. Return the weights."""
    from sklearn.neural_network import MLPClassifier

    topics, random = load_topics(), np.random.default_rng(0)
    settings = from_preset("paper", {"engine": "tuned"})
    known, query_topics = similarities(topics, embedder, settings), topics.topic_of[topics.needs]
    features: list[Any] = []
    needed: list[bool] = []
    for _ in range(_RUNS):
        order: list[int] = []
        while len(order) < _TURNS + _SOON:
            odds = (
                random.dirichlet(np.full(len(topics.names), 0.5))[query_topics]
                / np.bincount(query_topics)[query_topics]
            )
            order += random.choice(len(odds), _TURNS_OF_ONE_INTEREST, p=odds / odds.sum()).tolist()
        run = Simulation(known, settings)
        for text in topics.memories:
            run.add(text)
        for turn, query in enumerate(order[:_TURNS], 1):
            last = run.strengths.turn
            activated, now = list(run.recall(topics.queries[query]).activated or ()), run.strengths
            features.append(learned_decay.inputs(now.weight, now.activations, turn - now.born, turn - last)[activated])
            needed += np.isin(activated, topics.needs[order[turn : turn + _SOON]]).tolist()
    target = np.array(needed)
    network: Any = MLPClassifier(hidden_layer_sizes=(16,), random_state=0, max_iter=300)
    network.fit(np.concatenate(features), target, sample_weight=np.where(target, 1 - target.mean(), target.mean()))
    (hidden, output), (biases, bias) = network.coefs_, network.intercepts_
    layers: dict[str, Floats] = {
        "hidden_weights": hidden,
        "hidden_biases": biases,
        "output_weights": output[:, 0],
        "output_bias": bias[0],
    }
    return {name: np.round(values, 4).tolist() for name, values in layers.items()}
