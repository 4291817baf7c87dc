import numpy as np
import pytest
from hypothesis import given, strategies as st

from camer.memory import Memory, method
from camer.memory.settings import from_preset

pytestmark = pytest.mark.xdist_group("torch")

PAPER = from_preset("paper")


def fresh():
    return method.Strengths(
        np.ones(1), np.full(1, 0.99), np.zeros(1, int), np.zeros(1, int), np.zeros(1, bool), np.zeros(1, int)
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 70)), max_size=10))
def test_lazy_decay_equals_decay_turn_by_turn(runs):
    lazy, weight, gamma, activations = fresh(), 1.0, 0.99, 0
    for turn, activated in enumerate((flag for flag, length in runs for _ in range(length)), 1):
        weight = min(1.0, weight * gamma + 0.2) if activated else weight * gamma
        activations += activated
        gamma = 0.995 if activations >= 50 else 0.99
        if activated:
            lazy = method.reinforce(lazy, turn, PAPER)
        assert lazy.at(turn)[0] == pytest.approx(weight)
        assert lazy.long_term[0] == (activations >= 50)


@given(st.sets(st.sampled_from("abcdef")), st.sets(st.sampled_from("abcdef")))
def test_jaccard_is_the_shared_part_of_two_sets(one, other):
    worked_out = method.jaccard([["a", "b"], ["b", "c", "d"], ["a"], ["a", "a", "z"], ["z"], []], {"a", "b"})
    assert worked_out.tolist() == pytest.approx([1, 1 / 4, 1 / 2, 1 / 3, 0, 0])
    (overlap,) = method.jaccard([one], other)
    assert 0 <= overlap == method.jaccard([other], one)[0] <= 1
    assert (overlap == 0, overlap == 1) == (one.isdisjoint(other), bool(one) and one == other)


def test_the_gate_decides_the_papers_worked_example(store):
    expected = {
        "User uses Python with BeautifulSoup and Scrapy for web scraping tasks.": 0.63,
        "User has a pet python named Monty that eats mice.": 0.23,
        "User attended a Python conference talk about machine learning.": 0.23,
    }
    with Memory.open(store, preset="paper") as memory:
        ids = [memory.add(text)[0] for text in expected]
        recall = memory.recall("What Python libraries do you recommend for web scraping?")
    assert {hit.record.text: round(hit.gate, 2) for hit in recall.hits} == expected
    assert recall.activated == ids[:1]


def test_an_untouched_memory_weighs_0_366_after_100_turns(store):
    with Memory.open(store, preset="paper") as memory:
        (control,) = memory.add("My sister is called Maren.")
        for _ in range(100):
            assert memory.recall("What is the boiling point of nitrogen?").activated == []
        assert memory.get(control).weight == pytest.approx(0.366, abs=0.0005)


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_the_50th_activation_migrates_across_restarts(store, preset):
    with Memory.open(store, preset=preset) as memory:
        (fact,) = memory.add("I grow tomatoes on my balcony.")
    for activation in range(1, 51):
        with Memory.open(store, preset=preset) as memory:
            assert memory.get(fact).tier == "short"
            assert memory.recall("How are the tomatoes on my balcony doing?").activated == [fact]
            assert memory.get(fact).activations == activation
    with Memory.open(store, preset=preset) as memory:
        assert memory.get(fact).tier == "long"
        memory.recall("What is the boiling point of nitrogen?")
        assert memory.get(fact).weight == pytest.approx(0.995)


def test_paper_retrieves_the_top_five_by_weight_times_cosine(store):
    with Memory.open(store, preset="paper") as memory:
        for fruit in ("apples", "pears", "plums", "figs", "limes", "dates", "grapes"):
            memory.add(f"I bought {fruit} at the market.")
            for _ in range(10):
                memory.recall("Explain quantum tunnelling.")
        query = "Did I buy apples?"
        cosines = {hit.record.id: hit.cosine for hit in memory.search(query)}
        hits = memory.recall(query).hits
        products = {record.id: record.weight * cosines[record.id] for record in memory}
    assert [hit.record.id for hit in hits] == sorted(products, key=products.get, reverse=True)[:5]
    assert [hit.score for hit in hits] == pytest.approx(sorted(products.values(), reverse=True)[:5])
