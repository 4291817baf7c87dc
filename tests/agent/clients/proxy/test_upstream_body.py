"""What a provider finds in a request besides the prompt, and what is booked of its answer."""

import asyncio
from contextlib import closing
from itertools import product

import httpx
import pytest
from claude import CLAUDE
from provider import Fail
from responses_provider import Responses
from serving import MODEL, ROUTES, served

from camer.agent.models.model import load_litellm

EVERY_WAY = list(product(ROUTES, (False, True)))
SEALED = "reasoning.encrypted_content"
# But for the first, litellm would act on each of these as an argument.
UNKNOWN = {"new_field": {"a": [1, None]}, "mock_response": "Mocked.", "num_retries": 3, "api_version": "1"}
OF_ITS_API = {
    "/chat/completions": {"metadata": {"team": "a"}},
    "/messages": {"safeguards": [{"type": "a"}], "container": "c1", "fallbacks": "default", "diagnostics": {"a": 1}},
    "/responses": {"client_metadata": {"window": "1"}},
}


@pytest.fixture
def openai(home, monkeypatch):
    """On loopback, under a path by which camer takes it for OpenAI itself."""
    with closing(Responses()) as server:
        server.url = server.url.replace("/v1", "/api.openai.com/v1")
        monkeypatch.setenv("CAMER_MODEL", "openai/gpt-5.4-pro")
        monkeypatch.setenv("CAMER_API_BASE", server.url)
        yield server


@pytest.mark.parametrize("options", [(), ("-m", "openai/gpt-5.4", "--reasoning-effort", "high")])
def test_camers_own_call_to_responses_is_not_stored(openai, camer, options):
    assert camer("ask", "Hello there.", *options).out == "Noted.\n"
    assert [(each["store"], each["include"]) for each in openai.requests] == [(False, [SEALED])]


def test_no_clients_call_to_responses_is_stored_even_if_it_asks(openai):
    with served() as server:
        for (route, streams), asked in product(EVERY_WAY, ({}, {"store": True})):
            assert "Noted." in server.post(route, "gpt-5.4-pro", stream=streams, **asked).text
    assert [(each["store"], each["include"]) for each in openai.requests] == [(False, [SEALED])] * 12


def test_a_model_that_does_not_reason_is_not_asked_for_its_reasoning(openai):
    with served(model=MODEL) as server:
        server.post("/responses", MODEL, include=["message.output_text.logprobs"])
    assert [(each["store"], each["include"]) for each in openai.requests] == [(False, ["message.output_text.logprobs"])]


def test_chat_completions_get_no_store_field_which_some_servers_refuse(provider, camer):
    camer("ask", "Hello there.")
    with served() as server:
        for route in ROUTES:
            server.post(route, MODEL)
    assert ["store" in each for each in provider.requests] == [False] * 4


def test_another_call_to_litellm_in_the_same_program_is_left_alone(openai, camer):
    camer("ask", "Hello there.")
    said = [{"role": "user", "content": "Hello."}]
    asyncio.run(load_litellm().aresponses(model=MODEL, input=said, store=True, api_base=openai.url, api_key="made-up"))
    assert [each["store"] for each in openai.requests] == [False, True]


@pytest.mark.parametrize(
    ("upstream", "model", "its_route"),
    [
        ("provider", MODEL, "/chat/completions"),
        ("claude", CLAUDE, "/messages"),
        ("openai", "gpt-5.4-pro", "/responses"),
    ],
)
def test_unknown_fields_reach_any_upstream_and_an_apis_own_only_one_that_speaks_it(request, upstream, model, its_route):
    upstream = request.getfixturevalue(upstream)
    with served() as server:
        for number, (route, streams) in enumerate(EVERY_WAY):
            own = OF_ITS_API[route]
            assert "Noted." in server.post(route, model, stream=streams, **UNKNOWN, **own).text
            sent = upstream.requests[number]
            assert {name: sent.get(name) for name in UNKNOWN} == UNKNOWN
            is_kept = route == its_route or (route, its_route) == (
                "/chat/completions",
                "/responses",
            )  # both are OpenAI's
            assert {name: sent[name] for name in own if name in sent} == (own if is_kept else {})
        server.post(its_route, model)
    assert (len(upstream.requests), UNKNOWN.keys() & upstream.requests[-1].keys()) == (7, set())


def test_a_new_field_reaches_claude_with_its_beta_header(claude):
    with served() as server:
        server.post("/messages", CLAUDE, headers={"anthropic-beta": "new-2027-01-01"}, new_field=1)
    assert (claude.requests[0]["new_field"], claude.headers[0]["anthropic-beta"]) == (1, "new-2027-01-01")


