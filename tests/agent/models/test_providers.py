"""What OpenAI, Gemini, OpenRouter and DeepSeek need, and how they word their limits."""

import asyncio
import json
from contextlib import closing

import pytest
from provider import Fail, Handler, Provider, Say
from serving import MODEL, served

from camer.agent.bench.filler import filler
from camer.agent.models.messages import Message, Prompt, ToolCall
from camer.agent.models.model import Model
from camer.agent.models.reply import Reply
from camer.agent.settings.fields import ModelSettings
from camer.memory.base.usage import Usage

GEMINI = "gemini/gemini-3.5-flash"
QUOTA = "You exceeded your current quota, please check your plan and billing details."
SEARCH = {"index": 0, "id": "c1", "type": "function", "function": {"name": "search_memory", "arguments": "{}"}}
REFUSAL = Say(deltas=[{"role": "assistant", "refusal": ""}, {"refusal": "I cannot "}, {"refusal": "help."}])


@pytest.fixture(autouse=True)
def made_up_keys(home, monkeypatch):
    for name in ("GEMINI", "OPENROUTER", "DEEPSEEK"):
        monkeypatch.setenv(f"{name}_API_KEY", "made-up")


class _GeminiHandler(Handler):
    def do_POST(self):
        gemini = self.server.provider
        gemini.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = gemini.replies.pop(0) if gemini.replies else {"text": gemini.otherwise}
        if isinstance(reply, Fail):
            return self._fail(reply)
        event = {"candidates": [{"content": {"role": "model", "parts": [reply]}, "finishReason": "STOP"}]}
        self._head(200, {"Content-Type": "text/event-stream"})
        return self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


@pytest.fixture
def gemini(home, monkeypatch):
    with closing(Provider(_GeminiHandler)) as server:
        monkeypatch.setenv("CAMER_MODEL", GEMINI)
        monkeypatch.setenv("CAMER_API_BASE", server.url)
        yield server


class _ResponsesHandler(Handler):
    """Each scripted reply is a list of output items."""

    def do_POST(self):
        openai = self.server.provider
        openai.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        items = openai.replies.pop(0)
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.4", "output": []}
        events = [{"type": "response.created", "response": response}]
        for index, item in enumerate(items):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            events.append({"type": "response.output_item.added", "item": item, **place})
            for part in item.get("content", ()):
                events.append({"type": "response.output_text.delta", "delta": part["text"], **place})
            events.append({"type": "response.output_item.done", "item": item, **place})
        events.append({"type": "response.completed", "response": response | {"status": "completed", "output": items}})
        self._head(200, {"Content-Type": "text/event-stream"})
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())


