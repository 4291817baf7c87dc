"""Which embedding model a store gets and keeps, and how the move to the default is offered."""

import pytest
from processes import Terminal

from camer.memory import Memory, StoreError
from camer.memory.settings import MINILM

BEES = "I keep bees on the allotment."
QUESTION = "Move it now? [y/N]"


@pytest.fixture
def old_store(store, new_default):
    """A store on MiniLM, as every earlier release made them."""
    with Memory.open(store, settings={"embedding_model": MINILM}) as memory:
        memory.add(BEES)
    return store


@pytest.fixture
def model_in_use(camer):
    return lambda: camer("memory", "stats", "--json").json["embedding_model"]


def saved_model(camer):
    return camer("config", "--json").json["memory.embedding_model"]["value"]


@pytest.mark.heavy
def test_a_new_store_gets_the_default_and_one_of_preset_paper_gets_minilm(camer, new_default, model_in_use):
    camer("memory", "add", BEES)
    assert model_in_use() == new_default
    with Memory.open("paper.db", preset="paper") as paper:
        assert paper.embedder.name == MINILM


@pytest.mark.contract
def test_a_store_keeps_its_model_until_it_has_no_memories(old_store, new_default, camer, model_in_use):
    with Memory.open(old_store) as running:
        assert running.embedder.name == MINILM
        running.forget(running.search("bees")[0].record.id)
        camer("memory", "add", BEES)
        assert model_in_use() == new_default
        assert running.search(BEES)[0].cosine == pytest.approx(1, abs=1e-4)


@pytest.mark.contract
def test_an_empty_store_keeps_a_model_that_it_was_moved_to(camer, store, new_default, model_in_use):
    camer("memory", "reindex", MINILM, "--store", store)
    camer("memory", "add", BEES)
    assert (model_in_use(), saved_model(camer)) == (MINILM, None)


def test_a_named_model_that_the_store_lacks_is_an_error(old_store, new_default, camer, configure):
    configure(memory={"embedding_model": new_default})
    assert "Unset memory.embedding_model" in camer("memory", "search", "bees", code=1).err
    camer("memory", "reindex")
    with pytest.raises(StoreError, match=f"not {MINILM}"):
        Memory.open(old_store, settings={"embedding_model": MINILM})


@pytest.mark.parametrize("config", [{"preset": "paper"}, {"memory": {"embedding_model": MINILM}}], ids=str)
def test_the_paper_and_a_config_that_lists_minilm_open_a_moved_store(old_store, new_default, camer, configure, config):
    camer("memory", "reindex")
    configure(**config)
    found = camer("memory", "search", BEES)
    assert BEES in found.out
    assert found.err.count(f"has moved to the embedding model {new_default}") == 1


def test_reindex_saves_a_model_that_is_not_the_default_and_removes_it_again(old_store, new_default, camer):
    camer("memory", "reindex", MINILM)  # a repair is no choice
    assert saved_model(camer) is None
    for model, saved in ((new_default, None), (MINILM, MINILM), (new_default, None)):
        camer("memory", "reindex", model)
        assert saved_model(camer) == saved
        assert camer("memory", "reindex", "--json").json == {"embedding_model": model}


def test_doctor_and_connect_name_the_move(old_store, new_default, camer, provider, configure, monkeypatch, tmp_path):
    def advice():
        doctor = {each["name"]: each["detail"] for each in camer("doctor", "--json").json["checks"]}
        told = doctor["embedding model"], " ".join(camer("connect", "codex", "--yes").err.split())
        return {each.partition("(a 7 MB download), run: ")[2] for each in told}

    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    assert advice() == {"camer memory reindex"}
    configure(memory={"embedding_model": MINILM})
    assert advice() == {f"camer memory reindex {new_default}"}
    camer("memory", "reindex", new_default)
    assert advice() == {""}


def chat(answer=None):
    """Hold a short chat, in which the move is expected to be offered only if there is an answer. Return all output."""
    with Terminal("chat") as terminal:
        if answer:
            terminal.see(QUESTION)
            terminal.child.send(answer)
            terminal.see("The store ")
        terminal.send("/memories")
        terminal.see("allotment")
        assert terminal.text.count(QUESTION) == bool(answer)
        return terminal.raw


def test_a_chat_offers_the_move_until_it_is_made(old_store, new_default, provider, model_in_use):
    assert "(a 7 MB download). Moving embeds 1 memory again" in chat("\x03")
    assert model_in_use() == MINILM
    chat("y\r")
    assert model_in_use() == new_default
    assert "reindex" not in chat()


def test_a_chat_takes_no_for_an_answer(old_store, provider, model_in_use):
    assert "To move it later, run: camer memory reindex" in chat("n\r")
    assert "reindex" not in chat()
    assert model_in_use() == MINILM


def test_a_chat_offers_nothing_to_one_who_chose_minilm(old_store, provider, configure):
    configure(memory={"embedding_model": MINILM})
    assert "reindex" not in chat()


@pytest.mark.contract
def test_a_chat_on_a_shared_store_only_names_the_command(old_store, provider, camer, model_in_use):
    if not isinstance(old_store, str):
        camer("memory", "add", "I row on Sundays.", "--user", "guest")
    assert "run: camer memory reindex" in chat()
    assert model_in_use() == MINILM
