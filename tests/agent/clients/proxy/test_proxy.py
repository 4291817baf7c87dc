import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from forking import Forked
from postgres import PASSWORD
from processes import finish, wait_until
from provider import Fail, Say, call
from serving import MODEL, served

from camer.agent.bench.filler import filler

HELLO = {"model": MODEL, "messages": [{"role": "user", "content": "Tell me a story."}]}


@pytest.fixture
def proxy(provider, store):
    with served(recent_tokens=30) as server:
        yield server


def transcript(camer, *flags):
    names = [each["name"] for each in camer("sessions", "--json", *flags).json]
    return sorted(
        turn["text"] for name in names for turn in camer("sessions", "show", name, "--json", *flags).json["turns"]
    )


@pytest.mark.contract
def test_a_resent_history_is_written_once_and_replaced_by_memories(proxy, provider, camer):
    history = []
    for number, text in enumerate(["My dog is called Biscuit.", *filler(12), "What is my dog called?"]):
        provider.script(f"Answer number {number}.")
        if number % 2:
            answer = "".join(chunk.choices[0].delta.content or "" for chunk in proxy.say(*history, text, stream=True))
        else:
            answer = proxy.say(*history, text).choices[0].message.content
        history += [text, answer]
    sent = provider.requests[-1]["messages"]
    assert (len(sent) < 6, "My dog is called Biscuit." in sent[-1]["content"]) == (True, True)
    assert transcript(camer) == sorted(history)
    usage = camer("cost", "--json").json
    assert (usage["calls"], usage["prompt_tokens"], camer("memory", "stats", "--json").json["clock"]) == (
        14,
        14_000,
        14,
    )
    assert usage["session_context_tokens"] > usage["recent_tokens"] + usage["message_tokens"]


def test_unseen_messages_are_stored_before_they_are_dropped_unless_forgotten(proxy, provider, camer):
    history = ["My locker code is 4417.", "I will keep it in mind.", *filler(10)]
    proxy.say(*history, "What is my locker code?")
    assert "4417" in provider.requests[-1]["messages"][-1]["content"]
    camer("memory", "forget", "--containing", "4417", "-y")
    proxy.say(*history, "What is my locker code?", "Noted.", "Which code opens the locker?")
    assert "4417" not in provider.prompt() + json.dumps(transcript(camer))


def test_the_clients_own_things_pass_through_and_no_tool_is_run(proxy, provider, camer):
    camer("memory", "add", "My cat is a tabby.")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        {"role": "system", "content": "Be terse."},
        {"role": "user", "content": [{"type": "text", "text": "Is this my cat?"}, image]},
    ]
    tools = [{"type": "function", "function": {"name": "shell", "parameters": {"type": "object", "properties": {}}}}]
    parameters = {"model": MODEL, "tools": tools, "temperature": 0.3, "seed": 7, "stop": ["END"]}
    provider.script(call("shell", command="touch made"), "It is.")
    reply = proxy.client().chat.completions.create(messages=messages, **parameters).choices[0].message
    messages += [
        reply.model_dump(exclude_none=True),
        {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "stripes"},
    ]
    chunks = list(
        proxy.client().chat.completions.create(
            messages=messages, stream=True, stream_options={"include_usage": True}, **parameters
        )
    )
    sent = provider.requests[-1]
    assert [sent[name] for name in ("tools", "temperature", "seed", "stop")] == [tools, 0.3, 7, ["END"]]
    assert (sent["messages"][0], sent["messages"][1]["content"][-1], sent["messages"][-1]) == (
        messages[0],
        image,
        messages[-1],
    )
    assert (
        "tabby" in provider.prompt(),
        provider.prompt().count("Is this my cat?"),
        chunks[-1].usage.prompt_tokens,
    ) == (True, 1, 1000)
    assert transcript(camer) == ["Is this my cat?", "It is."]


def test_upstream_faults_come_back_in_openais_shape_and_a_retry_doubles_nothing(proxy, provider, camer):
    provider.script(
        Fail(429, "slow down", {"Retry-After": "7"}), Fail(500, "boom"), Say("Half", ending="break"), "Whole."
    )
    with pytest.raises(openai.RateLimitError, match="slow down") as caught:
        proxy.say("Tell me a story.", stream=True)
    assert caught.value.response.headers["retry-after"] == "7"
    with pytest.raises(openai.InternalServerError, match="boom"):
        proxy.say("Tell me a story.")
    with pytest.raises(openai.APIError, match="broke off"):
        list(proxy.say("Tell me a story.", stream=True))
    proxy.say("Tell me a story.")
    assert [each["text"] for each in camer("memory", "list", "--json").json] == ["Tell me a story.", "Whole."]
    assert transcript(camer).count("Tell me a story.") == 1


def test_what_the_client_went_on_from_is_what_is_remembered(proxy, provider, camer):
    provider.script(Say("Lisbon has trams and", finish="length"), "Paris is best.", "Rome is best.")
    proxy.say("Tell me of Lisbon.")
    for _ in range(2):
        proxy.say("Tell me of Lisbon.", "Lisbon has trams and", "Which city is best?")
    kept = ["Tell me of Lisbon.", "Lisbon has trams and", "Which city is best?", "Rome is best."]
    assert ([each["text"] for each in camer("memory", "list", "--json").json], transcript(camer)) == (
        kept,
        sorted(kept),
    )


