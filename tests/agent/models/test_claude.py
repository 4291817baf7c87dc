"""Bound thinking, cache marks, refusals and pings, against a server that keeps Claude's rules."""

import asyncio
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from claude import CLAUDE as MODEL, STALE, Ponder, Refuse, blocks, marks, thoughts
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from provider import Fail, Say, call
from serving import served

from camer.agent.adapters.langchain import CamerMiddleware
from camer.agent.models.messages import Message, Prompt, ToolCall
from camer.agent.models.model import Model
from camer.agent.models.profile import binds_thinking
from camer.agent.models.reply import Reply
from camer.agent.settings.fields import ModelSettings
from camer.memory import Memory
from camer.memory.base.usage import Usage

TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}}}]
SYSTEM = Message("system", "Be terse.")


def read_files(claude, count):
    for number in range(count):
        Path(f"{number}.txt").write_text(f"line of file {number}\n" * 40)
        claude.script(call("read_file", path=f"{number}.txt"))


def send(claude, *prompts):
    model = Model(ModelSettings(model=MODEL, api_base=claude.url))
    model.load()

    async def each():
        for prompt in prompts:
            async for _ in model.stream(prompt, reply := Reply()):
                pass
        return reply

    return asyncio.run(each())


def turn(*messages):
    request = max(index for index, message in enumerate(messages) if message.role == "user")
    return Prompt(list(messages), TOOLS, Usage(), request=request)


def step(name, calls):
    asked = tuple(ToolCall(f"{name}{number}", "weather", "{}") for number in range(calls))
    return [Message("assistant", "", asked), *(Message("tool", "Rain.", tool_call_id=each.id) for each in asked)]


@pytest.mark.parametrize("command", ["ask", "task"])
@pytest.mark.heavy
def test_trimming_old_steps_breaks_no_call_and_later_thinking_counts_again(claude, camer, configure, command):
    configure(step_tokens=1200)
    read_files(claude, 9)
    camer(command, "Read them all.", "--reasoning-effort", "high")
    assert claude.rejections == []
    first_edit = claude.thoughts_read.index(0, 1)
    assert claude.thoughts_read[:first_edit] == list(range(first_edit))
    assert claude.thoughts_read[first_edit + 1] == 1
    edited = claude.requests[first_edit]
    assert [block["thinking"] for block in thoughts(edited)] == [f"Thought {first_edit}."]
    assert (edited["thinking"]["display"], edited["output_config"]) == ("summarized", {"effort": "high"})


def test_an_older_claude_keeps_its_blocks_and_is_not_made_to_think(claude, camer):
    read_files(claude, 2)
    camer("ask", "Read them all.", "-m", "anthropic/claude-haiku-4-5")
    assert claude.thoughts_read == [0, 1, 2]
    assert not any("thinking" in request for request in claude.requests)


def test_a_model_that_binds_under_another_name_is_found_out_once(claude, camer, configure):
    configure(step_tokens=600)
    read_files(claude, 7)
    assert camer("ask", "Read them all.", "-m", "anthropic/house-model").out == "Noted.\n"
    assert claude.rejections == [STALE]


def test_a_complaint_about_thinking_that_removing_it_does_not_cure_is_reported(claude, camer):
    claude.otherwise = Fail(400, STALE)
    assert "different conversation" in camer("ask", "Hello.", code=1).err
    assert len(claude.requests) == 2


@pytest.mark.parametrize(
    ("name", "binds"),
    [
        ("claude-fable-5-1", True),
        ("openrouter/anthropic/claude-opus-5.5", True),
        ("bedrock/us.anthropic.claude-sonnet-6-v1:0", True),
        ("claude-opus-5-20260601", False),
        ("claude-3-7-sonnet-20250219", False),
        ("gpt-5.5", False),
    ],
)
def test_which_models_bind(name, binds):
    assert binds_thinking(name) is binds


@pytest.mark.parametrize("parameters", [{}, {"reasoning_effort": "none"}])
def test_the_proxy_sends_only_the_thinking_that_still_holds(claude, camer, parameters):
    camer("memory", "add", "I live in Oslo.")
    claude.script(call("weather"), call("weather"), "Rain.", call("weather"), call("weather"), "Rain again.")
    messages = []
    with served() as server:

        def go_on(message):
            messages.append(message)
            body = {"model": MODEL, "messages": messages, "tools": TOOLS, **parameters}
            response = server.http.post("chat/completions", json=body).raise_for_status()
            messages.append(response.json()["choices"][0]["message"])

        def answer_call():
            go_on({"role": "tool", "tool_call_id": messages[-1]["tool_calls"][0]["id"], "content": "Rain."})

        go_on({"role": "user", "content": "Is it wet where I live?"})
        answer_call()
        answer_call()
        go_on({"role": "user", "content": "And is it cold where I live?"})
        camer("memory", "forget", "1", "--yes")
        answer_call()
        answer_call()
    assert claude.rejections == []
    assert claude.thoughts_read[3:] == [0, 0, 1]
    assert len(thoughts(claude.requests[4])) == (0 if parameters else 1)


