"""Ollama reads all of a prompt, or the call is refused."""

from contextlib import closing
from itertools import product

import pytest
from ollama_provider import Ollama
from serving import ROUTES, served

LLAMA = "ollama/llama3.2"
UNSAVED = {"X-Camer-Save": "false"}


@pytest.fixture
def ollama(home, monkeypatch):
    with closing(Ollama()) as server:
        monkeypatch.setenv("CAMER_MODEL", LLAMA)
        for name in ("CAMER_API_BASE", "OLLAMA_API_BASE"):
            monkeypatch.setenv(name, server.url)
        yield server


def words(count):
    return " word" * count


def test_a_short_prompt_gets_the_smallest_window_and_is_free(ollama, camer):
    result = camer("ask", "Hello there.", "--json").json
    assert (ollama.windows(), result["answer"], result["usage"]["cost_usd"]) == ([8192], "Noted.", 0)


def test_a_long_message_is_read_whole_up_to_the_models_own_window(ollama, camer):
    ollama.window = 16_000
    camer("ask", "-", "--no-save", stdin=words(12_000))
    assert (ollama.windows(), ollama.cut, ollama.prompt().count(" word") >= 11_999) == ([16_000], 0, True)
    assert "16,000" in camer("ask", "-", "--no-save", stdin=words(17_000), code=1).err
    assert len(ollama.requests) == 1


@pytest.mark.parametrize("route", ROUTES)
def test_the_window_grows_with_a_clients_prompt_and_never_shrinks(ollama, route):
    with served() as server:
        for count, streams in ((10, False), (24_000, False), (10, True), (50_000, True)):
            response = server.post(route, LLAMA, words(count), UNSAVED, stream=streams)
            assert (response.status_code, "Noted." in response.text) == (200, True)
    small, grown, kept, larger = ollama.windows()
    assert (small, kept, ollama.cut) == (8192, grown, 0)
    assert 24_000 < grown < 50_000 < larger < ollama.window


@pytest.mark.parametrize(
    ("own", "chosen", "named"), [(16_000, 64_000, "model's window"), (64_000, 16_000, "context_window")]
)
def test_a_prompt_past_the_limit_is_refused_by_name_and_not_sent(ollama, own, chosen, named):
    ollama.window = own
    with served(context_window=chosen) as server:
        for route, streams in product(ROUTES, (False, True)):
            response = server.post(route, LLAMA, words(24_000), UNSAVED, stream=streams)
            assert (response.status_code, f"{named} is 16,000" in response.json()["error"]["message"]) == (400, True)
        server.post("/responses", LLAMA)
    assert ollama.windows() == [16_000]


@pytest.mark.parametrize(("route", "streams"), list(product(ROUTES, (False, True))))
def test_a_prompt_that_the_model_counts_higher_gets_a_larger_window_or_an_error(ollama, route, streams):
    ollama.window, ollama.tokens_per_word = 20_000, 4
    with served() as server:
        assert "Noted." in server.post(route, LLAMA, words(3_000), UNSAVED, stream=streams).text
        assert server.post(route, LLAMA, words(6_000), UNSAVED, stream=streams).status_code == 400
    assert (ollama.windows(), ollama.cut) == ([8192, 16_384, 16_384, 20_000], 0)


def test_a_window_that_was_unknown_at_the_start_is_learned_later(ollama):
    ollama.window = None
    with served() as server:
        assert server.post("/responses", LLAMA, words(24_000), UNSAVED).status_code == 200
        ollama.window = 16_000
        assert server.post("/responses", LLAMA, words(24_000), UNSAVED).status_code == 400
    assert (len(ollama.requests), ollama.cut) == (1, 0)


def test_a_clients_options_join_the_others_and_cannot_have_the_prompt_cut(ollama):
    own = {"options": {"mirostat": 2, "num_ctx": 16}, "truncate": True, "keep_alive": "1h"}
    with served() as server:
        server.post("/chat/completions", LLAMA, temperature=0.5, **own)
        assert server.post("/chat/completions", LLAMA, options="fast").status_code == 400
    (sent,) = ollama.requests
    assert sent["options"] == {"temperature": 0.5, "mirostat": 2, "num_ctx": 8192}
    assert (sent["truncate"], sent["keep_alive"]) == (False, "1h")
