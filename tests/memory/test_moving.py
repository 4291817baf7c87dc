"""`camer memory reindex MODEL`, beside programs that have the store open."""

import os
from pathlib import Path

import pytest
from serving import served

from camer.agent import Agent
from camer.memory import Memory, MemorySettings, embedder_for
from camer.memory.recall.ranking import Scored
from camer.memory.understand.embedder import OnnxMiniLM
from camer.memory.understand.keywords import KeywordChain

pytestmark = pytest.mark.contract

DEFAULT = type(embedder_for(MemorySettings()))
BEES, BOILER = "I keep bees on the allotment.", "The boiler is in the loft."


def move(store, model):
    with Memory.open(store) as other:
        other.upkeep.reindex(embedder_for(MemorySettings(embedding_model=model)), lambda _: None)


def has_cosine_one(memory, text):
    return any(hit.record.text == text and hit.cosine == pytest.approx(1, abs=1e-4) for hit in memory.search(text))


def test_an_open_memory_and_its_views_follow_a_move_there_and_back(memory, camer, other_model):
    work = memory.view("work")
    memory.add(BEES)
    assert has_cosine_one(work, BEES)
    for model, text in ((other_model, BOILER), (OnnxMiniLM.name, "The shed needs a new roof.")):
        camer("memory", "reindex", model)
        assert has_cosine_one(work, BEES)
        memory.add(text)
        assert has_cosine_one(memory, text)
        assert memory.embedder.name == model


def test_a_running_server_follows_a_move(camer, provider, other_model):
    with served() as proxy:
        proxy.say(BEES)
        camer("memory", "reindex", other_model)
        proxy.say("Where do I keep bees?")
        assert BEES in provider.prompt()
    assert "Where do I keep bees?" in camer("memory", "list").out


def test_a_running_chat_follows_a_move(camer, provider, other_model):
    with Agent() as agent:
        agent.ask(BEES)
        camer("memory", "reindex", other_model)
        agent.ask(BOILER)
    assert camer("memory", "search", BOILER, "--json").json[0]["text"] == BOILER


WORK = {
    "add": lambda memory: memory.add(BOILER),
    "pin": lambda memory: memory.editor.pin_text(BOILER),
    "edit": lambda memory: memory.editor.edit(memory.get(1), BOILER),
    "recall": lambda memory: memory.recall(BOILER),
}


def move_before(monkeypatch, owner, store, model):
    """Have the store moved when the work next reaches this part."""
    name = {DEFAULT: "embed", KeywordChain: "extract", Scored: "related"}[owner]
    step = getattr(owner, name)

    def moving(*arguments):
        monkeypatch.setattr(owner, name, step)
        move(store, model)
        return step(*arguments)

    monkeypatch.setattr(owner, name, moving)


@pytest.mark.parametrize("work", WORK)
def test_work_that_a_move_overtakes_is_done_with_the_new_model(memory, store, other_model, monkeypatch, work):
    memory.add(BEES)
    move_before(monkeypatch, DEFAULT, store, other_model)
    WORK[work](memory)
    assert memory.embedder.name == other_model
    assert has_cosine_one(memory, BEES if work == "recall" else BOILER)


@pytest.mark.parametrize("door", ["ask", "import", "export"])
def test_a_command_that_a_move_overtakes_stores_its_text_once(camer, provider, store, other_model, monkeypatch, door):
    Path("import.jsonl").write_text(f'{{"role": "user", "content": "{BOILER}"}}\n')
    camer("memory", "add", BOILER, "--store", "other.db")
    Path("export.jsonl").write_text(camer("memory", "export", "--store", "other.db").out)
    move_before(monkeypatch, KeywordChain if door == "ask" else DEFAULT, store, other_model)
    camer(*(("ask", BOILER) if door == "ask" else ("memory", "import", f"{door}.jsonl")))
    with Memory.open(store, settings={"embedding_model": other_model}) as moved:
        assert [len(record.said) for record in moved if record.text == BOILER] == [1]
        assert has_cosine_one(moved, BOILER)


def test_a_search_that_has_scored_its_hits_survives_a_move(memory, store, other_model, monkeypatch):
    memory.editor.edit(memory.get(*memory.add(BEES)), "I keep bees in the garden.")
    move_before(monkeypatch, Scored, store, other_model)
    assert [hit.record.text for hit in memory.search(BEES, with_later=True)] == ["I keep bees in the garden.", BEES]
    assert memory.search(BEES) and memory.embedder.name == other_model


def test_a_folder_is_recorded_so_that_it_is_found_from_anywhere(camer, other_model):
    moved = camer("memory", "reindex", os.path.relpath(other_model), "--json").json
    assert moved == {"embedding_model": str(Path(other_model).resolve())}


def test_a_model_that_cannot_load_moves_nothing(camer, tmp_path):
    assert "Cannot load the embedding model" in camer("memory", "reindex", tmp_path, code=1).err
    camer("memory", "add", BEES)
