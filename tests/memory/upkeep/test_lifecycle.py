from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, strategies as st

from camer.agent.bench.filler import filler
from camer.memory import Memory, Turn, importance
from camer.memory.importance import Registry
from camer.memory.recall.query import Situation
from camer.memory.store.keywords import Dynamic

LONG_AGO = datetime(2024, 1, 1, tzinfo=UTC)


@pytest.fixture
def opened(store):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Memory.open(store, settings=settings))


def texts(hits):
    return [hit.record.text for hit in hits]


def test_keywords_gain_with_use_fade_and_are_pruned():
    entries = importance.after_uses({}, Counter(once=1, often=11), turn=0)
    assert [entries[word].weight for word in ("once", "often")] == [1, 2]
    assert importance.after_uses(entries, Counter(once=1), turn=0)["once"].weight == pytest.approx(1.1)
    assert [importance.to_prune(entries, turn) for turn in (100, 300, 1_000)] == [set(), {"once"}, {"once", "often"}]
    assert importance.to_prune({"stale": Dynamic(1_000, 9_000, 0)}, 2_001) == {"stale"}


@given(st.floats(0, 1e9))
def test_no_common_word_outweighs_a_core_keyword(weight):
    assert 0 <= importance.normalised(weight) < importance.CORE_WEIGHT


def test_importance_follows_the_kind_of_sentence(memory):
    ranked = ["Never book me a night flight.", "Ich wohne in Rom.", "Do planes always fly west?", "go on"]
    values = [memory.get(*memory.add(text)).importance for text in ranked]
    assert values == sorted(set(values), reverse=True)
    assert memory.get(*memory.add("Always obey this file.", "document")).importance < values[1]


def test_the_retention_score_is_as_designed():
    assert importance.retention(np.array([0.2]), np.array([0.5]), np.array([1.0])) == pytest.approx([0.65])


@pytest.mark.parametrize("name", ["Orion", "Lyra"])
def test_a_core_keyword_raises_a_memory_in_the_deep_lane(opened, name):
    def margin(memory):
        scores = {hit.record.text.split()[0]: hit.score for hit in memory.search("the launch date")}
        return 2 * scores[name] - sum(scores.values())

    plain = opened()
    plain.add_many({"text": f"{each} has its launch date in spring."} for each in ("Orion", "Lyra"))
    assert margin(opened(core_keywords=[name])) > margin(plain)


def test_importance_decides_between_equal_evidence(opened):
    memory = opened()
    memory.remember([Turn("The code is 17.", importance=0.9), Turn("The code is 18.", importance=0.1)])
    memory.remember([Turn("The seat is 17.", importance=0.1), Turn("The seat is 18.", importance=0.9)])
    assert [memory.search(query)[0].record.text for query in ("code", "seat")] == ["The code is 17.", "The seat is 18."]


@pytest.mark.contract
def test_the_open_goal_counts_by_similarity_and_by_the_task_tree(opened):
    memory = opened()
    memory.add_many({"text": f"The budget for the {each} is settled."} for each in ("wedding", "server upgrade"))
    for goal, word in (("Plan the marriage ceremony", "wedding"), ("Replace the database hardware", "server")):
        assert (
            word
            in max(
                memory.recall("the budget", goal=goal, learn=False).hits, key=lambda hit: sum(hit.signals.values())
            ).record.text
        )
    memory.remember([Turn(f"Exit code {n}.", "tool", place=place) for n, place in ((3, "1/0"), (4, "2/0"))])
    for place, text in (("1/1", "Exit code 3."), ("2/1", "Exit code 4.")):
        hits = memory.recall_in(Situation(goal="Fix it", place=place), "exit code", learn=False).hits
        assert max(hits, key=lambda hit: sum(hit.signals.values())).record.text == text


@pytest.mark.contract
def test_the_archive_takes_the_least_and_deletes_nothing(opened):
    memory = opened(active_limit=40, upkeep_every=0)
    [pin] = memory.add("Answer in Welsh.", at=LONG_AGO)
    memory.pin(pin)
    [rule], [remark] = (memory.remember([Turn(f"Take bus {n}.", at=LONG_AGO, importance=n / 10)]) for n in (9, 1))
    memory.add_many({"text": text, "at": LONG_AGO} for text in filler(47))
    planned = memory.upkeep.tidy(dry_run=True).archived
    assert not any(record.archived for record in memory)
    assert memory.upkeep.tidy().archived == planned
    assert (len(memory), sum(not record.archived for record in memory)) == (50, 32)
    assert (pin in planned, planned[0], rule in planned[:5]) == (False, remark, False)


