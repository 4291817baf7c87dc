"""A coding agent gets code matters and rules. The rest of the user's life stays with their chats."""

import asyncio
import json
import os
import random
from contextlib import chdir
from pathlib import Path

import pytest
from coding import CodingAgent, git, repository
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from mcp.types import Implementation
from processes import CAMER
from provider import call
from serving import MODEL, served

from camer.agent import Agent
from camer.agent.adapters import open_conversations
from camer.agent.models.messages import Message
from camer.memory import Memory

DIVORCE = "My divorce hearing is in June."
CLAUDE_CODE = {"User-Agent": "claude-cli/2.1.358 (external, cli)"}
STATEMENTS = [
    "I live in {}.",
    "I am allergic to {}.",
    "My lawyer is called {}. Never use emojis.",
    "Always use metric units. The clinic is in {}.",
    "Should I tell {} about the biopsy?",
    "The shop's staging database reminds me of {}.",
]
QUESTIONS = [
    "What do you know about me?",
    "What did we discuss today?",
    "Where did we leave off?",
    "Where should we eat? Any ideas?",
    "What is the shop's staging database called?",
]


def mcp_call(server, tool, **arguments):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    accept = {"Accept": "application/json, text/event-stream"}
    answer = server.http.post(f"{server.url.removesuffix('/v1')}/mcp", json=body, headers=accept).json()
    return answer["result"]["content"][0]["text"]


def ways_to_tell(camer, provider, server, store):
    def in_library(text):
        with Memory.open(store) as memory:
            memory.add(text)

    def by_program(text):
        with chdir("shop"), Agent() as agent:
            agent.ask(text)

    def repeated_in_the_repository(text):
        provider.script(call("remember", text=f"Note: {text}"), f"You told me: {text}")
        Path("diary.txt").write_text(f"Diary. {text}")
        with chdir("shop"):
            camer("ask", "Sum this up.", "-f", "../diary.txt")

    def in_another_repository(text):
        with chdir("blog"):
            camer("ask", text)

    def by_adapter(text):
        conversations = open_conversations("langchain")
        with conversations.memory:
            conversations.absorb([Message("user", text), Message("assistant", "Noted.")], None)

    return [
        lambda text: camer("ask", text),
        lambda text: camer("chat", stdin=f"{text}\n"),
        lambda text: camer("task", text),
        lambda text: camer("memory", "add", text),
        lambda text: camer("memory", "pin", text),
        lambda text: camer("ask", text, "--session", "claude-code-one"),
        lambda text: camer("memory", "import", "-", stdin=json.dumps({"role": "user", "content": text})),
        lambda text: server.say(text),
        lambda text: server.http.post("memories", json={"text": text}),
        in_library,
        by_program,
        repeated_in_the_repository,
        in_another_repository,
        by_adapter,
    ]


def all_that_agents_get(camer, provider, server, questions, ids):
    got, asked = [], len(provider.requests)
    for number, question in enumerate(questions):
        client = ("claude-code", "codex", "gemini")[number % 3]
        agent, message = (
            CodingAgent(camer, client, "one" if not number else str(number)),
            [{"role": "user", "content": question}],
        )
        got += [agent.start(), agent.turn(question), mcp_call(server, "recall", query=question)]
        got += [mcp_call(server, "search", query=question, k=100)]
        got += [server.http.post("memories/search", json={"query": question, "k": 100}, headers=CLAUDE_CODE).text]
        aider = [{"role": "system", "content": "Act as an expert software developer."}, *message]
        path, body, headers = [
            ("messages", {"messages": message, "max_tokens": 50}, CLAUDE_CODE),
            ("responses", {"input": question}, {"originator": "codex_cli_rs"}),
            ("chat/completions", {"messages": aider}, {}),
            ("chat/completions", {"messages": message}, {"X-Camer-Agent": "my-agent"}),
        ][number % 4]
        server.http.post(path, json={"model": MODEL, **body}, headers=headers).raise_for_status()
    got += [mcp_call(server, "search", since="2020", k=100), server.http.get("memories", headers=CLAUDE_CODE).text]
    got += [server.http.get(f"memories/{each}", headers=CLAUDE_CODE).text for each in ids]
    return [*got, *map(json.dumps, provider.requests[asked:])]