@pytest.mark.contract
def test_forgetting_in_the_middle_of_an_exchange_holds(proxy, provider, camer):
    def forget_meanwhile(_):
        proxy.http.delete("/memories/1")
        return "Done."

    messages = [{"role": "user", "content": "My locker code is 4417."}]
    provider.script(call("lookup"), forget_meanwhile, "Done.")
    reply = proxy.client().chat.completions.create(model=MODEL, messages=messages).choices[0].message
    messages += [reply.model_dump(exclude_none=True), {"role": "tool", "tool_call_id": "call_0", "content": "ok"}]
    for _ in range(2):
        proxy.client().chat.completions.create(model=MODEL, messages=messages)
    assert transcript(camer) == []


def test_bad_requests_are_refused_before_any_call(proxy, provider):
    for status, request in (
        (400, {"content": b"{not json", "headers": {"Content-Type": "application/json"}}),
        (400, {"json": HELLO | {"messages": "hi"}}),
        (400, {"json": HELLO | {"stream": "yes"}}),
        (400, {"json": HELLO | {"api_base": provider.url}}),
        (400, {"json": HELLO | {"tools": [{"type": "mcp"}]}}),
        (400, {"json": HELLO | {"seed": "x"}}),
        (400, {"json": HELLO | {"messages": [{"role": "assistant", "tool_calls": [{"function": 3}]}]}}),
        (404, {"json": HELLO | {"model": "openai/another"}}),
        (413, {"content": iter([b" " * 10**6] * 33)}),
        (403, {"json": HELLO, "headers": {"Host": "evil.example"}}),
        (403, {"json": HELLO, "headers": {"Origin": "https://evil.example"}}),
    ):
        response = proxy.http.post("/chat/completions", **request)
        assert (response.status_code, set(response.json()["error"])) == (status, {"message", "type", "param", "code"})
    assert provider.requests == []
    assert [model.id for model in proxy.client().models.list()] == [MODEL]
    assert "/v1/memories/search" in proxy.http.get(proxy.url.replace("/v1", "/openapi.json")).json()["paths"]


@pytest.mark.contract
def test_a_token_is_one_user_whatever_the_request_says(provider, store, monkeypatch):
    monkeypatch.setenv("BO_TOKEN", "token-b")
    with served(serve_tokens={"token-a": "ana", "$BO_TOKEN": "bo"}) as proxy:
        ana, bo = ({"Authorization": f"Bearer token-{each}"} for each in "ab")
        [secret] = proxy.http.post("/memories", json={"text": "My salary is 91000."}, headers=ana).json()["ids"]
        proxy.say("What is my salary?", key="token-b", user="ana")
        assert "91000" not in provider.prompt()
        assert "91000" not in proxy.http.get("/memories?user=ana", headers=bo).text
        assert proxy.http.delete(f"/memories/{secret}", headers=bo).status_code == 404
        assert [
            proxy.http.get("/memories", headers=each).status_code for each in ({}, {"Authorization": "Bearer x"})
        ] == [401, 401]
        assert proxy.http.post("/memories/search", json={"query": "pay"}, headers=ana).json()["data"][0]["id"] == secret
        assert proxy.http.delete(f"/memories/{secret}", headers=ana).json()["deleted"]
        assert proxy.http.get("/memories", headers=ana).json()["data"] == []


def test_without_tokens_it_binds_only_to_loopback(camer, configure):
    assert "serve_tokens" in camer("serve", "--host", "0.0.0.0", code=2).err
    configure(serve_tokens={"correct-horse-battery": "ana"})
    assert "correct-horse" not in camer("config", "--json").out


def test_a_hang_up_stops_the_upstream_and_a_slow_request_blocks_no_other(proxy, provider, camer):
    provider.script(Say("Once", ending="drip"), "Quick.", Say(ending="stall"))
    with proxy.say("Tell me a story.", stream=True) as stream:
        next(stream)
        assert proxy.say("And a quick one?").choices[0].message.content == "Quick."
    wait_until(lambda: provider.hang_ups == 1)
    with pytest.raises(httpx.ReadTimeout):
        proxy.http.post("/chat/completions", json=HELLO, timeout=3)
    wait_until(lambda: provider.hang_ups == 2 and camer("cost", "--json").json["calls"] == 3)


@pytest.mark.contract
def test_two_servers_lose_and_double_no_turn(provider, store, camer):
    with served() as first, served() as second, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pair: (first, second)[pair[0] % 2].say(pair[1]), enumerate(filler(16))))
    assert transcript(camer) == sorted([*filler(16), *["Noted."] * 16])
    assert camer("memory", "stats", "--json").json["clock"] == 16


@pytest.mark.heavy
def test_a_database_that_is_down_gives_503_and_recovers(provider, postgres, camer):
    url = postgres.new_database()
    server = Forked("serve", "--port", 0, "--store", url)
    try:
        with httpx.Client(
            base_url=server.stderr.readline().split()[2].removesuffix("/v1."), timeout=60, trust_env=False
        ) as http:
            assert http.post("/v1/chat/completions", json=HELLO).status_code == 200
            postgres.stop()
            try:
                answers = [http.get("/health"), http.post("/v1/chat/completions", json=HELLO)]
                said = camer("memory", "list", "--store", url, code=1).err + camer("config", "--store", url).out
            finally:
                postgres.start()
            assert [each.status_code for each in answers] == [503, 503]
            assert http.post("/v1/chat/completions", json=HELLO).status_code == 200
    finally:
        server.terminate()
    assert "Cannot reach" in said
    assert PASSWORD not in said + answers[1].text + "".join(finish(server, 130))
