"""What the first release left on a user's disk still opens, and holds what it held. fixtures/make.py made it."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest
from provider import call

from camer.memory import Memory
from camer.memory.settings import MemorySettings

pytestmark = pytest.mark.contract

FIXTURES = Path(__file__).with_name("fixtures")
EXPORT = FIXTURES / "export.jsonl"

PIN = "Answer in British English."
EDITED, CURRENT = "I live in Oslo.", "I live in Lisbon."
IMPORTED = "The allotment is plot 14, beside the railway."
FORGOTTEN = "The padlock on the shed opens with 4417."
DOG, QUESTION = "My dog is called Biscuit.", "What is my dog called?"
GOAL = "Plan the workshop."
SCOPED = "The staging server is in Frankfurt."
GUESTS = "I am allergic to sesame."
UNSCOPED = {
    1: PIN,
    2: EDITED,
    3: CURRENT,
    5: IMPORTED,
    7: DOG,
    8: QUESTION,
    9: "Biscuit.",
    11: "Subtask done: Count the chairs → Twelve chairs.",
    12: GOAL,
}


@pytest.fixture
def old_store(store):
    """A copy of the release's store, where the command looks for one."""
    if isinstance(store, Path):
        store.parent.mkdir(exist_ok=True)
        shutil.copyfile(FIXTURES / "memory.db", store)
    else:
        with psycopg.connect(store) as connection:
            connection.execute((FIXTURES / "postgres.sql").read_text("utf-8"))
    return store


def texts(store, **viewer):
    with Memory.open(store, **viewer) as memory:
        return {record.id: record.text for record in memory}


def transcript(camer, *arguments):
    return [(turn["role"], turn["text"]) for turn in camer("sessions", "show", *arguments, "--json").json["turns"]]


def check_the_state_of_the_memories(store):
    with Memory.open(store) as memory:
        records = {record.text: record for record in memory}
    assert [text for text, record in records.items() if record.pinned] == [PIN]
    assert {text: each.superseded_by for text, each in records.items() if each.superseded_by} == {
        EDITED: records[CURRENT].id
    }
    dog, imported, answer = records[DOG], records[IMPORTED], records["Biscuit."]
    assert (dog.activations, dog.tier, dog.session, dog.weight) == (1, "short", "pets", pytest.approx(0.99))
    assert "biscuit" in dog.keywords
    assert (imported.at, imported.weight) == (datetime(2025, 3, 14, 9, 30, tzinfo=UTC), pytest.approx(0.99**3))
    assert (answer.speaker, answer.question) == ("assistant", QUESTION)


def test_each_user_and_scope_sees_its_own_memories(old_store):
    assert texts(old_store) == UNSCOPED
    assert texts(old_store, scope="work") == UNSCOPED | {4: SCOPED}
    assert texts(old_store, user="guest") == {10: GUESTS}


def test_pins_edits_weights_and_clocks_are_kept(old_store, camer):
    check_the_state_of_the_memories(old_store)
    assert [camer("memory", "stats", "--user", user, "--json").json["clock"] for user in ("default", "guest")] == [3, 1]


def test_old_memories_are_found_by_meaning_and_by_word(old_store):
    with Memory.open(old_store, settings={"relevance": {"words": 0}}) as memory:
        assert DOG in [hit.record.text for hit in memory.search("puppy", k=3)]
    with Memory.open(old_store, settings=MemorySettings(relevance={"meaning": 0, "rank": 0})) as memory:
        assert memory.search("railway", k=1)[0].record.text == IMPORTED


def test_the_store_takes_new_memories_and_stays_sound(old_store, camer, provider):
    with Memory.open(old_store) as memory:
        assert memory.add(DOG) == [7]
        (new,) = memory.add("The greenhouse needs a new pane of glass.")
        assert new > max(UNSCOPED)
        assert memory.search("greenhouse", k=1)[0].record.id == new
    assert [each["ok"] for each in camer("doctor", "--json").json["checks"] if each["name"] == "store"] == [True]


