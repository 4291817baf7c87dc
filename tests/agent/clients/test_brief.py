import json
import subprocess
import sys

import psutil
import pytest
from coding import CodingAgent, git, repository
from played import ClaudeCode, Gemini

from camer.agent.bench.filler import filler
from camer.agent.clients.session_notes import SessionNotes
from camer.memory.base.tokens import count_tokens

TAX = "Move the tax code into its own module.", "The tax module is there, but its tests fail."
SEARCH = "Add fuzzy matching to the product search.", "Search tolerates one typo now. Ranking is still to do."


def starts(camer, name, folder="shop", source="startup"):
    return CodingAgent(camer, session=name, folder=folder).start(source)


@pytest.mark.contract
def test_this_branch_comes_first_and_later_work_elsewhere_is_mentioned(camer):
    shop = repository("shop")
    git(shop, "worktree", "add", "-b", "search", "../shop-search")
    CodingAgent(camer, session="tax").turn(*TAX)
    CodingAgent(camer, "codex", folder="shop-search").turn(*SEARCH)
    here, there = starts(camer, "here"), starts(camer, "there", "shop-search")
    assert here.index("its tests fail") < here.index("on another branch") < here.index("fuzzy matching")
    assert "Ranking is still to do" in there and "tax" not in there


def test_work_in_a_running_session_is_marked_and_finished_work_comes_first(camer):
    for name, work in (("tax", TAX), ("search", SEARCH)):
        CodingAgent(camer, session=name).turn(*work)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as client:
        process = client.pid, round(psutil.Process(client.pid).create_time())
        SessionNotes(process=process).save("claude-code-search")
        SessionNotes().save("claude-code-tax")
        brief = starts(camer, "beside")
        client.communicate(b"\n")
    assert brief.index("its tests fail") < brief.index("still running beside") < brief.index("fuzzy matching")
    assert "running" not in (after := starts(camer, "after")) and "Ranking is still to do" in after


def test_a_cleared_session_is_not_taken_for_a_running_one(camer):
    CodingAgent(camer).turn(*TAX)
    assert "may still be running" in starts(camer, "beside")
    assert "running" not in starts(camer, "next", source="clear")


@pytest.mark.parametrize("player", [ClaudeCode, Gemini])
def test_after_a_compaction_the_agent_gets_its_own_thread(camer, player):
    (own := player(camer)).turn(*TAX)
    CodingAgent(camer, session="other").turn(*SEARCH)
    if player is Gemini:
        own.write({"$set": {"messages": [{"id": "s", "type": "user", "content": "<state_snapshot>So far"}]}})
    thread = own.turn("go on", "Done.") if player is Gemini else own.agent.start("compact")
    assert "its tests fail" in thread and "fuzzy" not in thread
    assert "Earlier in this session" not in own.turn("go on", "Done.")


def test_a_moved_repository_keeps_its_brief(camer):
    shop = repository("shop")
    CodingAgent(camer).turn(*TAX)
    shop.rename("store")
    assert "its tests fail" in starts(camer, "next", "store")


RULES = (
    *("run the linter before you commit anything", "write docstrings in the imperative mood"),
    *("keep money in integer cents", "name branches after their ticket", "put fixtures in the conftest file"),
    *("log with the structured logger", "prefer pathlib for file names", "store times in UTC"),
    *("ask before adding a dependency", "squash fixups before a merge", "sort imports alphabetically"),
    *("return early from functions", "use dataclasses for records", "update the changelog with a feature"),
    *("give migrations a rollback", "mock the network in unit tests", "raise specific exceptions"),
    *("paginate list endpoints", "validate input at the edge", "indent YAML by two spaces"),
    *("pin versions in Dockerfiles", "quote variables in shell scripts", "add alt text to images"),
)


@pytest.mark.heavy
def test_a_brief_is_short_however_much_there_is_and_the_other_rules_follow(camer):
    session, sentences = CodingAgent(camer), filler(200)
    for rule in RULES:
        session.turn(f"From now on, always {rule}.", None)
    for number in range(3):
        session.turn(f"Rewrite importer {number}. " + " ".join(sentences[number::20]), " ".join(sentences[number::4]))
    session.turn(TAX[0], f"{' '.join(sentences[:40])} {TAX[1]}")
    brief = (later := CodingAgent(camer, session="later")).start()
    assert count_tokens(brief) <= 600 and all(each in brief for each in (*TAX, RULES[-1]))
    context = brief + later.turn("go on")
    assert sum(rule in brief for rule in RULES) < sum(rule in context for rule in RULES)


@pytest.mark.parametrize("arguments", [("--store", "/dev/null/memory.db"), ("--nonsense",)])
def test_a_hook_that_keeps_failing_tells_the_user_once_a_session_and_never_the_model(camer, arguments):
    def answers(session):
        names = ("SessionStart", "UserPromptSubmit", "Stop", "UserPromptSubmit")
        events = (json.dumps({"hook_event_name": name, "session_id": session, "prompt": "hi"}) for name in names)
        return [camer("hook", "codex", *arguments, stdin=each).json for each in events]

    for first, told, *rest in map(answers, ("one", "two")):
        assert (first, list(told), rest) == ({}, ["systemMessage"], [{}, {}])
        assert arguments[-1].removesuffix("/memory.db") in told["systemMessage"]