class ChatClaude(BaseChatModel):
    """As much of langchain-anthropic as this needs: a reply's content is Claude's own blocks."""

    url: str
    model: str = "claude-opus-5-5"
    _llm_type = "claude"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, *_, **__):
        sent = [{"role": "assistant" if each.type == "ai" else "user", "content": each.content} for each in messages]
        response = httpx.post(self.url, json={"model": self.model, "messages": sent}, trust_env=False)
        content = response.raise_for_status().json()["content"]
        calls = [{"id": each["id"], "name": each["name"], "args": {}} for each in content if "input" in each]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(content, tool_calls=calls))])


def test_the_middleware_sends_only_the_thinking_that_still_holds(claude, camer, store):
    def weather() -> str:
        """The weather."""
        if len(claude.requests) == 3:
            with Memory.open(store) as memory:
                memory.forget(1)
        return "Rain."

    camer("memory", "add", "I live in Oslo.")
    claude.script(call("weather"), "Rain.", call("weather"), call("weather"), "Rain again.")
    with closing(CamerMiddleware()) as middleware:
        agent = create_agent(ChatClaude(url=claude.url), [weather], middleware=[middleware])
        messages = agent.invoke({"messages": ["Is it wet where I live?"]})["messages"]
        messages = agent.invoke({"messages": [*messages, "And is it cold where I live?"]})["messages"]
    assert claude.thoughts_read[2:] == [0, 0, 1]
    assert [each.content[0]["type"] for each in messages if each.type == "ai"] == ["thinking"] * 5


def test_the_middleware_fits_the_prompt_to_the_window_in_the_models_profile(claude):
    history = [(("user", "assistant")[number % 2], f"Part {number}. " + "word " * 100) for number in range(8)]
    for profile in (None, {"max_input_tokens": 400}):
        with closing(CamerMiddleware()) as middleware:
            agent = create_agent(ChatClaude(url=claude.url, profile=profile), middleware=[middleware])
            agent.invoke({"messages": [*history, "Go on."]})
    assert [str(request).count("word") < 400 for request in claude.requests] == [False, True]


def test_each_step_and_turn_reads_from_the_cache_all_that_it_can_even_past_twenty_blocks(claude):
    earlier = [SYSTEM, Message("user", "One."), Message("assistant", "Yes.")]
    asked = Message("user", "Two.", introduction="Memories. ")
    steps = [*step("a", 1), *step("b", 12)]
    later = [*earlier, Message("user", "Two."), *steps, Message("assistant", "Done."), Message("user", "Three.")]
    reply = send(
        claude,
        turn(*earlier, asked),
        turn(*earlier, asked, *steps[:2]),
        turn(*earlier, asked, *steps),
        turn(*later),
        turn(SYSTEM, Message("user", "After a fold.")),
    )
    assert [usage["cache_read_input_tokens"] for usage in claude.usages] == [0, 500, 700, 400, 200]
    assert (reply.counts.prompt, reply.counts.cached, reply.counts.cache_write) == (300, 200, 100)


@pytest.mark.parametrize("own", [1, 3, 4])
def test_a_clients_own_marks_stay_and_count_towards_the_limit(claude, own):
    hour = {"type": "ephemeral", "ttl": "1h"}
    parts = [{"type": "text", "text": f"Part {number}.", "cache_control": hour} for number in range(own)]
    earlier = [SYSTEM, *(Message(role, "Hm.") for role in ("user", "assistant") * 2)]
    send(claude, turn(*earlier, Message("user", "", original={"role": "user", "content": parts})))
    assert marks(claude.requests[0]) == [hour] * 4
    assert [block for _, block in blocks(claude.requests[0])][-own:] == parts


def test_a_prompt_outside_a_cycle_is_not_marked(claude):
    send(claude, Prompt([SYSTEM, Message("user", "Write a title.")], TOOLS, Usage()))
    assert marks(claude.requests[0]) == []


@pytest.mark.parametrize(("explanation", "shown"), [("That is unsafe.", "That is unsafe."), (None, "its content")])
def test_a_refusal_is_shown_as_one_and_not_tried_again(claude, camer, explanation, shown):
    claude.otherwise = Refuse(explanation)
    assert f"refused to answer: {shown}" in camer("ask", "Hello.", code=1).err
    assert len(claude.requests) == 1


@pytest.mark.heavy
def test_pings_are_no_stall_until_the_replys_time_is_up(claude, camer, configure):
    claude.script(Say("Loaded."), Ponder(5, "Forty-two."), Ponder(60, "Never."))
    camer("ask", "Load everything first.")
    configure(stall_timeout=2.5)
    assert camer("ask", "Think hard.").out == "Forty-two.\n"
    configure(reply_timeout=1)
    assert "timed out" in camer("ask", "Think harder.", code=1).err