def test_a_session_keeps_its_transcript_and_goes_on(old_store, camer, provider):
    said = [("user", DOG), ("assistant", "Noted."), ("user", QUESTION), ("assistant", "Biscuit.")]
    assert [each["name"] for each in camer("sessions", "--json").json] == ["workshop", "pets", "imported"]
    assert transcript(camer, "pets") == said
    assert transcript(camer, "food", "--user", "guest") == [("user", GUESTS), ("assistant", "Noted.")]

    provider.script("In Lisbon.")
    camer("ask", "Where do I live?", "--session", "pets")
    assert {"role": "assistant", "content": "Biscuit."} in provider.requests[-1]["messages"]
    assert [text in provider.prompt() for text in (PIN, CURRENT, SCOPED, GUESTS)] == [True, True, False, False]
    assert transcript(camer, "pets") == [*said, ("user", "Where do I live?"), ("assistant", "In Lisbon.")]


def test_the_ledger_keeps_its_rows_and_adds_to_them(old_store, camer, provider):
    cost = camer("cost", "--by", "session", "--json").json
    assert {row["session"]: row["calls"] for row in cost["rows"]} == {"pets": 2, "workshop": 2}
    assert (cost["prompt_tokens"], cost["completion_tokens"], cost["sent_tokens"]) == (4_000, 400, 4_289)
    assert cost["cost_usd"] == pytest.approx(0.00084)
    camer("ask", "Good morning.")
    assert [camer("cost", "--user", user, "--json").json["calls"] for user in ("default", "guest")] == [5, 1]


@pytest.mark.parametrize("selection", [("--by", "model"), ("--by", "task"), ("--session", "workshop")])
def test_old_calls_keep_their_baselines_in_hours_days_and_single_rows(old_store, camer, selection):
    names = ("full_context", "full_context_cached", "windowed_context", "session_context", "session_context_cached")
    rows = camer("cost", *selection, "--json").json["rows"]
    both, workshop = [856.35, 564.15, 856.35, 845.55, 558.75], [473.4, 311.1, 473.4, 462.6, 305.7]
    millionths = [sum(row[f"{name}_usd"] for row in rows) * 1e6 for name in names]
    assert millionths == pytest.approx(workshop if "--session" in selection else both)


def test_the_columns_of_the_csv_keep_their_places(old_store, camer):
    assert camer("cost", "--csv").out.startswith(
        "day,calls,estimated_calls,unpriced_calls,priced_usd,prompt_tokens,cached_tokens,completion_tokens,"
        "reasoning_tokens,instruction_tokens,tool_tokens,memory_tokens,recent_tokens,message_tokens,upkeep_tokens,"
        "full_context_tokens,windowed_context_tokens,session_context_tokens,sent_tokens,saved_tokens,cost_usd,"
        "full_context_usd,full_context_cached_usd,windowed_context_usd,session_context_usd,"
    )


def test_the_unfinished_task_resumes_where_it_stopped(old_store, camer, provider):
    provider.script(call("mark_done", result="The library."), call("mark_done", result="All is planned."))
    assert camer("task", "--resume", "--json").json["answer"] == "All is planned."
    assert len(provider.requests) == 2
    assert all(part in provider.prompt(0) for part in (GOAL, "Twelve chairs.", "Choose a room"))
    assert any("Choose a room" in text and "The library." in text for text in texts(old_store).values())
    camer("task", "--resume", code=1)


def test_what_was_forgotten_stays_out_of_an_import(old_store, camer):
    camer("memory", "import", FIXTURES / "messages.jsonl")
    assert texts(old_store) == UNSCOPED
    assert transcript(camer, "imported") == [("user", IMPORTED)]
    camer("memory", "import", FIXTURES / "messages.jsonl", "--include-forgotten")
    assert FORGOTTEN in texts(old_store).values()


def test_the_export_restores_the_memories_as_they_were(store, camer):
    camer("memory", "import", EXPORT)
    assert sorted(texts(store).values()) == sorted(UNSCOPED.values())
    assert sorted(texts(store, scope="work").values()) == sorted([*UNSCOPED.values(), SCOPED])
    check_the_state_of_the_memories(store)


def test_an_export_of_the_store_still_has_every_field(old_store, camer):
    def memories(lines):
        return {each["id"]: each for each in map(json.loads, lines.splitlines()[1:]) if "text" in each}

    now = memories(camer("memory", "export").out)
    for number, before in memories(EXPORT.read_text("utf-8")).items():
        del before["said"]  # it now lists a single occasion too
        del before["at"]  # the two stores were not made in the same second
        assert {key: now[number].get(key) for key in before} == before | {"weight": pytest.approx(before["weight"])}
