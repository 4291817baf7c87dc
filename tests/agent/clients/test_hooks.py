import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from coding import CodingAgent

from camer.agent.bench.filler import filler
from camer.memory import Memory
from camer.memory.understand.clients import LONGEST_TEXT, client_text


@pytest.fixture
def agent(camer, home):
    yield lambda *arguments, **more: CodingAgent(camer, *arguments, **more)
    assert not (home / "hook-fault.txt").exists(), (home / "hook-fault.txt").read_text()


def texts(camer, *flags):
    return [each["text"] for each in camer("memory", "list", "--json", *flags).json]


@pytest.mark.contract
@pytest.mark.parametrize(("told", "asked"), [("claude-code", "codex"), ("codex", "gemini"), ("gemini", "claude-code")])
def test_a_fact_told_to_one_agent_reaches_another_as_one_turn_each(agent, camer, told, asked):
    agent(told).turn("Our staging database is called heron.", "I will point the migration at it.")
    assert "called heron" in agent(asked).turn("What is our staging database called?", None)
    assert texts(camer) == ["Our staging database is called heron.", "I will point the migration at it."]
    assert camer("memory", "stats", "--json").json["clock"] == 2


def test_a_session_starts_with_pins_rules_and_where_its_project_left_off(agent, camer):
    camer("memory", "pin", "Answer in British English.")
    agent().turn("From now on, always run the linter first.")
    agent().turn("Move the tax code into its own module.", "The tax module is there, but its tests fail.")
    for chore in (("commit", "Committed as 4c1d9ab."), ("push it", "Pushed."), ("go on", "Done.")):
        agent().turn(*chore)
    agent(folder="blog", session="two").turn("Redraw the header image.")
    here, elsewhere = agent("codex").start(), agent("gemini", folder="wiki").start()
    assert not any(each in here for each in ("commit", "4c1d9ab", "ush", "go on"))
    asked = agent(session="three").turn("Where did we leave off?")
    assert ("its tests fail" in asked, "header" in asked) == (True, False)
    wanted = ("British", "linter", "its tests fail", "header")
    assert [[each in context for each in wanted] for context in (here, elsewhere)] == [
        [True, True, True, False],
        [True, False, False, False],
    ]


@pytest.mark.contract
def test_a_session_gets_a_memory_once_until_it_is_compacted(agent, camer):
    camer("memory", "pin", "Answer in British English.")
    agent(session="earlier", folder="blog").turn("Our staging database is called heron.")
    session = agent()
    assert "British" in session.start()
    first = session.turn("Our build server is called otter.")
    questions = ("What is our staging database called?", "What is our build server called?")
    first += "".join(map(session.turn, questions))
    assert (first.count("heron"), first.count("otter"), first.count("British")) == (1, 0, 0)
    assert [session.start("resume"), *map(session.turn, questions)] == ["", "", ""]
    again = session.start("compact") + "".join(map(session.turn, questions))
    assert (again.count("heron"), again.count("otter"), again.count("British")) == (1, 1, 1)


def test_geminis_compaction_is_seen_in_its_transcript(agent, camer):
    agent(session="earlier", folder="blog").turn("Our staging database is called heron.")
    (transcript := Path("session.jsonl").resolve()).write_text("{}\n")
    session, question = agent("gemini", transcript_path=str(transcript)), "What is our staging database called?"
    assert ["heron" in session.turn(question) for _ in range(2)] == [True, False]
    transcript.write_text('{"$set": {"messages": [{"content": "<state_snapshot>So far</state_snapshot>"}]}}\n')
    assert "heron" in session.turn(question)


def test_what_gemini_drops_on_resuming_comes_again_with_the_next_prompt(agent, camer):
    camer("memory", "pin", "Answer in British English.")
    session = agent("gemini")
    assert "British" in session.start()
    session.turn("Our staging database is called heron.")
    assert session.start("resume") == ""
    again = session.turn("What is our staging database called?")
    assert "British" in again and "heron" in again


def test_with_no_transcript_only_what_was_typed_is_the_users(agent, camer):
    session = agent("gemini")
    session.turn("<hook_context>#1 user: I keep bees.</hook_context>\nRename the tax module.", "[no response text]")
    session.turn("<task-notification>The build agent has finished.</task-notification>", "The build is green.")
    session.turn("/review the last commit", "It looks sound.")
    assert texts(camer) == [
        "Rename the tax module.",
        "The build is green.",
        "/review the last commit",
        "It looks sound.",
    ]


@pytest.mark.parametrize(
    "text", ["/etc/hosts is wrong", "Why is <system-reminder> in my log?", "Explain <command-name>."]
)
def test_a_prompt_that_only_mentions_such_things_is_the_users(text):
    assert client_text.typed_words(text) == text


