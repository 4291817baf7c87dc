import pytest

from camer.memory import CamerError, Memory
from camer.memory.base.tokens import count_tokens

RULE = "Answer in British English, and keep every sentence short. " * 8


def test_memories_that_each_fit_the_budget_do_not_pass_it_together(store):
    def tokens_recalled(budget):
        with Memory.open(store, settings={"max_tokens": budget, "max_memories": 8, "filters": False}) as memory:
            return sum(count_tokens(hit.record.text) for hit in memory.recall("Which tomatoes need water?").hits)

    with Memory.open(store) as memory:
        memory.add_many({"text": f"The tomatoes in bed {bed} need water. " * 6} for bed in range(8))
    assert 0 < tokens_recalled(200) <= 200 < tokens_recalled(2_000)


def test_pins_count_against_the_budget(store):
    with Memory.open(store, settings={"max_tokens": count_tokens(RULE) + 1}) as memory:
        (fact,), (rule,) = memory.add("My dog is called Biscuit."), memory.add(RULE)
        assert fact in [hit.record.id for hit in memory.recall("What is my dog called?").hits]
        memory.pin(rule)
        assert [hit.record.id for hit in memory.recall("What is my dog called?").hits] == [rule]


@pytest.mark.parametrize("scope", [None, "shop"])
def test_an_unscoped_pin_takes_room_in_every_scope(store, scope):
    settings = {"pinned_tokens": count_tokens(RULE) + 1}
    with Memory.open(store, settings=settings) as home, Memory.open(store, scope=scope, settings=settings) as other:
        assert home.pin(*home.add(RULE))
        with pytest.raises(CamerError, match="pinned lane is full"):
            other.pin(*other.add("Always write prices in euros."))
