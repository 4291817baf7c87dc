import socket

import pytest
from provider import Fail, Say

from camer.memory.base.text import MAX_CHARACTERS

MESSAGE = "My dog is called Biscuit."
HALF = "The capital of Australia is Syd"


def assert_only_the_message_is_kept(camer):
    assert camer("sessions", "show", "--json").json["turns"][0]["text"] == MESSAGE
    assert [record["text"] for record in camer("memory", "list", "--json").json] == [MESSAGE]


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        (Fail(401, "Incorrect API key provided"), "OPENAI_API_KEY", 1),
        (Fail(404, "The model `nope` does not exist"), "was not found", 1),
        (Fail(429, "You exceeded your current quota, please check your plan and billing details"), "quota", 1),
        (Fail(429, "Slow down", {"Retry-After": "0"}), "rate limit", 2),
        (Fail(429, "Slow down", {"Retry-After": "3600"}), "wait of 3600 s", 1),
        (Fail(503, "Overloaded"), "failed (503): Overloaded", 2),
        (Fail(400, "temperature must be positive"), "refused: temperature must be positive", 1),
        (Say(""), "empty reply", 2),
        (Say(HALF, ending="break"), "broke off", 1),
        (Say(HALF, ending="close"), "broke off", 1),
        (Say(HALF, ending="stall"), "stalled", 1),
        (Say(HALF, ending="drip"), "stalled", 1),
        (Say(HALF, finish="content_filter"), "content filter", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.heavy
def test_a_fault_names_its_cause_and_loses_nothing(provider, camer, configure, reply, cause, requests):
    camer("ask", "--no-save", "Load everything first.")
    provider.requests.clear()
    configure(retries=1, **({"stall_timeout": 3, "reply_timeout": 4} if cause == "stalled" else {}))
    provider.otherwise = reply
    result = camer("ask", MESSAGE, "--json", code=1).json
    assert cause in result["error"]
    assert len(result["error"].splitlines()) == 2
    assert "litellm" not in result["error"]
    assert (result["answer"], len(provider.requests)) == (None, requests)
    assert result["usage"]["calls"] == (requests if isinstance(reply, Say) else 0)
    assert_only_the_message_is_kept(camer)


def test_a_reply_cut_at_the_length_limit_is_not_a_whole_one(provider, camer):
    provider.script(Say(HALF, finish="length"))
    assert "length limit" in camer("ask", MESSAGE, "--session", "s", code=3).err
    assert_only_the_message_is_kept(camer)
    camer("ask", "Go on.", "--session", "s")
    assert f"{HALF}\n[This reply was not finished.]" in provider.prompt()


def test_a_429_is_retried_after_the_time_it_asks_for(provider, camer):
    provider.script(Fail(429, "Slow down", {"Retry-After": "1.5"}), "Here.")
    run = camer("ask", MESSAGE)
    assert run.out == "Here.\n"
    assert "Trying again in 1.5 s" in run.err
    assert provider.times[1] - provider.times[0] >= 1.5


def test_a_refused_connection_names_the_address(provider, camer, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        monkeypatch.setenv("CAMER_API_BASE", f"http://{address}/v1")
        error = camer("ask", MESSAGE, code=1).err
    assert f"Cannot connect to http://{address}" in error
    assert_only_the_message_is_kept(camer)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("openai/gpt-4o", "OPENAI_API_KEY"),
        ("anthropic/claude-haiku-4-5", "ANTHROPIC_API_KEY"),
        ("zzz", "Unknown model"),
    ],
)
def test_a_missing_key_or_unknown_model_is_named_before_any_call(camer, model, cause):
    assert cause in camer("ask", MESSAGE, "-m", model, code=1).err
    assert_only_the_message_is_kept(camer)


@pytest.mark.parametrize(
    "words", ["This model's maximum context length is 8192 tokens", "input length exceeds what the slot can hold"]
)
def test_an_overflow_shrinks_the_prompt_and_retries(provider, camer, words):
    camer("chat", "--session", "s", stdin="Tell me about otters.\nTell me about glaciers.\n")
    provider.otherwise = lambda request: Fail(400, words) if len(request["messages"]) > 2 else "Fits."
    assert camer("ask", MESSAGE, "--session", "s").out == "Fits.\n"
    assert provider.prompt().endswith(MESSAGE)


def test_a_message_that_cannot_fit_is_refused_as_too_long(provider, camer):
    provider.otherwise = Fail(400, "maximum context length is 10 tokens")
    assert "too long for" in camer("ask", MESSAGE, code=1).err


def test_a_1_mb_message_is_refused_for_a_known_window_and_kept_in_the_transcript(provider, camer):
    message = "word " * 200_000
    assert "too long for" in camer("ask", "-", stdin=message, code=1).err
    assert provider.requests == []
    assert camer("sessions", "show", "--json").json["turns"][0]["text"] == message


def test_a_message_past_the_size_limit_is_a_usage_error(provider, camer):
    assert "over the limit" in camer("ask", "-", stdin="x" * (MAX_CHARACTERS + 1), code=2).err


@pytest.mark.parametrize(
    "words", ["llama2 does not support tools", '"auto" tool choice requires --enable-auto-tool-choice']
)
def test_a_model_that_rejects_tools_can_still_chat(provider, camer, words):
    provider.otherwise = lambda request: Fail(400, words) if "tools" in request else "Plain."
    assert camer("chat", stdin="First question?\nSecond question?\n").out == "Plain.\nPlain.\n"
    assert len(provider.requests) == 3


def test_a_hundred_identical_chunks_are_no_fault(provider, camer):
    provider.script(Say(deltas=[{"content": "----"}] * 150))
    assert camer("ask", "Draw a line.").out == "-" * 600 + "\n"


@pytest.mark.parametrize("text", ["🎉", "the of and", "a\0b", "half \udc80 pair", "<|endoftext|>"])
def test_odd_text_goes_through_a_cycle(provider, camer, text):
    provider.script(text)
    assert camer("ask", text, "--json").json["error"] is None


def test_an_empty_message_is_a_usage_error(provider, camer):
    result = camer("ask", " ", "--json", code=2).json
    assert "empty" in result["error"]
    assert (result["answer"], result["memories"], result["usage"]["sent_tokens"]) == (None, [], 0)


def test_an_embedding_model_that_cannot_load_keeps_the_message(provider, camer, tmp_path, monkeypatch):
    monkeypatch.setenv("CAMER_MEMORY_EMBEDDING_MODEL", str(tmp_path))
    assert "Cannot load the embedding model" in camer("ask", MESSAGE, code=1).err
    monkeypatch.delenv("CAMER_MEMORY_EMBEDDING_MODEL")
    camer("ask", "What is my dog called?")
    assert MESSAGE in provider.prompt()
