import asyncio
import os
import runpy
import sys

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from processes import CAMER, ROOT
from provider import call
from serving import served

from camer.agent.adapters.langchain import CamerMiddleware, CamerRetriever
from camer.agent.adapters.llamaindex import camer_memory
from camer.agent.bench.filler import filler
from camer.memory.base.errors import require


@pytest.fixture(autouse=True)
def frameworks_use_the_provider(provider, monkeypatch):
    for name, value in {
        "OPENAI_API_BASE": provider.url,
        "OPENAI_BASE_URL": provider.url,
        "OPENAI_API_KEY": "none",
    }.items():
        monkeypatch.setenv(name, value)


def weather(city: str) -> str:
    """The weather in a city."""
    return "rain"


def over_mcp(*calls):
    async def session():
        async with Client(StdioServerParameters(command=CAMER, args=["mcp"], env=dict(os.environ))) as client:
            assert {each.name for each in (await client.list_tools()).tools} == {
                "remember",
                "recall",
                "search",
                "forget",
            }
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return [(result.is_error, result.content[0].text) for result in asyncio.run(session())]


def run_example(name, message, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, message])
    runpy.run_path(str(ROOT / "examples" / name))


@pytest.mark.heavy
def test_a_fact_told_through_one_door_is_recalled_through_the_others(provider, camer, monkeypatch, configure):
    configure(agents_see="all")
    question, pets = "What are my pets called?", ["Biscuit", "Miso", "Kiwi", "Nemo"]
    with served() as proxy:
        proxy.say("My dog is called Biscuit.")
        run_example("langchain_agent.py", "My cat is called Miso.", monkeypatch)
        run_example("llamaindex_agent.py", "My parrot is called Kiwi.", monkeypatch)
        _, (_, recalled), (_, found) = over_mcp(
            ("remember", {"text": "My pet fish is called Nemo."}),
            ("recall", {"query": question}),
            ("search", {"query": question}),
        )
        proxy.say(question)
    run_example("langchain_agent.py", question, monkeypatch)
    run_example("llamaindex_agent.py", question, monkeypatch)
    camer("ask", question)
    retrieved = " ".join(each.page_content for each in CamerRetriever().invoke(question))
    for seen in (recalled, found, retrieved, *map(provider.prompt, range(-4, 0))):
        assert [pet for pet in pets if pet in seen] == pets
    assert not any(
        "Biscuit" in str(message)
        for request in provider.requests
        for message in request["messages"]
        if message["role"] == "system"
    )


def test_mcp_forgets_and_reports_faults(camer, configure):
    configure(agents_see="all")
    camer("memory", "add", "I keep bees.")
    results = over_mcp(("forget", {"id": 1}), ("forget", {"id": 1}), ("search", {"query": "bees"}))
    assert [failed for failed, _ in results] == [False, True, False]
    assert ("no memory 1" in results[1][1], results[2][1]) == (True, "Nothing found.")


def turns(camer):
    return [turn["text"] for turn in camer("sessions", "show", "--json").json["turns"]]


@pytest.mark.parametrize("example", ["langchain_agent.py", "llamaindex_agent.py"])
def test_an_adapter_masks_a_secret_that_the_reply_repeats(provider, camer, monkeypatch, example):
    provider.script("I will use Kettle_Drum_58 there.")
    run_example(example, "My password is Kettle_Drum_58", monkeypatch)
    assert turns(camer) == ["My password is [secret masked]", "I will use [secret masked] there."]


def test_a_langchain_agent_with_tools_sends_a_short_prompt_and_writes_once(provider, camer):
    agent = create_agent(
        ChatOpenAI(model="gpt-4o-mini"),
        [weather],
        system_prompt="Be terse.",
        middleware=[CamerMiddleware(recent_tokens=20)],
    )
    history = ["I live in Oslo.", "A fine city.", *filler(10)]
    messages = [
        {"role": ("user", "assistant")[index % 2], "content": text}
        for index, text in enumerate([*history, "Is it wet where I live?"])
    ]
    provider.script(call("weather", city="Oslo"), "It is raining.")
    result = asyncio.run(agent.ainvoke({"messages": messages}))
    assert [each["role"] for each in provider.requests[-1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
        "assistant",
        "tool",
    ]
    assert "I live in Oslo." in provider.prompt()
    assert (len(result["messages"]), turns(camer)) == (16, [*history, "Is it wet where I live?", "It is raining."])


def test_a_llamaindex_agent_with_tools_writes_each_exchange_once(provider, camer):
    async def chat():
        agent, memory = FunctionAgent(llm=OpenAI(model="gpt-4o-mini"), tools=[weather]), camer_memory()
        for message in ("I live in Oslo.", "Is it wet there?"):
            await agent.run(message, memory=memory)

    provider.script("A fine city.", call("weather", city="Oslo"), "It is raining.")
    asyncio.run(chat())
    assert turns(camer) == ["I live in Oslo.", "A fine city.", "Is it wet there?", "It is raining."]
    assert camer("memory", "stats", "--json").json["clock"] == 2


def test_a_missing_extra_names_the_install_command():
    with pytest.raises(ImportError, match=r"pip install 'camer\[plot\]'"):
        require("plot", "no_such_package")
