import json
import sqlite3
from pathlib import Path

import pytest
from processes import Terminal
from provider import call

from camer.agent.bench.filler import filler
from camer.memory import Memory
from camer.memory.base.secrets import MASK
from camer.memory.base.store_files import kept_copies
from camer.memory.store import Store

KEY = "sk-" + "q7Zr2LxW9vKd4TnB8mYc3HpJ6sFa1GeU"


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


def listed(camer, *flags):
    return [record["text"] for record in camer("memory", "list", "--json", *flags).json]


@pytest.mark.heavy
def test_forgotten_text_is_in_no_file_that_camer_writes(camer, provider, configure, home, store):
    configure(memory={"active_limit": 20})
    Path("zanzibar.txt").write_text("Notes on the trip. " * 20 + "We land in ZANZIBAR at noon.")
    Path("job.yaml").write_text("name: zanzibar job\nsessions: [{steps: [{say: Name an island., save_as: place}]}]")
    provider.script("Zanzibar.", call("split_task", subtasks=["Find Zanzibar"]), call("read_file", path="zanzibar.txt"))
    camer("run", "job.yaml", "--store", store)
    camer("task", "Plan the trip.", "--max-steps", 2, code=3)
    camer("ask", "Summarise it.", "-f", "zanzibar.txt", "--scope", "travel")
    camer("ask", "I keep bees.", "--session", "Zanzibar-plans")
    with Memory.open(store) as still_open, Store.open(store) as raw:
        raw.inputs.append("/memories zanzibar")
        still_open.add_many({"text": text} for text in ["My zanzibar visa is ready.", *filler(300)])
        assert b"zanzibar" in on_disk(home)
        assert "--yes" in camer("memory", "forget", "--containing", "ZanZibar", code=2).err
        assert "visa" in camer("memory", "forget", "--containing", "ZanZibar", "--yes").err
        assert b"zanzibar" not in on_disk(home)
        assert "visa" not in still_open.search("visa")[0].record.text
    assert "I keep bees." in listed(camer)
    assert camer("cost", "--json").json["calls"] == 5
    camer("doctor")


@pytest.mark.contract
def test_text_is_found_in_any_case_spacing_and_escaping(camer, provider, home):
    provider.script(call("search_memory", query="Café Müller"))
    camer("ask", "Where do we meet?")
    camer("memory", "add", "We meet at CAFÉ\nMÜLLER.")
    camer("memory", "forget", "--containing", "café müller", "--yes")
    assert (listed(camer), b"ller" in on_disk(home)) == ([], False)


@pytest.mark.contract
def test_an_id_takes_its_exchange_along_and_names_what_quotes_it(camer, provider, home):
    provider.script("A fine choice of digits, quokka.", "You said that your door code is 884213.")
    camer("ask", "My door code is 884213.")
    camer("ask", "Remind me how I get in?")
    run = camer("memory", "forget", 1, "--yes", "--json")
    assert run.json == {"forgotten": [1, 2], "exchanges": 1, "quoted_by": [4]}
    assert b"quokka" not in on_disk(home)


@pytest.mark.contract
def test_a_session_and_everything_stay_within_the_user_and_scope(camer, provider):
    for text, flags in {
        "One.": ["--session", "a"],
        "Two.": ["--scope", "work"],
        "Three.": ["--user", "bo"],
        "Four.": [],
    }.items():
        camer("ask", text, *flags)
    camer("memory", "forget", "--session", "a", "-y")
    assert listed(camer, "--scope", "work") == ["Two.", "Four."]
    camer("memory", "forget", "--all", "--scope", "work", "-y")
    assert listed(camer, "--scope", "work") == ["Four."]
    camer("memory", "forget", "--all", "-y")
    assert (listed(camer), camer("sessions", "--json").json, listed(camer, "--user", "bo")) == ([], [], ["Three."])


@pytest.mark.parametrize(
    "selector", [[], ["--containing", ""], ["--containing", " "], ["--session", ""], ["1", "--all"]]
)
def test_an_empty_or_double_selector_is_a_usage_error(camer, selector):
    camer("memory", "add", "I keep bees.")
    camer("memory", "forget", *selector, "--yes", code=2)
    assert listed(camer) == ["I keep bees."]


def test_it_asks_first_in_a_terminal(camer):
    camer("memory", "add", "I keep bees.")
    for answer, code, left in (("n", 1, 1), ("y", 0, 0)):
        with Terminal("memory", "forget", "1") as terminal:
            terminal.see("Go on?")
            assert "I keep bees." in terminal.text
            terminal.child.sendline(answer)
            assert (terminal.exit_code(), len(listed(camer))) == (code, left)