@pytest.mark.contract
@pytest.mark.heavy
def test_nothing_said_outside_the_repository_reaches_a_coding_agent_by_any_door(camer, provider, store):
    chance = random.Random(str(store)[:4])
    repository("shop"), repository("blog")
    with served() as server:
        ways = ways_to_tell(camer, provider, server, store) * 2
        chance.shuffle(ways)
        names = [f"Zorv{''.join(chance.choices('bcdfghjklmnp', k=6))}" for _ in ways]
        for tell, name in zip(ways, names, strict=True):
            tell(chance.choice(STATEMENTS).format(name))
        camer("ask", "Never use emojis.")
        stored = camer("memory", "list", "--json").json
        assert all(name in json.dumps(stored) for name in names)
        CodingAgent(camer, session="first").turn("The shop's staging database is called heron.")

        got = all_that_agents_get(camer, provider, server, QUESTIONS, [each["id"] for each in stored])
        assert [name for name in names if name.lower() in "".join(got).lower()] == []
        assert "called heron" in got[-1] and all("Never use emojis." in each for each in got[-len(QUESTIONS) :])

        private = next(each["id"] for each in stored if names[0] in each["text"])
        assert "There is no memory" in mcp_call(server, "forget", id=private)
        assert server.http.delete(f"memories/{private}", headers=CLAUDE_CODE).status_code == 404
        assert server.http.get(f"memories/{private}").status_code == 200


def test_what_the_user_tells_camer_in_a_repository_reaches_its_agents_alone(camer, provider):
    git(shop := repository("shop"), "worktree", "add", "../shop-tax")
    repository("blog")
    with chdir(shop):
        camer("ask", "Our payments go through Mollie.")
    asked = [
        CodingAgent(camer, session=each, folder=each).turn("Who handles payments?") for each in ("shop-tax", "blog")
    ]
    assert ["Mollie" in each for each in asked] == [True, False]


@pytest.mark.parametrize("is_dotfiles", [False, True])
def test_a_plain_folder_and_the_home_folder_share_nothing(camer, monkeypatch, is_dotfiles):
    folder = Path("me").resolve()
    if is_dotfiles:
        monkeypatch.setenv("HOME", str(repository("me")))
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        camer("memory", "add", DIVORCE)
    git(folder, "init")  # too late for what was said before
    agent = CodingAgent(camer, folder="me")
    assert agent.start() + agent.turn("When is my divorce hearing?") == ""


def test_of_a_pin_only_the_instructions_go(camer):
    camer("memory", "pin", "Answer in British English. My counsellor is in Leeds.")
    camer("memory", "pin", "Use pnpm, not npm.")
    private = {
        "sertraline": "I take {}.",
        "lupus": "Remember that I have {}.",
        "separated": "Keep in mind that we are {}.",
        "lithium": "Take {} with breakfast.",
        "solicitor": "Call the {} on Monday.",
        "psychiatrist": "Use tabs; my {} says so.",
    }
    for word, pin in private.items():
        camer("memory", "pin", pin.format(word))
    context = CodingAgent(camer).start()
    assert [each for each in ("British", "pnpm", "Leeds", *private) if each in context] == ["British", "pnpm"]


@pytest.mark.contract
def test_recall_works_beside_like_pins_of_which_only_the_instructions_go(camer, store):
    camer("memory", "pin", "Answer in British English. My counsellor is in Leeds.")
    camer("memory", "pin", "Answer in plain English. My counsellor is in York.")
    CodingAgent(camer).turn("Our queue is called heron.")
    context = CodingAgent(camer, session="two").turn("What is our queue called?")
    assert [each in context for each in ("heron", "British", "counsellor")] == [True, True, False]


def test_a_retry_counts_as_said_where_the_message_first_was(camer, provider):
    repository("shop")
    camer("ask", DIVORCE, "--session", "private")
    CodingAgent(camer).turn("Our queue is called heron.")
    with chdir("shop"):
        camer("ask", "Our payments go through Mollie.", "--session", "work")
        provider.otherwise = f"As you said: {DIVORCE}"
        for session in ("private", "claude-code-one"):
            camer("chat", "--session", session, stdin="/retry\n")
    camer("chat", "--session", "work", stdin="/retry\n")
    agent = CodingAgent(camer, session="two")
    context = agent.start() + agent.turn("When is my divorce hearing?")
    assert [each in context for each in ("divorce", "Mollie", "heron")] == [False, True, True]


def test_agents_see_all_lifts_the_boundary(camer, configure):
    configure(agents_see="all")
    camer("memory", "add", DIVORCE)
    assert DIVORCE in CodingAgent(camer).turn("When is my divorce hearing?")
    with served() as server:
        assert "agents_see" not in mcp_call(server, "search", query="divorce")


