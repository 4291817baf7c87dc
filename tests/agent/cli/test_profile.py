import asyncio
import json
import shutil
import sqlite3
from contextlib import chdir, closing
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from coding import CodingAgent, repository
from mcp import Client
from provider import call
from serving import MODEL, served

from camer.agent import Agent
from camer.agent.clients.mcp import memory_server
from camer.memory import Memory
from camer.memory.base.tokens import count_tokens
from camer.memory.understand.dates import due_date

RULE, OTHER, FACT = "Always give times in UTC.", "Never use tables.", "I work as a surveyor."
RELEASED = Path(__file__).parents[2] / "release" / "fixtures" / "memory.db"


def listed(camer, *flags):
    return {
        name: [each["text"] for each in part]
        for name, part in camer("memory", "profile", "--json", *flags).json.items()
        if name in ("rules", "profile", "unconfirmed")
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
        [RULE],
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
        first = provider.requests[-1]["messages"]
        send(*history, asked, {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "a b"})
        assert provider.requests[-1]["messages"][:3] == first
        assert (f'- "{RULE}"' in first[2]["content"], f'- "{OTHER}"' in first[0]["content"]) == (True, True)
        proxy.say("Name a fern.")
        assert (RULE in provider.prompt(), OTHER in provider.prompt()) == (False, True)


def said_on(store, days_ago, *texts):
    with Memory.open(store) as memory:
        at = datetime.now().astimezone() - timedelta(days=days_ago)
        return memory.add_many({"text": text, "at": at, "session": f"{days_ago}"} for text in texts)


def entries(camer, part, *flags):
    return camer("memory", "profile", "--json", *flags).json[part]


@pytest.mark.contract
def test_a_chat_is_told_a_safety_fact_unasked_and_says_so_once(camer, provider, store):
    said_on(store, 9, "they put me on lithium in spring", "we live in ghent")
    assert "send_profile false" in camer("ask", "Name a fern.").err
    assert "send_profile" not in camer("ask", "Name a moss.").err
    system, request = (each["content"] for each in provider.requests[-1]["messages"])
    assert ["lithium" in system, "lithium" in request, "ghent" in request] == [False, True, True]


def test_pipes_programs_and_the_setting_go_without_facts_but_a_question_about_the_user_gets_them(
    camer, provider, store
):
    said_on(store, 9, "they put me on lithium in spring", RULE)
    camer("ask", "-", stdin="What is a fern?")
    with Agent() as agent:
        agent.ask("Name a moss.")
    camer("config", "set", "memory.send_profile", "false")
    camer("ask", "Name a lichen.")
    camer("ask", "what do u know about me")
    assert [("lithium" in each, RULE in each) for each in map(provider.prompt, range(4))] == [
        *[(False, True)] * 3,
        (True, True),
    ]


def test_the_proxy_sends_facts_unasked_only_to_a_client_that_is_known_as_a_chat(provider, store):
    said_on(store, 9, "they put me on lithium in spring")
    with served() as proxy:
        for headers in ({}, {"X-OpenWebUI-Chat-Id": "one"}):
            messages = [{"role": "user", "content": f"Name {len(headers)} ferns."}]
            proxy.client().chat.completions.create(model=MODEL, messages=messages, extra_headers=headers)
    assert ["lithium" in provider.prompt(index) for index in (0, 1)] == [False, True]


def test_a_sensitive_fact_goes_only_with_a_request_that_bears_on_it(camer, provider, store):
    said_on(store, 9, "i owe the bank 14k on credit cards")
    for flag in ("--public", "--private"):  # the second undoes the first
        camer("memory", "profile", flag, 1)
    camer("ask", "suggest a film for tonight")
    camer("ask", "how should i pay off my credit card debt")
    assert ["14k" in provider.prompt(index) for index in (0, 1)] == [False, True]


@pytest.mark.contract
def test_the_profile_stays_at_the_start_of_a_session_and_a_drop_applies_at_once(camer, provider, store):
    said_on(store, 9, "I live in Ghent.", "I keep two goats.")

    def first_message():
        camer("ask", "Name a fern.", "--session", "one")
        return provider.requests[-1]["messages"][1]["content"]

    first_message()
    settled = first_message()
    said_on(store, 0, "I am allergic to latex.")
    assert (first_message(), "latex" in provider.requests[-1]["messages"][-1]["content"]) == (settled, True)
    camer("memory", "profile", "--drop", 2)
    assert [each in first_message() for each in ("Ghent", "goats")] == [True, False]


def test_safety_comes_first_when_there_are_too_many(camer, provider, store):
    said_on(store, 300, "I take warfarin.")
    towns = ("Ghent", "Oslo", "Turin", "Leeds", "Porto", "Graz", "Lyon", "Cork")
    things = ("stamps", "maps", "coins", "postcards", "mugs", "posters")
    said_on(store, 2, *(f"My hobby is collecting old {thing} from {town}." for town in towns for thing in things), RULE)
    camer("ask", "Name a fern.")
    block = provider.requests[-1]["messages"][1]["content"].partition("Today is")[0]
    assert ("warfarin" in block, RULE in block, 250 < count_tokens(block) <= 400) == (True, True, True)


@pytest.mark.contract
def test_each_sentence_is_an_entry_of_its_own(camer):
    told = camer("memory", "add", "Call me Jo. Never use emojis. I am allergic to penicillin.").err
    assert 'New standing rule: "Never use emojis." (undo: camer memory profile --drop 1.2)' in " ".join(told.split())
    assert all(each in camer("memory", "profile", "--drop", 1, code=2).err for each in ("Which one", "1.2", "emojis"))
    assert listed(camer, "--drop", "1.2") == {
        "rules": ["Call me Jo."],
        "profile": ["I am allergic to penicillin."],
        "unconfirmed": [],
    }
    camer("memory", "export", "all.jsonl")
    camer("memory", "import", "all.jsonl", "--user", "copy")
    assert entries(camer, "profile", "--user", "copy")[0]["uid"] == (uid := entries(camer, "profile")[0]["uid"])
    assert len(listed(camer, "--keep", 1)["rules"]) == 2
    assert listed(camer, "--drop", uid)["profile"] == []


@pytest.mark.contract
def test_what_was_dropped_or_withdrawn_is_marked_where_it_is_recalled_and_stays_dropped(camer, provider):
    Path("chat.jsonl").write_text(json.dumps({"role": "user", "content": f"{RULE} I keep two goats."}))
    assert "New in your profile: 1 standing rule, 1 fact" in camer("memory", "import", "chat.jsonl").err
    camer("memory", "profile", "--drop", "1.1")
    camer("memory", "import", "chat.jsonl")
    for text in (OTHER, "Forget the rule about tables."):
        camer("memory", "add", text)
    camer("ask", "What did I tell you about UTC and about tables?")
    assert f'of which "{RULE}" no longer holds' in provider.prompt()
    assert f'no longer holds: "{OTHER}"' in provider.prompt()
    assert "Rules that the user gave" not in provider.prompt()


@pytest.mark.contract
def test_an_open_item_has_its_day_is_mentioned_at_the_start_and_can_be_closed(camer, provider, store):
    said_on(store, 1, "dont let me forget to renew the passport in 3 days")
    (item,) = entries(camer, "open")
    assert item["due"] == str(date.today() + timedelta(2))  # noqa: DTZ011
    assert "Due: " in camer("chat", stdin="").err
    camer("ask", "-", stdin="anything due soon")
    assert f'passport in 3 days", due {item["due"]}' in provider.prompt()
    assert entries(camer, "open", "--done", 1) == []
    assert entries(camer, "open", "--keep", 1, "--edit", 1, "--due", "2031-03-04")[0]["due"] == "2031-03-04"
    camer("chat", stdin="/profile add oil the gate\n/profile done 1\n")
    assert [each["text"] for each in entries(camer, "open")] == ["oil the gate"]
    camer("memory", "export", "all.jsonl")
    camer("memory", "import", "all.jsonl", "--user", "copy")
    assert [(each["state"], each["due"]) for each in entries(camer, "ended", "--user", "copy")] == [
        ("done", "2031-03-04")
    ]
    assert "not a date" in camer("memory", "profile", "--add", "x y", "--due", "whenever", code=2).err


def test_an_item_whose_day_has_long_passed_is_mentioned_once_more(camer, provider, store):
    said_on(store, 60, "dont let me forget the vet appointment tomorrow")
    for request in ("Name a fern.", "Name a moss.", "when was the vet appointment"):
        camer("ask", request)
    assert ["vet appointment tomorrow" in provider.prompt(index) for index in range(3)] == [True, False, True]


def test_a_repositorys_conventions_and_open_items_go_to_its_agents_and_chats_alone(camer, provider):
    shop, _ = repository("shop"), repository("blog")
    with chdir(shop):
        for said in ("convention here: ids are always uuids", "todo for later: the export job has no retries yet"):
            camer("ask", said)
        camer("ask", "dont let me forget my therapy session tomorrow")
        camer("ask", "add a coupon table")
    assert "uuids" in provider.prompt()
    here, there = (CodingAgent(camer, session=each, folder=each).start() for each in ("shop", "blog"))
    assert [each in here for each in ("uuids", "export job", "therapy")] == [True, True, False]
    with chdir("blog"):
        camer("ask", "add a coupon table")
    assert [each for each in ("uuids", "export job") if each in there + provider.prompt()] == []


def test_a_later_entry_on_the_same_matter_is_marked_until_the_user_settles_it(camer, provider, store):
    said_on(store, 30, "I live in Berlin.", "I work at Siemens.")
    said_on(store, 3, "I live in Lisbon now.")
    camer("ask", "Name a fern.")
    assert (provider.prompt().count("may replace it"), 'now.", later than that of' in provider.prompt()) == (1, True)
    assert "Berlin" in provider.prompt()
    camer("memory", "profile", "--keep", 3)
    camer("ask", "Name a moss.")
    assert ("Berlin" in provider.prompt(), "may replace" in provider.prompt()) == (True, False)


def test_rewording_an_open_item_keeps_its_day_unless_it_names_another(camer):
    camer("memory", "profile", "--add", "vet on friday", "--due", "2031-03-04")
    assert entries(camer, "open", "--edit", 1, "--text", "vet for Bo on friday")[0]["due"] == "2031-03-04"
    assert entries(camer, "open", "--edit", 2, "--text", "vet for Bo on 2031-05-06")[0]["due"] == "2031-05-06"


@pytest.mark.contract
def test_an_entry_can_be_edited_and_marked_private_or_not(camer):
    camer("memory", "add", f"{RULE} I am allergic to latex.")
    found = listed(camer, "--edit", "1.1", "--text", "Times in CET, please.")
    assert (found["rules"], found["profile"]) == (["Times in CET, please."], ["I am allergic to latex."])
    for number, (flag, is_sent) in enumerate((("--private", False), ("--public", True))):
        camer("memory", "profile", flag, 2)
        assert ("CET" in CodingAgent(camer, session=f"s{number}").start()) == is_sent


def test_pins_and_entries_do_not_undo_each_other(camer, provider):
    for command in (("add", RULE), ("pin", 1), ("unpin", 1), ("pin", OTHER), ("unpin", 2)):
        camer("memory", *command)
    assert listed(camer)["rules"] == [RULE]
    camer("memory", "pin", 1)
    camer("memory", "profile", "--drop", 1)
    camer("ask", "Name a fern.")
    assert RULE not in provider.prompt()
    camer("memory", "add", FACT)
    old = camer("memory", "search", "surveyor", "--json").json[0]["id"]
    camer("memory", "edit", old, "I work as a roofer.")
    assert "superseded" in camer("memory", "pin", old, code=2).err


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("hand it in by 31 jan", "2027-01-31"),
        ("they moved it to the 3rd", "2027-01-03"),
        ("plumber comes friday", "2027-01-01"),
        ("due in two weeks", "2027-01-12"),
        ("sort it out next week", "2027-01-10"),
        ("der termin ist am 30. um neun", "2026-12-30"),
        ("明天交报告", "2026-12-30"),
        ("it broke yesterday, fix it some time", None),
    ],
)
def test_a_due_date_counts_from_when_it_was_said(text, due):
    assert due_date(text, date(2026, 12, 29)) == (due and date.fromisoformat(due))
