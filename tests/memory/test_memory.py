from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest

from camer.memory import EmbeddingError, InputError, Memory, SettingsError
from camer.memory.base.text import MAX_CHARACTERS


def texts(hits):
    return [hit.record.text for hit in hits]


@pytest.mark.contract
def test_a_record_keeps_what_it_was_given(memory):
    at = datetime(2025, 3, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    (stored,) = memory.add("My dog is called Biscuit.", speaker="Ana", at=at, session="one", ref="r1")
    record = memory.get(stored)
    assert (record.text, record.speaker, record.session, record.ref) == (
        "My dog is called Biscuit.",
        "Ana",
        "one",
        "r1",
    )
    assert record.at.isoformat() == at.isoformat()
    assert (record.weight, record.activations, record.tier) == (1, 0, "short")
    assert "biscuit" in record.keywords
    assert list(memory) == [record]


@pytest.mark.contract
def test_only_a_learning_recall_changes_anything(memory):
    memory.add_many([{"text": "My dog is called Biscuit."}, {"text": "The boiler was serviced in May."}])
    before = list(memory)
    memory.search("dog")
    rehearsal = memory.recall("What is my dog called?", learn=False)
    assert list(memory) == before
    assert memory.recall("What is my dog called?") == rehearsal
    assert [(record.activations, record.weight) for record in memory] == [(1, 1), (0, 0.99)]


@pytest.mark.contract
def test_a_repeat_renews_the_old_memory(memory):
    day = datetime(2025, 1, 1, tzinfo=UTC)
    berlin = memory.add("I live in Berlin.", at=day)
    memory.recall("What is the boiling point of nitrogen?")
    assert memory.add("I live in Berlin.", at=day + timedelta(days=9)) == berlin
    (record,) = memory
    assert (record.at, record.weight) == (day + timedelta(days=9), 1)


@pytest.mark.contract
def test_a_forgotten_memory_is_gone_and_its_id_is_not_reused(memory, store):
    (first,) = memory.add("My dog is called Biscuit.")
    with Memory.open(store) as other:
        assert other.search("dog")
        assert memory.forget(first)
        assert other.search("dog") == []
    assert memory.get(first) is None
    assert not memory.forget(first)
    assert memory.add("My cat is called Miso.")[0] > first


@pytest.mark.contract
def test_users_see_nothing_of_each_other(store):
    with Memory.open(store, user="ana") as ana, Memory.open(store, user="bo") as bo:
        (secret,) = ana.add("My dog is called Biscuit.")
        assert bo.recall("dog Biscuit").hits == bo.search("dog Biscuit") == list(bo) == []
        assert bo.get(secret) is None
        assert not bo.forget(secret)
        assert ana.get(secret).weight == 1  # each has a clock of their own


@pytest.mark.contract
def test_a_scope_sees_its_own_memories_and_the_unscoped_ones(store):
    for scope in (None, "shop", "blog"):
        with Memory.open(store, scope=scope) as memory:
            memory.add(f"The database of {scope} is Postgres.")
    with Memory.open(store, scope="shop") as shop, Memory.open(store) as unscoped:
        assert {hit.record.scope for hit in shop.search("database")} == {None, "shop"}
        assert (len(shop), len(unscoped)) == (2, 1)


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
@pytest.mark.parametrize(
    "text", ["", " \n", "🎉🎉", "the of and", "a\0b", "half \ud83d pair", "?", '"AND* (NEAR', "x" * 5000]
)
def test_odd_text_can_be_stored_and_asked(store, preset, text):
    with Memory.open(store, preset=preset) as memory:
        assert memory.recall(text).hits == memory.search(text) == []
        memory.add("My dog is called Biscuit.")
        added = memory.add(text)
        memory.recall(text)
        assert len(memory) == 1 + len(set(added))
        assert texts(memory.search(f"dog Biscuit {text[:20]}"))[0] == "My dog is called Biscuit."


def test_text_past_the_limit_is_refused(memory):
    for act in (memory.add, memory.recall, memory.search):
        with pytest.raises(InputError, match="2,000,000 characters"):
            act("x" * (MAX_CHARACTERS + 1))


@pytest.mark.contract
def test_threads_share_one_memory_and_lose_no_turn(memory):
    (fact,) = memory.add("I grow tomatoes on my balcony.")

    def turn(number):
        memory.recall("How are the tomatoes on my balcony?")
        memory.add(f"Invoice {number} was paid by bank transfer.")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(turn, range(30)))
    assert (len(memory), memory.get(fact).activations) == (31, 30)


def test_wrong_settings_are_named(store):
    with pytest.raises(SettingsError, match="Did you mean 'gamma'"):
        Memory.open(store, settings={"gama": 0.9})
    with pytest.raises(SettingsError, match="Did you mean 'paper'"):
        Memory.open(store, preset="papr")


def test_an_embedding_model_that_cannot_load_is_named_and_nothing_is_stored(store, tmp_path):
    with Memory.open(store, settings={"embedding_model": str(tmp_path)}) as memory:
        with pytest.raises(EmbeddingError, match="Cannot load the embedding model"):
            memory.add("My dog is called Biscuit.")
        assert len(memory) == 0