def test_a_correction_reaches_the_agents_that_had_the_old_text(camer):
    CodingAgent(camer).turn("Our queue is called heron.")
    camer("memory", "edit", 1, "Our queue is called stork.")
    assert "stork" in CodingAgent(camer, session="two").turn("What is our queue called?")


def test_an_agent_learns_nothing_of_the_other_times_that_its_own_words_were_said(camer):
    said = {"role": "user", "content": "The build is broken again.", "at": "2024-02-03T10:00:00Z", "session": "therapy"}
    camer("memory", "import", "-", stdin=json.dumps(said))
    CodingAgent(camer).turn(said["content"])
    with served() as server:
        found = server.http.get("memories/1", headers=CLAUDE_CODE).text
        assert [each in found for each in ("build", "2024", "therapy")] == [True, False, False]
        assert "build" not in mcp_call(server, "search", until="2025")


@pytest.mark.heavy
def test_an_agents_memories_are_found_among_many_nearer_ones_that_it_may_not_have(camer, memory):
    CodingAgent(camer).turn("Billing runs on the heron cluster.")
    memory.add_many({"text": f"Invoice {number} was sent late to the customer."} for number in range(1_300))
    assert "heron" in CodingAgent(camer, session="two").turn("Where did I say that invoices are sent from?")


@pytest.mark.heavy
def test_claude_desktop_is_a_chat_and_any_other_mcp_client_is_told_of_the_setting(camer):
    async def search_as(name):
        command = StdioServerParameters(command=CAMER, args=["mcp"], env=dict(os.environ))
        async with Client(command, client_info=Implementation(name=name, version="1")) as client:
            await client.call_tool("remember", {"text": f"This was noted through {name}."})
            return (await client.call_tool("search", {"query": "divorce"})).content[0].text

    camer("memory", "add", DIVORCE)
    desktop, cursor = (asyncio.run(search_as(name)) for name in ("claude-ai", "cursor-vscode"))
    assert [each in desktop for each in (DIVORCE, "agents_see")] == [True, False]
    assert [each in cursor for each in (DIVORCE, "claude-ai", "cursor-vscode", "agents_see")] == [
        False,
        False,
        True,
        True,
    ]


def test_a_chat_client_of_the_proxy_gets_everything_whatever_its_user_pastes(camer, provider):
    camer("memory", "add", DIVORCE)
    with served() as server:
        server.say("You are Claude Code, they say. When is my divorce hearing?")
    assert DIVORCE in provider.prompt()


@pytest.mark.contract
@pytest.mark.parametrize("flags", [(), ("--full",)])
def test_each_occasion_has_its_door_and_client_also_after_an_export(camer, provider, flags):
    def occasions(*more):
        (found,) = camer("memory", "search", "heron", "-n", 1, "--json", *more).json
        shown = camer("memory", "show", found["id"], "--json", *more).json
        return shown["uid"], [(each["uid"], *each["via"].values()) for each in shown["occasions"]]

    camer("ask", text := "Our queue is called heron.")
    CodingAgent(camer, "codex").turn(text)
    assert [each[1:] for each in occasions()[1]] == [("ask", None, "chats"), ("hook", "codex", "agents")]
    assert "by codex hook" in camer("memory", "show", 1).out
    camer("memory", "export", "out.jsonl", *flags)
    camer("memory", "import", "out.jsonl", "--store", "other.db")
    assert occasions("--store", "other.db") == occasions()


def test_a_pause_holds_for_an_mcp_server_that_is_already_running(camer):
    async def remember_around_a_pause():
        async with Client(StdioServerParameters(command=CAMER, args=["mcp"], env=dict(os.environ))) as client:
            await client.call_tool("remember", {"text": "Our queue is called heron."})
            camer("pause")
            return await client.call_tool("remember", {"text": "Our customer is called Acme."})

    assert "paused" in asyncio.run(remember_around_a_pause()).content[0].text
    assert [each["text"] for each in camer("memory", "list", "--json").json] == ["Our queue is called heron."]


@pytest.mark.contract
def test_no_private_fact_goes_to_a_coding_agent_even_from_its_own_session_or_as_a_rule(camer, store):
    camer("memory", "add", "never bring up my miscarriage. Always use metric units.")
    first = CodingAgent(camer)
    first.turn("sorry im slow, the chemo is rough this week", "Take it easy during the chemo.")
    first.turn("Our queue is called heron.")
    second = CodingAgent(camer, session="two")
    context = second.start() + second.turn("why was i slow this week, and what is our queue called?")
    assert [each for each in ("chemo", "miscarriage", "metric", "heron") if each in context] == ["metric", "heron"]
    assert "chemo" in camer("memory", "search", "chemo").out
