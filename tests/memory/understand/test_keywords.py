import subprocess
import sys

import numpy as np
import pytest

from camer.memory.settings import MINILM, from_preset
from camer.memory.understand.embedder import embedder_for
from camer.memory.understand.keywords import KeywordChain
from camer.memory.understand.reader import Reader

pytestmark = pytest.mark.xdist_group("torch")

VARIED = [
    "I always prefer a window seat.",
    "The renderer is written in C++, and the billing service in C#.",
    "Ticket OPS-4417: the backup in ~/jobs/nightly.sh is slow.",
    "Le café près de la gare ferme à 19 h.",
    "我下个月要去成都出差。",
    "🎉 shipped!",
    "def total(rows):\n    return sum(row.price for row in rows)",
    "The river rose slowly past the old mill and the orchard. " * 40 + "Then it snowed.",
]


def keywords(text, preset="paper", **overrides):
    settings = from_preset(preset, overrides)
    embedder = embedder_for(settings)
    return KeywordChain(embedder, settings, Reader(embedder).plain).extract([text], embedder.embed([text]))[0]


def test_the_tuned_path_gives_the_reference_vectors():
    tuned, reference = (
        embedder_for(from_preset(preset, {"embedding_model": MINILM})) for preset in ("adaptive", "paper")
    )
    assert type(tuned) is not type(reference)
    assert tuned.name == reference.name
    assert np.sum(tuned.embed(VARIED) * reference.embed(VARIED), axis=1).min() > 0.9999


@pytest.mark.heavy
def test_many_texts_embedded_side_by_side_get_the_vectors_that_each_gets_alone():
    program = """
import threading, numpy as np
from camer.memory.understand.embedder import OnnxMiniLM
texts = [f"Crate {n} holds " + "ripe plums and " * (n % 40) for n in range(120)]
embedder = OnnxMiniLM()
together = embedder.embed(texts)
print(max(np.abs(embedder.embed([texts[n]]) - together[n]).max() for n in range(0, 120, 7)) < 1e-5)
def after_the_end():
    threading.main_thread().join()
    print(np.allclose(embedder.embed(texts), together, atol=1e-5))
threading.Thread(target=after_the_end).start()"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True", "True"]


@pytest.mark.parametrize("text", [text for text in VARIED if text.isascii()])
def test_the_tuned_path_gives_keyberts_keywords(text):
    assert set(keywords(text, "adaptive", embedding_model=MINILM)) == set(keywords(text, "paper")) != set()


@pytest.mark.parametrize("extractor", ["keybert", "yake", "tfidf"])
def test_each_extractor_finds_at_most_five_single_words(extractor):
    found = keywords("Kubernetes restarts the Kubernetes pods when probes fail on nodes.", keyword_chain=[extractor])
    assert "kubernetes" in found
    assert len(found) <= 5
    assert all(" " not in word for word in found)


def test_the_chain_falls_through_to_the_first_extractor_that_finds_any():
    assert keywords("what is it", keyword_chain=["keybert", "yake"]) == ()
    assert set(keywords("what is it")) == {"what", "is", "it"}
    assert keywords("?!") == ()
