import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mcp import Client
from provider import call
from serving import MODEL, served

from camer.agent.clients.mcp import memory_server
from camer.memory import Memory

RULE, OTHER, FACT = "Always give times in UTC.", "Never use tables.", "I work as a surveyor."
RELEASED = Path(__file__).parents[2] / "release" / "fixtures" / "memory.db"


def listed(camer, *flags):
    return {
        name: [each["text"] for each in part]
        for name, part in camer("memory", "profile", "--json", *flags).json.items()
    }


@pytest.mark.contract
def test_a_rule_is_announced_sent_and_can_be_dropped(camer, provider):
    assert f'New standing rule: "{RULE}"' in camer("ask", f"When is the launch? {RULE}").err
    assert "standing rule" not in camer("ask", "Name a fern.").err
    assert RULE in provider.prompt()
    assert RULE in camer("chat", stdin="/profile\n/profile drop 1\nName a moss.\n").out
    assert RULE not in provider.prompt()
    assert RULE in camer("memory", "show", 1).out
    assert listed(camer, "--keep", 1)["rules"] == [RULE]
    assert "no rule" in camer("memory", "profile", "--drop", 99, code=1).err


def test_files_unsaved_chats_and_undone_messages_leave_no_rule(camer, provider):
    Path("note.txt").write_text(RULE)
    provider.script(call("remember", text=RULE), RULE)
    camer("ask", "What is in it?", "-f", "note.txt")
    assert "standing rule" not in camer("ask", OTHER, "--no-save").err
    camer("chat", stdin=f"{OTHER}\n/undo\n")
    assert listed(camer)["rules"] == []


def test_mcp_gives_no_rule(memory, camer):
    async def remember():
        async with Client(memory_server(lambda *_: memory)) as client:
            await client.call_tool("remember", {"text": f"{FACT} {RULE}", "speaker": "user"})

    asyncio.run(remember())
    assert listed(camer) == {"rules": [], "profile": [FACT], "unconfirmed": []}


@pytest.mark.contract
def test_an_export_keeps_rules_and_drops_and_the_import_lists_them(camer):
    assert "New standing rule" in camer("memory", "add", RULE).err
    camer("memory", "add", OTHER)
    camer("memory", "add", FACT)
    camer("memory", "profile", "--drop", 2)
    camer("memory", "export", "all.jsonl")
    assert camer("memory", "import", "all.jsonl", "--user", "copy", "--json").json["rules"] == [RULE]
    assert listed(camer, "--user", "copy") == {"rules": [RULE], "profile": [FACT], "unconfirmed": []}


@pytest.mark.contract
def test_an_older_export_gets_its_rules_unless_mcp_may_have_given_them(camer):
    said = {"speaker": "user", "at": "2025-03-01T10:00:00Z", "importance": 0.9}
    lines = [{"camer_export": 1}, said | {"id": 1, "text": RULE, "session": "s"}, said | {"id": 2, "text": OTHER}]
    Path("old.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert RULE in camer("memory", "import", "old.jsonl").out
    assert listed(camer) == {"rules": [RULE], "profile": [], "unconfirmed": [OTHER]}
    assert listed(camer, "--keep", 2)["rules"] == [RULE, OTHER]


def test_a_released_store_gets_its_rules_once_it_can_be_written(camer, store):
    store.parent.mkdir()
    shutil.copyfile(RELEASED, store)
    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE memories SET text = ? WHERE id = 8", (RULE,))
    with Memory.open(store) as memory:
        with memory._store.database.read() as db:
            db.execute("PRAGMA query_only = ON")
        assert any("Biscuit" in hit.record.text for hit in memory.recall("What is my dog called?", learn=False).hits)
    found = listed(camer)
    assert (found["rules"], found["profile"]) == (
        ["Answer in British English.", RULE],
        ["My dog is called Biscuit.", "I live in Lisbon."],
    )


@pytest.mark.contract
def test_a_rule_for_a_client_with_tools_holds_in_its_session_and_through_a_tool_loop(provider, camer):
    tools = [{"type": "function", "function": {"name": "ls", "parameters": {"type": "object", "properties": {}}}}]
    camer("memory", "add", f"The roof leaks. {OTHER}")
    with served() as proxy:

        def send(*messages):
            return (
                proxy.client().chat.completions.create(model=MODEL, messages=messages, tools=tools).choices[0].message
            )

        provider.script("Will do.", call("ls"), "Two files.")
        history = [{"role": "user", "content": RULE}]
        history += [{"role": "assistant", "content": send(*history).content}, {"role": "user", "content": "List it."}]
        asked = send(*history)
        first = provider.requests[-1]["messages"][2]["content"]
        send(*history, asked, {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "a b"})
        assert provider.requests[-1]["messages"][2]["content"] == first
        assert (f'- "{RULE}"' in first, f'- "{OTHER}"' in first) == (True, True)
        proxy.say("Name a fern.")
        assert (RULE in provider.prompt(), OTHER in provider.prompt()) == (False, True)
