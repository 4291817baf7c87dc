import json
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import anthropic
import openai
import pytest
from claude import CLAUDE, Ponder, marks, thoughts
from processes import wait_until
from provider import Fail, Say, call
from responses_provider import Responses
from serving import MODEL, served

from camer.agent.clients import conversation
from camer.agent.clients.proxy import relay
from camer.agent.settings.loading import settings_from
from camer.memory import Via
from camer.memory.base.git import checkout_of

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
MARK = {"cache_control": {"type": "ephemeral"}}
REMINDER = "<system-reminder>\nThe walrus file has changed.\n</system-reminder>"
both_ways = pytest.mark.parametrize("streams", [False, True], ids=["plain", "streamed"])


class MessagesAgent:
    """As Claude Code: it resends its whole history, with a cache mark on the last part."""

    def __init__(self, model, streams=False):
        self.model, self.streams, self.history = model, streams, []

    def say(self, server, *parts, **more):
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        marked = {"role": "user", "content": [*content[:-1], content[-1] | MARK]}
        tools = [{"name": "read", "input_schema": SCHEMA}]
        request = {"model": self.model, "max_tokens": 99, "messages": [*self.history, marked], "tools": tools} | more
        if self.streams:
            with server.anthropic().messages.stream(**request) as stream:
                reply = stream.get_final_message()
        else:
            reply = server.anthropic().messages.create(**request)
        said = [block.model_dump(exclude_none=True) for block in reply.content]
        self.history += [{"role": "user", "content": content}, {"role": "assistant", "content": said}]
        return "".join(block.get("text", "") for block in said)

    def give(self, server, result):
        asked = self.history[-1]["content"][-1]
        return self.say(server, {"type": "tool_result", "tool_use_id": asked["id"], "content": result}, REMINDER)


class ResponsesAgent:
    def __init__(self, model, streams=False):
        self.model, self.streams, self.history = model, streams, []

    def say(self, server, *items, **more):
        items = [{"role": "user", "content": item} if isinstance(item, str) else item for item in items]
        tools = [{"type": "function", "name": "read", "parameters": SCHEMA}]
        request = {"model": self.model, "input": [*self.history, *items], "tools": tools, "store": False} | more
        if self.streams:
            with server.client().responses.stream(**request) as stream:
                reply = stream.get_final_response()
        else:
            reply = server.client().responses.create(**request)
        self.history += [*items, *(item.model_dump(exclude_none=True, warnings=False) for item in reply.output)]
        return reply.output_text

    def give(self, server, result):
        asked = self.history[-1]["call_id"]
        return self.say(server, {"type": "function_call_output", "call_id": asked, "output": result})


both_apis = pytest.mark.parametrize("agent_of", [MessagesAgent, ResponsesAgent])


def transcript(camer):
    names = [each["name"] for each in camer("sessions", "--json").json]
    return [turn["text"] for name in names for turn in camer("sessions", "show", name, "--json").json["turns"]]


@both_apis
@both_ways
def test_a_tool_loop_is_one_turn_with_memories_and_only_speech_is_stored(provider, camer, agent_of, streams):
    camer("memory", "add", "My cat is called Miso.")
    provider.script(call("read", path="pets.txt"), "She is Miso.")
    agent = agent_of(MODEL, streams)
    with served() as server:
        agent.say(server, REMINDER, "<environment_context>\n/src\n</environment_context>", "What is my cat called?")
        assert agent.give(server, "I am a walrus.") == "She is Miso."
    first, second = (request["messages"] for request in provider.requests)
    assert ("called Miso" in provider.prompt(0), second[: len(first)]) == (True, first)
    assert transcript(camer) == ["What is my cat called?", "She is Miso."]
    usage = camer("cost", "--json").json
    assert (usage["calls"], usage["prompt_tokens"], camer("memory", "stats", "--json").json["clock"]) == (2, 2000, 1)