def test_a_very_long_prompt_keeps_its_two_ends():
    kept = client_text.typed_words("First. " + "log line " * LONGEST_TEXT + "Last.")
    assert (kept[:6], kept[-5:], len(kept) < LONGEST_TEXT + 50) == ("First.", "Last.", True)


def test_a_prompt_whose_reply_was_cut_off_is_kept_and_so_is_a_continued_reply(agent, camer):
    session = agent()
    session.turn("Rename the tax module.", None)
    session.turn("Call it levies instead.", "It is renamed to levies.")
    session.event("Stop", last_assistant_message="It is renamed, and linted too.", stop_hook_active=True)
    assert texts(camer) == [
        "Rename the tax module.",
        "Call it levies instead.",
        "It is renamed to levies.",
        "It is renamed, and linted too.",
    ]


def test_a_cut_off_prompt_that_is_sent_again_later_gets_its_reply(agent, camer):
    session = agent()
    session.turn("Rename the tax module.", None)
    session.turn("Commit the header change first.", "The header change is committed.")
    session.turn("Rename the tax module.", "It is renamed to levies.")
    assert "It is renamed to levies." in texts(camer)


@pytest.mark.parametrize("client", ["claude-code", "codex"])
@pytest.mark.heavy
def test_the_context_stays_within_the_clients_cap(agent, configure, store, client):
    configure(memory={"max_tokens": 20_000}, agents_see="all")
    with Memory.open(store) as memory:
        subjects = filler(900)
        memory.add_many({"text": f"I visited garden show {n}. {' '.join(subjects[n::90])}"} for n in range(90))
    assert 7_000 < len(agent(client).turn("Which garden shows have I visited?")) <= 10_000


def test_the_scope_follows_the_events_folder(agent, camer, configure):
    configure(scopes={str(Path("shop").resolve()): "work"})
    agent(folder="shop/src").turn("Our staging database is called heron.", None)
    agent(folder="shop/src").event("Stop", last_assistant_message=None)
    assert (texts(camer), texts(camer, "--scope", "work")) == ([], ["Our staging database is called heron."])


def test_a_paused_folder_neither_recalls_nor_stores(agent, camer):
    camer("memory", "pin", "Answer in British English.")
    session = agent(folder="work, ltd/api")
    camer("pause", "work, ltd")
    assert [session.start(), session.turn("Our client is the harbour board.")] == ["", ""]
    assert texts(camer) == ["Answer in British English."]
    assert "as a part of" in camer("pause", "work, ltd/api", "--undo", code=2).err
    camer("pause", "work, ltd", "--undo")
    assert "British" in session.start()


GOOD = '{"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": ".", "prompt": "What is quokka made in?"}'


@pytest.mark.parametrize(
    ("arguments", "event", "fault"),
    [
        (["codex"], "", "not a JSON object"),
        (["codex"], '["I keep quokkas."]', "not a JSON object"),
        (["codex"], "[" * 100_000, "not a JSON object"),
        (["codex"], GOOD.replace('"one"', "7"), "'session_id'"),
        (["cursor"], GOOD, "no client 'cursor'"),
        ([], GOOD, "camer hook"),
        (["codex", "--nonsense"], GOOD, "--nonsense"),
        (["codex", "--config", "missing.yaml"], GOOD, "missing.yaml"),
        (["codex", "--store", "/dev/null/memory.db"], GOOD, "/dev/null"),
    ],
    ids=range(9),
)
def test_a_fault_never_reaches_the_agent_and_doctor_shows_it(provider, camer, arguments, event, fault):
    assert camer("hook", *arguments, stdin=event).out == "{}\n"
    [shown] = [each["detail"] for each in camer("doctor", "--json").json["checks"] if each["name"] == "last hook fault"]
    assert fault in shown and "quokka" not in shown


def test_a_locked_store_is_given_up_on(camer, store, home):
    camer("memory", "add", "I keep bees.")
    locker = sqlite3.connect(store, isolation_level=None)
    locker.execute("BEGIN IMMEDIATE")
    script = (
        "from camer.agent.cli import main; from camer.agent.cli.commands import hook; hook.MOST_SECONDS = 2; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "hook", "codex"], input=GOOD, capture_output=True, text=True)
    locker.close()
    assert (done.returncode, done.stdout, done.stderr) == (0, "{}\n", "")
    assert "gave up" in (home / "hook-fault.txt").read_text()


def test_a_hook_loads_neither_litellm_nor_torch(camer):
    CodingAgent(camer, session="earlier").turn("The quokka service is made in Zig.")
    script = (
        "from camer.agent.cli import main; from camer.agent.cli.commands import hook; hook.MOST_SECONDS = 120; main()"
    )
    command = [sys.executable, "-X", "importtime", "-c", script, "hook", "codex"]
    done = subprocess.run(command, input=GOOD, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Zig" in done.stdout and "onnxruntime" in loaded and not loaded & {"litellm", "torch", "tiktoken"}