def limit(*periods, delay=None):
    violations = [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"} for period in periods]
    return Fail(429, QUOTA, details=[{"violations": violations}, *([{"retryDelay": delay}] if delay else [])])


def send_an_earlier_call(name, server):
    """As an earlier turn comes back from the transcript: a made-up id, and no reasoning."""
    model = Model(ModelSettings(model=name, api_base=server.url))
    model.load()
    messages = [
        Message("user", "Look."),
        Message("assistant", "", (ToolCall("abc123def", "look", "{}"),)),
        Message("tool", "A cat.", tool_call_id="abc123def"),
        Message("assistant", "A cat."),
        Message("user", "Again."),
    ]
    tools = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object", "properties": {}}}}]

    async def send():
        return [each async for each in model.stream(Prompt(messages, tools, Usage(), request=4), Reply())]

    asyncio.run(send())
    return server.requests[0]


def test_geminis_limit_for_a_minute_is_waited_out(gemini, camer):
    gemini.script(limit("Minute", delay="0.2s"))
    run = camer("ask", "Hello.")
    assert (run.out, "Trying again in 0.2 s" in run.err) == ("Noted.\n", True)


@pytest.mark.parametrize(
    ("failure", "shown"),
    [
        (limit("Minute", "Day", delay="0.2s"), "daily quota"),
        (Fail(429, "Your prepayment credits are depleted.", details=[{"retryDelay": "0.2s"}]), "Add credit"),
    ],
)
def test_geminis_daily_limit_and_spent_credit_are_final(gemini, camer, failure, shown):
    gemini.script(failure)
    assert shown in camer("ask", "Hello.", code=1).err
    assert len(gemini.requests) == 1


def test_the_proxy_tells_a_client_which_limit_to_wait_for(provider):
    provider.script(limit("Minute"), limit("Day", delay="1s"))
    with served() as server:
        body = {"model": MODEL, "messages": [{"role": "user", "content": "Hello."}]}
        minute, day = (server.http.post("chat/completions", json=body) for _ in range(2))
    assert (minute.status_code, minute.headers["Retry-After"]) == (429, "60")
    assert (day.json()["error"]["code"], "Retry-After" in day.headers) == ("insufficient_quota", False)


def test_geminis_signature_goes_back_and_nothing_is_marked(gemini, camer):
    gemini.script({"functionCall": {"name": "search_memory", "args": {"query": "cat"}}, "thoughtSignature": "c2ln"})
    camer("ask", "Hello.", "--reasoning-effort", "low")
    assert gemini.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln"
    assert gemini.requests[1]["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "low"
    assert "cache" not in str(gemini.requests).lower()


def test_an_earlier_turns_call_gets_geminis_stand_in_signature(gemini):
    assert send_an_earlier_call(GEMINI, gemini)["contents"][1]["parts"][0]["thoughtSignature"]


@pytest.mark.parametrize(("name", "reasoning"), [("deepseek/deepseek-v4-pro", " "), (MODEL, None)])
def test_only_deepseek_gets_blank_reasoning_for_earlier_replies(provider, name, reasoning):
    replies = [each for each in send_an_earlier_call(name, provider)["messages"] if each["role"] == "assistant"]
    assert [each.get("reasoning_content") for each in replies] == [reasoning] * 2


def test_geminis_signature_goes_back_through_its_openai_endpoint(provider, camer):
    signature = {"google": {"thought_signature": "c2ln"}}
    provider.script(Say(deltas=[{"tool_calls": [SEARCH | {"extra_content": signature}]}]))
    camer("ask", "Hello.", "-m", "openai/gemini-3.5-flash")
    assert provider.requests[1]["messages"][-2]["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize("name", ["openrouter/anthropic/claude-opus-5.5", "openai/some/model"])
def test_openrouters_reasoning_details_go_back_as_they_came(provider, camer, name):
    details = [{"type": "reasoning.text", "text": "Hm", "index": 0}, {"type": "reasoning.encrypted", "data": "c2ln"}]
    provider.script(Say(deltas=[*({"reasoning_details": [each]} for each in details), {"tool_calls": [SEARCH]}]))
    camer("ask", "Hello.", "-m", name)
    assert provider.requests[1]["messages"][-2]["reasoning_details"] == details
    assert ("cache_control" in str(provider.requests)) is ("claude" in name)


def test_openai_gets_one_cache_key_for_each_session_and_other_servers_none(provider, camer):
    for session in ("divorce", "divorce", "taxes"):
        camer("ask", "Hello.", "--session", session)
    camer("ask", "Hello.", "-m", "openai/claude-opus-5-5")
    first, second, other, elsewhere = (request.get("prompt_cache_key") for request in provider.requests)
    assert first == second != other
    assert ("divorce" in first, elsewhere) == (False, None)
    assert "cache_control" not in str(provider.requests)


def test_a_clients_own_cache_key_stays(provider):
    with served() as server:
        server.say("Hello.", prompt_cache_key="mine")
    assert provider.requests[0]["prompt_cache_key"] == "mine"


@pytest.mark.parametrize(("name", "sent"), [("openai/o4-mini", "low"), ("openai/my-own", "low"), (MODEL, None)])
def test_reasoning_effort_goes_to_a_model_that_may_take_it(provider, camer, name, sent):
    camer("ask", "Hello.", "-m", name, "--reasoning-effort", "low")
    camer("ask", "Hello.", "-m", name)
    assert [request.get("reasoning_effort") for request in provider.requests] == [sent, None]


def test_a_call_that_effort_moves_to_openais_responses_keeps_its_reasoning(camer, monkeypatch):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}
    search = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "search_memory", "arguments": ""}
    message = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
    found = {"type": "output_text", "text": "Found.", "annotations": []}
    with closing(Provider(_ResponsesHandler)) as openai:
        monkeypatch.setenv("CAMER_API_BASE", openai.url)
        monkeypatch.setenv("CAMER_MODEL", "openai/gpt-5.4")
        openai.script([thought, search], [message | {"content": [found]}])
        assert camer("ask", "Hello.", "--reasoning-effort", "high").out == "Found.\n"
    second = openai.requests[1]
    assert (second["reasoning"]["effort"], "prompt_cache_key" in second) == ("high", True)
    assert [item["encrypted_content"] for item in second["input"] if item.get("type") == "reasoning"] == ["c2ln"]


def test_an_unknown_effort_is_a_usage_error(provider, camer):
    assert "medium" in camer("ask", "Hello.", "--reasoning-effort", "lots", code=2).err


def test_openais_refusal_is_not_taken_for_an_empty_reply(provider, camer):
    provider.otherwise = REFUSAL
    assert "refused to answer: I cannot help." in camer("ask", "Hello.", code=1).err
    assert len(provider.requests) == 1


def test_the_proxy_passes_a_streamed_refusal_on(provider):
    provider.script(REFUSAL)
    with served() as server:
        chunks = list(server.say("Hello.", stream=True))
    assert "".join(chunk.choices[0].delta.refusal or "" for chunk in chunks) == "I cannot help."


def test_a_reasoning_model_may_be_silent_for_longer_before_its_answer(provider, camer, configure):
    provider.script("Loaded.", Say(deltas=[3.0, {"content": "Forty-two."}]))
    camer("ask", "Load everything first.")
    configure(stall_timeout=2)
    assert camer("ask", "Think hard.", "-m", "openai/o4-mini").out == "Forty-two.\n"


@pytest.mark.parametrize(
    "words",
    [
        "Invalid schema for function 'f': In context=('properties', 'x'), 'format' is not permitted.",
        "Invalid schema for function 'f': 'context_length' exceeds the maximum depth",
        "Unknown field 'context' in the request",
        "max_tokens is too large: 99999. This model supports at most 16384 completion tokens.",
        "max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens",
        "Invalid 'messages[1].tool_calls[0].id': string too long. Expected a string with maximum length 40",
        "image exceeds 5 MB maximum size",
    ],
)
def test_another_400_is_not_called_too_long(provider, camer, words):
    provider.otherwise = Fail(400, words)
    error = camer("ask", "Hello.", code=1).err
    assert ("was refused" in error, "too long for" in error, len(provider.requests)) == (True, False, 1)


@pytest.mark.parametrize(
    "words",
    [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "Your input exceeds the context window of this model.",
        "the request exceeds the available context size, try increasing it",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "This model's maximum prompt length is 131072 but the request contains 150000 tokens.",
        "Your request exceeded model token limit: 8192",
        "Trying to keep the first 5000 tokens when context the overflows. The context length is only 4096",
        "Input is too long for requested model.",
        "Please reduce the length of the messages or completion.",
    ],
)
def test_an_overflow_is_known_in_each_providers_words(provider, camer, words):
    provider.otherwise = Fail(400, words)
    assert "too long for" in camer("ask", "Hello.", code=1).err


@pytest.mark.heavy
def test_after_one_overflow_later_turns_fit_at_once(provider, camer, configure):
    configure(recent_tokens=50_000)
    too_long = Fail(400, "prompt is too long")
    provider.script(*["Noted."] * 6, too_long)
    provider.otherwise = lambda request: too_long if len(str(request)) >= len(str(provider.requests[6])) else "Noted."
    lines = [" ".join(filler(30, seed=number)) for number in range(12)]
    assert camer("chat", stdin="\n".join(lines)).out == "Noted.\n" * 12
    assert len(provider.requests) == 13