@pytest.mark.contract
@both_ways
def test_cache_and_thinking_outlast_a_restart_a_new_day_and_changed_memories(
    claude, store, camer, monkeypatch, streams
):
    class Tomorrow(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=1)

    agent = MessagesAgent(CLAUDE, streams)
    claude.script("Fine.", "Fine.", call("read", path="a"), "Done.")
    with served(recent_tokens=10) as server:
        for told in ("I live in Ghent.", "It is raining. From now on, always answer in French."):
            server.client().responses.create(model=CLAUDE, input=told)
        agent.say(server, "Where do I live?")
        agent.give(server, "nothing")
    camer("memory", "add", "I live in Ghent.")
    camer("memory", "add", "I no longer live in Ghent. I live in Porto now.")
    monkeypatch.setattr(conversation, "datetime", Tomorrow)
    with served(recent_tokens=10) as server:
        agent.say(server, "Which city do I live in now?")
        agent.say(server, "Thanks for that.")
    sent = json.dumps(claude.requests[-1])
    assert ("Porto" in sent, sent.count("Rules that the user gave"), marks(claude.requests[-1])) == (
        True,
        1,
        [MARK["cache_control"]],
    )
    assert (claude.rejections, claude.thoughts_read[2:]) == ([], [0, 1, 2, 3])
    cached = [each["cache_read_input_tokens"] + each["cache_creation_input_tokens"] for each in claude.usages[2:]]
    assert [each["cache_read_input_tokens"] for each in claude.usages[3:]] == cached[:-1]


@both_apis
@both_ways
def test_forgetting_takes_out_a_memory_and_the_thinking_that_had_read_it(claude, camer, agent_of, streams):
    agent = agent_of(CLAUDE, streams)
    with served() as server:
        agent.say(server, "Name a colour.")
        camer("memory", "add", "My locker code is 4417.")
        agent.say(server, "What is my locker code?")
        agent.say(server, "Name a fruit.")
        assert "4417" in json.dumps(claude.requests[-1])
        camer("memory", "forget", "--containing", "4417", "-y")
        agent.say(server, "Name a river.")
        agent.say(server, "Name a bird.")
    assert ("4417" in json.dumps(claude.requests[3:]), claude.rejections) == (False, [])
    assert [block["thinking"] for block in thoughts(claude.requests[-1])] == ["Thought 1.", "Thought 4."]


def test_an_agents_own_requests_are_not_stored_and_those_that_repeat_the_history_keep_its_blocks(claude, camer):
    camer("memory", "add", "My cat is called Miso.")
    agent = MessagesAgent(CLAUDE)
    with served() as server:
        agent.say(server, "What is my cat called?")
        MessagesAgent(CLAUDE).say(server, "quota", max_tokens=1)
        MessagesAgent(CLAUDE).say(server, "I love my cat.", system="Generate a concise, sentence-case title.")
        MessagesAgent(CLAUDE).say(server, "Find my cat.", extra_headers={"x-claude-code-agent-id": "a1"})
        MessagesAgent(CLAUDE).say(server, "Feed my cat.", extra_headers={"X-Camer-Save": "false"})
        assert "Miso" not in json.dumps(claude.requests[1:])
        claude.otherwise = "Something else."
        agent.say(server, "<task-notification>The cat is found.</task-notification>")
        agent.say(server, "<command-name>/review</command-name>", "Review my cat.")
        agent.say(server, "Your task is to create a detailed summary of the conversation so far.")
    assert (transcript(camer), claude.rejections) == (["What is my cat called?", "Noted."], [])
    assert (claude.thoughts_read[-1], camer("cost", "--json").json["calls"]) == (3, 8)


