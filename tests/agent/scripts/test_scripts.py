from pathlib import Path
from xml.etree import ElementTree

import pytest
from forking import Forked
from processes import ROOT, finish, wait_until
from provider import Say, call

from camer.memory import Memory

TRIP = """\
name: trip
vars: {city: Oslo, rush: no}
sessions:
  - name: monday
    steps:
      - say: I always prefer a window seat.
        save_as: reply
  - name: friday
    steps:
      - say: Which seat to {{ city }}? Rush is {{rush}}. You said {{ reply }}
        expect: {recalled: window seat, not_recalled: [aisle], answer_contains: [window]}
      - task: Write my budget to budget.txt.
        allow: [write_file]
        expect: {file_contains: {budget.txt: 900}}
"""
FRIDAY = ("The Window one.", call("write_file", path="budget.txt", content="900"), "Written.")


@pytest.fixture
def script():
    Path("trip.yaml").write_text(TRIP)
    return Path("trip.yaml")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_script_runs_its_sessions_on_a_throwaway_store(camer, provider, script, store, encoding, newline):
    script.write_text(TRIP, encoding, newline=newline)
    provider.script("Kept {{ city }}", *FRIDAY)
    run = camer("run", script, "--yes", "--var", "city={{ rush }}")
    assert [each["role"] for each in provider.requests[1]["messages"]] == ["system", "user"]
    assert provider.prompt(1).endswith("Which seat to {{ rush }}? Rush is no. You said Kept {{ city }}")
    assert ("throwaway" in run.err, "allows write_file" in run.err, "3 of 3" in run.out) == (True, True, True)
    assert (camer("memory", "list", "--json").json, camer("sessions", "--json").json) == ([], [])


@pytest.mark.contract
def test_a_throwaway_run_is_booked_in_the_users_ledger_and_keeps_to_the_monthly_budget(
    camer, provider, script, configure
):
    provider.script("Noted.", *FRIDAY)
    spent = camer("run", script, "--yes", "--json").json["usage"]["cost_usd"]
    (row,) = camer("cost", "--by", "script", "--json").json["rows"]
    assert (row["script"], row["calls"], row["cost_usd"]) == ("trip", 4, spent)
    configure(monthly_budget=spent)
    assert "monthly_budget" in camer("run", script, "--yes", code=3).err
    assert len(provider.requests) == 4


def test_a_throwaway_run_needs_the_users_store_only_to_keep_a_budget(camer, provider, script, configure, store):
    configure(monthly_budget=5)
    store.write_text("This is no database.")
    assert "monthly_budget cannot be kept" in camer("run", script, "--yes", code=1).err
    assert provider.requests == []
    configure()
    provider.script("Noted.", *FRIDAY)
    assert "missing from camer cost" in camer("run", script, "--yes").err


def test_what_a_script_allows_needs_consent_and_covers_only_its_step(camer, provider, script):
    assert "--yes" in camer("run", script, code=2).err
    assert provider.requests == []
    provider.script(call("write_file", path="early.txt", content="x"), "Noted.", *FRIDAY)
    steps = camer("run", script, "--yes", "--json").json["steps"]
    assert [len(step["refusals"]) for step in steps] == [1, 0, 0]
    assert not Path("early.txt").exists()


def test_a_job_spans_runs_with_its_variables(camer, provider, script):
    kept = ("--store", "job.db", "--yes")
    assert "needs --store" in camer("run", script, "--session", "monday", code=2).err
    assert "until session 'monday' has saved it" in camer("run", script, *kept, "--session", "friday", code=2).err
    provider.script("Seat noted.", *FRIDAY)
    camer("run", script, *kept, "--session", "monday")
    camer("run", script, *kept, "--session", "friday")
    assert provider.prompt(1).endswith("You said Seat noted.")


def test_failed_expectations_show_what_was_found(camer, provider, script):
    provider.script("Noted.", "The aisle.\x1b", "I did nothing.")
    run = camer("run", script, "--yes", "--junit", "out/report.xml", code=1)
    assert "Expected 'window' in the answer. It was: 'The aisle." in run.err
    assert "budget.txt, which cannot be read" in run.err
    report = ElementTree.parse("out/report.xml").getroot()
    assert (report.get("tests"), report.get("failures"), len(report.findall(".//failure"))) == ("3", "2", 2)


def test_limits_cover_the_whole_run(camer, provider, script):
    steps = camer("run", script, "--yes", "--max-cost", 0.00025, "--json", code=3).json["steps"]
    assert [step["status"] for step in steps] == ["passed", "error", "skipped"]
    provider.otherwise = Say("Well", ending="drip")
    assert "time limit" in camer("run", script, "--yes", "--timeout", 1, code=3).err


def test_a_second_copy_of_a_running_job_exits_at_once(camer, provider, script):
    provider.script(Say("Well", ending="stall"))
    first = Forked("run", script, "--store", "job.db", "--yes")
    wait_until(lambda: provider.requests)
    assert "already running" in camer("run", script, "--store", "job.db", "--yes", code=1).err
    first.terminate()
    finish(first, 130)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("answer_contains", "answer_contain", "line 11: unknown key"),
        ("{{ city }}", "{{ citty }}", "line 10: the variable 'citty' has no value. Did you mean 'city'?"),
        ("[write_file]", "[write_fil]", "line 13"),
        ("- task: Write", "- say: Hi\n        task: Write", "line 12: a step needs either"),
        ("name: friday", "name: monday", "line 8: two sessions"),
        ("  - name: friday", "\t- name: friday", "line 8"),
    ],
)
def test_a_mistake_names_its_line_before_any_call(camer, provider, script, old, new, named):
    script.write_text(TRIP.replace(old, new))
    assert named in camer("run", script, "--yes", code=2).err
    assert provider.requests == []


def test_the_standup_example(camer, provider):
    provider.script("Logged.", "- The login timeout", call("write_file", path="standup.md", content="# Done"))
    for session in ("log", "report"):
        camer("run", ROOT / "examples/standup.yaml", "--store", "standup.db", "--session", session, "--yes")
    assert "- The login timeout" in provider.prompt()


def test_the_memory_check_example(camer, provider):
    provider.otherwise = lambda request: provider.prompt() if "?" in request["messages"][-1]["content"] else "Noted."
    camer("run", ROOT / "examples/memory_check.yaml")


@pytest.mark.heavy
def test_the_language_coach_example_makes_a_memory_long_term(camer, provider):
    provider.otherwise = lambda _: f"Translate sentence {len(provider.requests)}."
    camer("run", ROOT / "examples/language_coach.yaml", "--store", "coach.db")
    with Memory.open("coach.db") as memory:
        assert memory.get(1).tier == "long"