def test_a_reader_in_the_way_is_reported(camer, store, home, monkeypatch):
    monkeypatch.setattr("camer.memory.store.sqlite.database._BUSY_SECONDS", 0.2)
    camer("memory", "add", "I keep quokkas.")
    reader = sqlite3.connect(store, isolation_level=None)
    reader.execute("BEGIN").execute("SELECT * FROM memories")
    assert "another program is reading" in camer("memory", "forget", 1, "-y", code=1).err
    reader.close()
    camer("memory", "tidy")
    assert b"quokka" not in on_disk(home)


@pytest.mark.contract
def test_an_import_does_not_bring_back_what_was_forgotten(camer):
    messages = [("user", "My diagnosis is gout."), ("assistant", "Noted."), ("user", "I keep bees.")]
    Path("chat.json").write_text(json.dumps([{"role": role, "content": text} for role, text in messages]))
    camer("memory", "import", "chat.json")
    camer("memory", "export", "own.jsonl")
    camer("memory", "forget", "--containing", "gout", "-y")
    for file in ("chat.json", "own.jsonl"):
        assert "forgotten earlier" in camer("memory", "import", file).out
    assert listed(camer) == ["I keep bees."]
    camer("memory", "import", "chat.json", "--include-forgotten")
    assert len(listed(camer)) == 2


def test_no_memory_and_incognito_read_nothing_and_store_no_text(camer, provider, home):
    camer("memory", "pin", "I keep bees.")
    camer("ask", "Do I keep bees or quokkas?", "--no-memory")
    camer("chat", stdin="/incognito\nDo I keep quokkas?\nAnd bees?\n/incognito\nWhat do I keep?\n")
    assert ["I keep bees." in provider.prompt(index) for index in range(4)] == [False, False, False, True]
    assert ["quokkas" in provider.prompt(index) for index in (2, 3)] == [True, False]
    assert "search_memory" not in json.dumps(provider.requests[0])
    assert (b"quokka" in on_disk(home), camer("cost", "--json").json["calls"]) == (False, 4)


def test_secrets_reach_the_model_but_no_file_and_the_user_is_told_once(camer, provider, home):
    Path("settings.txt").write_text("x " * 255 + f"{KEY}\n")
    provider.script(
        f"I see {KEY}.", call("split_task", subtasks=[f"Try {KEY}"]), call("read_file", path="settings.txt")
    )
    run = camer("chat", stdin=f"My key is {KEY}\n/task Check {KEY}\n")
    assert KEY in provider.prompt(0)
    assert KEY in provider.requests[1]["messages"][-1]["content"]
    assert run.err.count("looks like a secret") == 1
    assert "looks like a secret" in camer("memory", "add", f"Deploy with {KEY}").err
    assert not any(KEY[start : start + 10].lower().encode() in on_disk(home) for start in (3, 20))


def test_a_mask_never_reaches_a_file_or_a_command(camer, provider):
    provider.script(call("list_files"))
    camer("task", f"Put {KEY} in app.cfg", "--max-steps", 1, code=3)
    provider.script(call("write_file", path="app.cfg", content=MASK), call("shell", command=f"echo {MASK} > app.cfg"))
    camer("task", "--resume", "-y")
    assert MASK in provider.prompt(1)
    assert all(result.startswith("Not run") for result in provider.tool_results())
    assert not Path("app.cfg").exists()


def test_it_matches_what_was_said_also_across_two_passages_and_not_our_own_labels(camer, memory):
    memory.add("Sesame is a seed.", "assistant")
    memory.add("word " * 100 + "I met Stan\nOkonkwo there. " + "word " * 100)
    assert len(camer("memory", "forget", "--containing", "Stan Okonkwo", "-y", "--json").json["forgotten"]) == 2
    camer("memory", "forget", "--containing", "Stan", "-y")
    assert listed(camer) == ["Sesame is a seed."]


def test_a_forgotten_sessions_title_does_not_come_back(camer):
    messages = [{"role": "user", "content": text} for text in ("The result is in.", "Thanks!")]
    Path("chat.json").write_text(json.dumps({"title": "My test", "messages": messages}))
    for arguments in (("import", "chat.json"), ("forget", "--session", "My test", "-y"), ("import", "chat.json")):
        camer("memory", *arguments)
    assert camer("sessions", "--json").json == []


def test_forgetting_names_a_store_that_a_restore_kept(camer, store):
    camer("memory", "add", "I keep quokkas.")
    camer("backup", "copy.db")
    camer("restore", "copy.db", "--yes")
    err = camer("memory", "forget", 1, "-y").err
    [kept] = kept_copies(store)
    assert kept.name in err.replace("\n", "")