def test_a_coding_agents_request_is_read_as_its_transcript_would_be(claude, camer):
    agent, known = MessagesAgent(CLAUDE), {"extra_headers": {"x-claude-code-session-id": "one"}}
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nleave the invoices alone"
    answers = 'User has answered your questions: "Which queue?"="the postgres one". You can now continue.'
    queued = (
        "<system-reminder>\nThe user sent a new message while you were working:\nlog each retry\n</system-reminder>"
    )

    def gives(result, *more, **fields):
        asked = {"type": "tool_result", "tool_use_id": agent.history[-1]["content"][-1]["id"], "content": result}
        agent.say(server, asked | fields, *more, **known)

    claude.script(
        *(call("Edit", file_path="invoices.py"), call("AskUserQuestion", questions=[{"question": "Which queue?"}])),
        *(call("Edit", file_path="billing/queue.py"), "Billing is on the new queue."),
        *(call("Agent"), "I started an agent to look into it.", "The export lacks an index.", "The index is there."),
    )
    with served() as server:
        agent.say(server, "/plan move billing to the new queue", **known)
        gives(refusal, is_error=True)
        gives(answers, queued)
        gives("The walrus file is edited.")
        agent.say(server, "why is the nightly export slow", **known)
        gives("Started.")
        agent.say(server, "<task-notification>The walrus is found.</task-notification>", **known)
        agent.say(server, "Implement the following plan:\n\nAdd an index on shipped_on.", **known)
    stored = [(each["speaker"], each["text"]) for each in camer("memory", "list", "--json").json]
    assert sorted(text for speaker, text in stored if speaker == "user") == [
        "/plan move billing to the new queue",
        "leave the invoices alone",
        "log each retry",
        "the postgres one",
        "why is the nightly export slow",
    ]
    said = {"The export lacks an index.", "Add an index on shipped_on.", "The index is there."}
    assert said <= {text for speaker, text in stored if speaker == "assistant"}
    assert ("tool", "Changed billing/queue.py.") in stored
    assert len(set(turns := transcript(camer))) == len(turns) and "walrus" not in str(turns)


def test_counting_tokens_includes_the_memories_and_calls_no_provider(claude, camer):
    camer("memory", "add", "My cat is called Miso.")
    request = {"model": CLAUDE, "messages": [{"role": "user", "content": "What is my cat called?"}]}
    with served() as server:
        messages = server.anthropic().messages
        before = messages.count_tokens(**request).input_tokens
        beta = {"anthropic-beta": "interleaved-thinking-2025-05-14"}
        headers = messages.with_raw_response.create(**request, max_tokens=9, extra_headers=beta).headers
        assert before < messages.count_tokens(**request).input_tokens == int(headers["x-camer-sent-tokens"])
    assert (len(claude.requests), headers["x-camer-memories"]) == (1, "1")
    assert beta["anthropic-beta"] in claude.headers[0]["anthropic-beta"]


def test_a_token_is_taken_as_x_api_key_and_faults_have_anthropics_shape(claude, home):
    request = {"model": CLAUDE, "max_tokens": 9, "messages": [{"role": "user", "content": "Hello there."}]}

    def fault(key="of-ana", **changed):
        with pytest.raises(anthropic.APIStatusError) as raised:
            server.anthropic(key).messages.create(**request | changed)
        assert raised.value.body["type"] == "error"
        return raised.value.status_code, *raised.value.body["error"].values()

    with served(serve_tokens={"of-ana": "ana"}) as server:
        server.anthropic("of-ana").messages.create(**request)
        assert "of-ana" not in json.dumps(claude.headers)
        assert fault("wrong")[:2] == (401, "authentication_error")
        assert fault(model="other")[:2] == (404, "not_found_error")
        for bad in ({"messages": []}, {"tools": [{"type": "mcp"}]}, {"extra_body": {"api_base": claude.url}}):
            assert fault(**bad)[:2] == (400, "invalid_request_error")
        for streams in (False, True):
            claude.script(Fail(400, "prompt is too long: 5 tokens > 4 maximum"), Fail(429, "Slow down"))
            assert fault(stream=streams) == (400, "invalid_request_error", "prompt is too long: 5 tokens > 4 maximum")
            assert fault(stream=streams) == (429, "rate_limit_error", "Slow down")


@pytest.mark.parametrize(
    "stateful", [{"previous_response_id": "resp_1"}, {"input": [{"type": "item_reference", "id": "msg_1"}]}]
)
def test_a_conversation_that_the_provider_would_hold_is_refused(provider, stateful):
    with served() as server, pytest.raises(openai.BadRequestError, match="whole conversation"):
        server.client().responses.create(**{"model": MODEL, "input": "Go on."} | stateful)
    assert not provider.requests