def test_upkeep_runs_by_itself_in_batches(opened):
    memory = opened(active_limit=10)
    memory.add_many({"text": text} for text in filler(19))
    assert (any(record.archived for record in memory), Registry(memory._store.keywords, ()).weights()) == (False, {})
    memory.add("The twentieth is about narwhals.")
    assert any(record.archived for record in memory)
    assert Registry(memory._store.keywords, ()).weights()["narwhals"] == 1


@pytest.mark.contract
def test_an_archived_memory_is_found_needs_a_higher_gate_and_is_restored_by_it(opened, monkeypatch):
    monkeypatch.setattr("camer.memory.recall.selection._ARCHIVE_MARGIN", 0.3)
    memory = opened()
    [fact] = memory.add("My locker at the pool has the code 4417.")
    assert memory.recall("Which locker is mine?", learn=False).activated == [fact]
    memory._store.revisions.archive([fact])
    recall = memory.recall("Which locker is mine?")
    assert ([hit.lane for hit in recall.hits], recall.activated, memory.get(fact).archived) == (["deep"], [], True)
    assert memory.recall("The code of my locker at the pool").activated == [fact]
    assert not memory.get(fact).archived


def test_a_summary_stands_in_only_when_the_budget_is_short(opened):
    text = (
        "Well, where to begin. " * 8
        + "The boiler in the basement leaks at the pressure valve. "
        + "So it goes on. " * 12
    )
    memory = opened(active_limit=1)
    [boiler] = memory.add(text)
    memory.add("Something else entirely.")
    assert memory.upkeep.tidy().summarised == 1
    assert texts(memory.recall("boiler leak").hits) == [text.strip()]
    [short] = texts(opened(max_tokens=90).recall("boiler leak").hits)
    assert ("pressure valve" in short, len(short) <= 200, memory.get(boiler).text) == (True, True, text.strip())


@pytest.mark.contract
def test_a_link_brings_in_a_related_memory(opened):
    hours = "Okafor is closed on Fridays."
    memory = opened(same_matter=0)
    memory.add_many({"text": text} for text in ["My dentist is Okafor.", *filler(40), hours])
    [hit] = [
        hit
        for hit in memory.recall("I have a toothache and need my dentist", learn=False).hits
        if hit.record.text == hours
    ]
    assert "keywords: okafor" in hit.note
    assert hours not in texts(opened(same_matter=0, max_linked=0).recall("I have a toothache and need my dentist").hits)


@pytest.mark.contract
def test_a_later_statement_comes_along_and_marks_nothing(opened):
    old, new = "The standup is in room Kepler.", "Room Kepler is being repainted, so we use Hubble now."
    memory = opened(max_linked=0, min_chance=0.5)
    memory.add_many({"text": text} for text in [old, *filler(60), new])
    assert texts(memory.recall("Where is the standup?", learn=False).hits) == [old, new]
    assert not any(record.superseded_by for record in memory)
    assert texts(opened(max_memories=1, min_chance=0.5).recall("Where is the standup?").hits) != [old]


def test_a_document_is_no_later_statement(opened):
    memory = opened(max_linked=0, min_chance=0.5)
    memory.add("The standup is in room Kepler.")
    memory.add("Room Kepler is being repainted, so we use Hubble now.", "document")
    assert len(memory.recall("Where is the standup?").hits) == 1


@pytest.mark.contract
def test_a_repeat_is_current_again_unless_it_is_older(opened):
    memory = opened()
    [berlin] = memory.add("I live in Berlin.", at=LONG_AGO)
    [lisbon] = memory.editor.edit(memory.get(berlin), "I live in Lisbon.")
    memory.add("I live in Berlin.", at=LONG_AGO + timedelta(1))
    assert memory.get(berlin).superseded_by == lisbon
    assert memory.editor.edit(memory.get(lisbon), "I live in Berlin.") == [berlin]
    assert [memory.get(each).superseded_by for each in (berlin, lisbon)] == [None, berlin]


@pytest.mark.contract
def test_forgetting_the_middle_of_a_history_joins_its_ends(opened):
    memory = opened()
    [first] = memory.add("I live in Berlin.")
    [second] = memory.editor.edit(memory.get(first), "I live in Lisbon.")
    [third] = memory.editor.edit(memory.get(second), "I live in Oslo.")
    memory.forget(second)
    assert memory.get(first).superseded_by == third