def test_an_embeddings_unknown_field_is_passed_on(provider):
    name = "openai/text-embedding-3-small"
    with served(serve_models=[name]) as server:
        asked = {"model": name, "input": "Hello."}
        assert server.http.post("/embeddings", json=asked | {"input_type": "query"}).status_code == 200
        assert server.http.post("/embeddings", json=asked | {"api_key": "other"}).status_code == 400
    assert [each["input_type"] for each in provider.embedded] == ["query"]


def test_a_field_that_a_signed_body_cannot_take_is_refused(provider, monkeypatch):
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.setenv(f"AWS_{name}", "made-up")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with served(model=(name := "bedrock/anthropic.claude-sonnet-4-5-20250929-v1:0")) as server:
        response = server.post("/messages", name, new_field=1)
    assert (response.status_code, "'new_field' cannot be passed on" in response.text) == (400, True)


def test_fields_that_would_move_the_call_or_the_prompt_are_refused_by_name(provider):
    refused = {
        "api_base": provider.url,
        "api_key": "other",
        "azure_ad_token": "other",
        "extra_headers": {"a": "b"},
        "thread": {"type": "create"},
        "previous_response_id": "resp_1",
        "background": True,
        "contents": [{"parts": []}],
        "mcp_servers": [{"name": "a"}],
    }
    with served() as server:
        for route, (name, value) in product(ROUTES, refused.items()):
            response = server.post(route, MODEL, **{name: value})
            assert (response.status_code, f"'{name}'" in response.json()["error"]["message"]) == (400, True)
        assert server.post("/responses", MODEL, messages=[{"role": "user", "content": "Other."}]).status_code == 400
        assert provider.requests == []
        assert server.post("/messages", MODEL, thread=None, background=False).status_code == 200
    assert not {"thread", "background"} & provider.requests[0].keys()


def test_an_address_and_a_key_inside_a_field_are_only_data(provider):
    inside = {"api_base": f"{provider.url}/elsewhere", "api_key": "other"}
    with served() as server:
        for route in ROUTES:
            server.post(route, MODEL, extra_body=inside)
    assert [each["extra_body"] for each in provider.requests] == [inside] * 3
    assert {httpx.Headers(each)["authorization"] for each in provider.headers} == {"Bearer none"}


def test_the_upstreams_advice_on_retrying_reaches_the_client(claude):
    claude.script(Fail(500, "Broken", {"x-should-retry": "false"}))
    with served() as server:
        assert server.post("/messages", CLAUDE).headers["x-should-retry"] == "false"


def iteration(kind, fresh, output, **more):
    return {"type": kind, "input_tokens": fresh, "output_tokens": output} | more


def booked(camer):
    usage = camer("cost", "--json").json
    return tuple(
        usage[name] / usage["calls"] for name in ("prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd")
    )


def test_a_compactions_tokens_are_booked_by_every_door(claude, camer, configure):
    configure(prices={CLAUDE: {"input": 1, "cached": 0.1, "output": 10}})
    claude.iterations = [
        iteration("compaction", 8_000, 2_000, cache_read_input_tokens=1_000),
        iteration("message", 100, 10),
    ]
    camer("ask", "Hello there.")
    with served() as server:
        for route, streams in EVERY_WAY:
            server.post(route, CLAUDE, stream=streams)
            assert booked(camer) == pytest.approx((9_100, 1_000, 2_010, 0.0283)), (route, streams)


def test_the_answer_is_booked_beside_a_compaction_that_is_listed_alone(claude, camer):
    claude.iterations = [iteration("compaction", 8_000, 2_000)]
    with served() as server:
        server.post("/messages", CLAUDE)
    assert booked(camer)[:3] == (8_100, 0, 2_010)


def test_each_iteration_is_priced_as_the_model_that_ran_it(claude, camer, configure):
    configure(prices={CLAUDE: {"input": 1, "output": 10}})
    other = "claude-sonnet-4-5"
    listed = load_litellm().model_cost[other]
    claude.iterations = [
        iteration("message", 1_000, 0, model="claude-opus-5-5"),
        iteration("fallback_message", 1_000, 100, model=other),
    ]
    with served() as server:
        server.post("/messages", CLAUDE, fallbacks=[{"model": other}])
    theirs = 1_000 * listed["input_cost_per_token"] + 100 * listed["output_cost_per_token"]
    assert booked(camer) == pytest.approx((2_000, 0, 100, 0.001 + theirs))