@both_apis
def test_a_budget_stops_the_call(provider, agent_of):
    with served(max_cost=1e-9) as server, pytest.raises((anthropic.RateLimitError, openai.RateLimitError)):
        agent_of(MODEL).say(server, "Tell me a story.")
    assert not provider.requests


@both_apis
def test_a_stream_that_breaks_ends_in_an_error_and_is_charged(provider, camer, agent_of):
    provider.script(Say("Once upon", ending="break"))
    with served() as server, pytest.raises((anthropic.APIError, openai.APIError)):
        agent_of(MODEL, streams=True).say(server, "Tell me a story.")
    assert camer("cost", "--json").json["calls"] == 1


@pytest.mark.parametrize(
    ("path", "body", "ping"),
    [
        ("/messages", {"max_tokens": 9, "messages": [{"role": "user", "content": "Tell me a story."}]}, "ping"),
        ("/responses", {"input": "Tell me a story."}, "keepalive"),
    ],
)
def test_a_stream_is_pinged_and_a_hang_up_stops_the_upstream(provider, monkeypatch, path, body, ping):
    monkeypatch.setattr(relay, "SECONDS_BETWEEN_PINGS", 0.05)
    provider.script(Say("Once upon", ending="drip"))
    with served() as server:
        with server.http.stream("POST", path, json={"model": MODEL, "stream": True} | body) as response:
            lines = response.iter_lines()
            assert any("Once" in line for line in lines)
            assert f"event: {ping}" in lines
        wait_until(lambda: provider.hang_ups == 1)


@both_apis
def test_the_real_clients_read_past_pings(provider, monkeypatch, agent_of):
    monkeypatch.setattr(relay, "SECONDS_BETWEEN_PINGS", 0.02)
    provider.script(Say(deltas=[0.2, {"role": "assistant", "content": "Once "}, 0.2, {"content": "upon"}]))
    with served() as server:
        assert agent_of(MODEL, streams=True).say(server, "Tell me a story.") == "Once upon"


def test_a_hang_up_stops_claude_while_it_thinks(claude):
    claude.script(Ponder(60, "Too late."))
    request = {"model": CLAUDE, "max_tokens": 9, "messages": [{"role": "user", "content": "Think hard."}]}
    with served() as server:
        with server.anthropic().messages.create(**request, stream=True) as events:
            assert next(events).type == "message_start"
        wait_until(lambda: claude.hang_ups == 1)


@both_ways
def test_a_responses_server_gets_its_reasoning_back_until_a_memory_is_forgotten(camer, monkeypatch, streams):
    agent = ResponsesAgent("litellm_proxy/gpt-5.4", streams)
    monkeypatch.setenv("LITELLM_PROXY_API_KEY", "made-up")
    camer("memory", "add", "My locker code is 4417.")
    with closing(Responses()) as upstream, served(model=agent.model, api_base=upstream.url) as server:
        agent.say(server, "What is my locker code?")
        agent.say(server, "Name a fruit.")
        camer("memory", "forget", "--containing", "4417", "-y")
        agent.say(server, "Name a river.")
        agent.say(server, "Name a bird.")
    first, second, _, last = (request["input"] for request in upstream.requests)
    assert ("4417" in json.dumps(first), second[:1], second[1]["encrypted_content"]) == (True, first, "sealed 1")
    assert [item["encrypted_content"] for item in last if item.get("type") == "reasoning"] == ["sealed 3"]
    assert ("4417" in json.dumps(last), camer("cost", "--json").json["prompt_tokens"]) == (False, 4000)


def test_a_block_keeps_the_project_of_a_memory_that_is_later_said_in_another(claude):
    def tell_in(project):
        here = memory.through(Via(), checkout_of(Path(project)))
        exchange, _ = here.transcript.begin("notes", "chat", "The tests run with tox.", [])
        here.transcript.close(exchange, "answered", "", 9)
        here.remember_pending()

    agent = MessagesAgent(CLAUDE)
    with settings_from().open_memory() as memory, served() as server:
        tell_in("/src/shop")
        agent.say(server, "How do the tests run?")
        tell_in("/src/blog")
        agent.say(server, "Name a fruit.")
    assert ("shop" in json.dumps(claude.requests[-1]), claude.thoughts_read) == (True, [0, 1])
