"""Blocks are made small here, so that a few hundred memories are a large store."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from camer.agent.bench.filler import filler
from camer.memory import Memory
from camer.memory.store import Store, indexes
from camer.memory.store.sqlite import vectors

TUBA, BAND = "I play the tuba.", "The office brass band needs a trombone."


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK", 32)
    monkeypatch.setattr(vectors, "UNCODED", 16)
    monkeypatch.setattr(vectors, "SHORTLIST", 20)
    monkeypatch.setattr(vectors, "_MOST_FETCHED", 50)


@pytest.fixture
def large(memory):
    memory.add_many({"text": text} for text in [TUBA, *filler(300)])
    return memory


def blocks(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("SELECT * FROM vector_blocks ORDER BY scope, last_id").fetchall()


def embed(memory, text):
    return memory.embedder.embed([text])[0]


@given(st.integers(0, 999), st.sampled_from([70, 128, 384, 1_024]), st.sampled_from([0, 3]))
def test_the_shortlist_has_a_vector_that_stands_out(seed, dimensions, shared):
    random = np.random.default_rng(seed)
    rows = (random.normal(size=(200, dimensions)) + shared * random.normal(size=dimensions)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    coded = [vectors.encode(np.arange(first, first + 100), rows[first : first + 100]) for first in (0, 100)]
    query, odd = rows[seed % 200] - rows.mean(axis=0), np.arange(1, 200, 2)
    assert seed % 200 in vectors.shortlist(coded, query, 3)
    among_odd = vectors.shortlist(coded, query, 3, odd)
    assert len(among_odd) == 3 and set(among_odd) <= set(odd) and (seed % 200 in among_odd) == bool(seed % 2)


def test_the_shortlist_has_the_nearest_of_vectors_that_are_mostly_one_number():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1_050, 24)) @ random.normal(size=(24, 384))
    rows[:, 7] += 200  # as in granite, where any two texts have a cosine of about 0.8
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)
    coded = [vectors.encode(np.arange(first, first + 500), rows[first : first + 500]) for first in (0, 500)]
    for query in rows[1_000:]:
        assert np.argmax(rows[:1_000] @ query) in vectors.shortlist(coded, query, 16)


def test_vectors_that_are_all_alike_and_a_blank_query_are_no_fault():
    coded = [vectors.encode(np.arange(5), np.ones((5, 8), dtype=np.float32))]
    with np.errstate(all="raise"):
        assert len(vectors.shortlist(coded, np.zeros(8, dtype=np.float32), 2)) == 2


def test_the_nearest_are_those_of_a_full_scan(large, store):
    assert len(blocks(store)) == 8
    with Store.open(store) as opened:
        ids = np.array(opened.memories.ids())
        matrix = opened.vectors.stored(ids)
        assert opened.vectors.nearest(matrix[0], None) == ids.tolist()
        assert np.array_equal(opened.vectors.of(ids[::-1]), matrix[::-1])
        for text in ("brass", "Who has a large horn?", *filler(8, seed=1)):
            query = embed(large, text)
            for among in (ids, ids[::2], ids[:10]):
                best = among[np.argsort(-matrix[np.isin(ids, among)] @ query)[:3]]
                assert set(opened.vectors.nearest(query, 3, None if among is ids else among.tolist())) == set(best)


def test_forgetting_leaves_nothing_of_a_vector_in_its_block(large, store):
    with Memory.open(store) as other:
        tuba = other.search("tuba", k=1)[0].record
        assert tuba.text == TUBA
        (*_, mean, _, signs), *untouched = blocks(store)
        large.forget(tuba.id)
        assert tuba.id not in [hit.record.id for hit in other.search("tuba")]
    first, *rest = blocks(store)
    assert rest == untouched and np.frombuffer(first[4], "<i8").tolist() == list(range(2, 33))
    on_disk = b"".join(path.read_bytes() for path in store.parent.iterdir())
    assert first[5][:200] in on_disk or first[5][-200:] in on_disk
    assert not any(part in on_disk for part in (mean[:200], mean[-200:], signs[:200]))


def test_forgetting_all_leaves_no_block(large, store, camer):
    camer("memory", "forget", "--all", "--yes")
    assert blocks(store) == [] and large.search("tuba") == []


def test_an_open_store_follows_another_that_codes_its_latest(memory, store):
    memory.add(TUBA)
    assert memory.search("tuba")
    with Memory.open(store) as other:
        other.add_many({"text": text} for text in [*filler(100), BAND])
    with Store.open(store) as opened:
        assert set(opened.vectors.nearest(embed(memory, "tubas and trombones"), 2)) == {1, 102}
    assert {hit.record.text for hit in memory.search("tubas and trombones", k=2)} == {TUBA, BAND}


def test_codes_cross_no_scope_or_user(large, store):
    for view in (large.view("work"), large.view(None, "guest")):
        view.add_many({"text": text} for text in [BAND, *filler(60)])
    query, (at_work, of_the_guest) = embed(large, "tubas and trombones"), (302, 363)
    for (scope, user), visible in {
        (None, None): {1},
        ("work", None): {1, at_work},
        (None, "guest"): {of_the_guest},
    }.items():
        with Store.open(store) as opened:
            view = opened.view(scope, user=user or "default")
            assert set(view.vectors.nearest(query, len(visible))) == visible
            assert set(view.vectors.nearest(query, 3, [1, at_work, of_the_guest])) == visible


def test_a_store_of_the_first_release_gets_its_codes(store, monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK", 3)
    monkeypatch.setattr(vectors, "UNCODED", 1)
    store.parent.mkdir()
    shutil.copyfile(Path(__file__).parents[2] / "release/fixtures/memory.db", store)
    with Memory.open(store) as memory:
        assert len(blocks(store)) == 2
        assert memory.search("Which city is my home?", k=1)[0].record.text == "I live in Lisbon."


def test_codes_that_are_out_of_step_are_noticed_and_reindex_mends_them(large, store, camer):
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE vector_blocks SET ids = substr(ids, 9) WHERE first_id = 1")
    with Store.open(store) as opened:
        assert indexes.index_faults(opened.database) == ["1 blocks of vector codes are out of step"]
        camer("memory", "reindex")
        assert indexes.index_faults(opened.database) == [] and len(blocks(store)) == 8
