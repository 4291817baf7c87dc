"""Each released store moves to another embedding model whole, however often the move is killed."""

import shutil
from pathlib import Path

import psycopg
import pytest
from embedding_models import kill_reindex

from camer.memory import Memory, MemorySettings, embedder_for
from camer.memory.settings import MINILM

pytestmark = pytest.mark.contract

FIXTURES = Path(__file__).with_name("fixtures")
NEW = "The greenhouse needs a new pane of glass."


@pytest.fixture(params=[FIXTURES, FIXTURES / "05ea271"], ids=["c57eaa1", "05ea271"], autouse=True)
def released(request, store):
    release = request.param
    if isinstance(store, Path):
        store.parent.mkdir(exist_ok=True)
        shutil.copyfile(release / "memory.db", store)
    else:
        with psycopg.connect(store) as connection:
            connection.execute((release / "postgres.sql").read_text("utf-8"))


def test_a_released_store_works_unmoved_and_moves_to_the_default_with_no_setting(store, camer, home, new_default):
    camer("memory", "add", NEW)
    assert camer("memory", "search", "broken glass", "--json").json[0]["text"] == NEW
    assert camer("memory", "stats", "--json").json["embedding_model"] == MINILM
    assert camer("memory", "reindex", "--json").json == {"embedding_model": new_default}
    assert not (home / "config.yaml").exists()
    with Memory.open(store) as moved:
        assert (moved.embedder.name, moved.search(NEW)[0].record.text) == (new_default, NEW)


def test_a_killed_move_leaves_the_store_answering_and_goes_on_where_it_was(store, camer, other_model):
    embedder = embedder_for(MemorySettings(embedding_model=other_model))
    embedder.embed(["ready"])

    with Memory.open(store) as running:
        viewers = running, running.view(None, "guest")
        before, total = [list(each) for each in viewers], running.upkeep.left_to_reindex(embedder)
        answer = running.search("What is my dog called?")
        for during, left in (("embedding", total - 4), ("switching", 0)):
            imported_torch = kill_reindex(other_model, during)
            assert (imported_torch, running.upkeep.left_to_reindex(embedder)) == (False, left)
            assert running.search("What is my dog called?") == answer
        running.add(NEW)

        assert "Embedding: 100%" in camer("memory", "reindex", other_model).err
        assert [[record for record in each if record.text != NEW] for each in viewers] == before
        for viewer in viewers:
            last = list(viewer)[-1]
            hit = next(hit for hit in viewer.search(last.text, k=total) if hit.record.id == last.id)
            assert hit.cosine == pytest.approx(1, abs=1e-4)
        running.upkeep.check("The store")
    camer("config", "unset", "memory.embedding_model")
    for preset in ("adaptive", "paper"):
        camer("config", "set", "preset", preset)
        assert NEW in camer("memory", "search", NEW).out
