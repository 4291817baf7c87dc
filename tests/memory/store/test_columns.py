"""Walks the schema, and holds forgetting, export and restore to what memory/store/columns.py says of each column."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path
from string import ascii_lowercase

import pytest
from coding import git
from provider import call

from camer.memory import Memory
from camer.memory.store import Store, columns
from camer.memory.store.columns import columns_of

HOLDS_USERS_TEXT = set(columns_of(columns.CONTENT, columns.DERIVED, *columns.LABELS))

# By table, or by table and column.
NOT_EXPORTED = {
    "ledger": "the costs are this store's own",
    "ledger_totals": "the costs are this store's own",
    "supplied": "the costs are this store's own",
    "reservations": "they last for one call",
    "inputs": "typed lines are this terminal's history",
    "variables": "scripts start afresh",
    "tasks": "an unfinished task belongs to this machine's folder",
    **dict.fromkeys(("changes", "erased", "syncs", "pauses"), "only a sync needs them"),
    "media": "test_sync.py has a picture go both ways",
    "sessions.worktree": "it is this machine's",
    "sessions.branch": "it is this machine's",
    "staged_vectors": "an import embeds anew",
    "in_view": "it lists this store's ids",
    "additions": "it lists this store's ids",
    "exchanges.recalled": "it lists this store's ids",
    "exchanges.standing": "it lists this store's ids",
    "sessions.profile": "it lists this store's ids",
    "memories.place": "it is exported, and gains a prefix that keeps two stores' tasks apart",
    "exchanges.fault": "it describes an error of this installation",
}

# Each is given in one way only, so that no column is cleared merely because its neighbour held the same word.
WAYS = (
    *("said", "rule", "long", "reply", "file", "tool_call", "goal", "speaker", "ref", "source", "fault", "typed"),
    *("variable", "value", "script", "session", "memory_session", "project", "agents_project", "task_folder"),
)
MARKERS = {way: f"zq{letter}vx" for way, letter in zip(WAYS, ascii_lowercase, strict=False)}


def text_columns(store):
    """The values in each text column of the real schema."""
    sql = """SELECT tables.name, columns.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
             WHERE tables.type = 'table' AND columns.type = 'TEXT'"""
    with closing(sqlite3.connect(store)) as db:
        return {
            (table, column): {value for (value,) in db.execute(f"SELECT {column} FROM {table} WHERE {column} != ''")}
            for table, column in db.execute(sql).fetchall()
        }


def columns_with(store, *markers):
    found = text_columns(store)
    return {column for column, values in found.items() if any(each in str(values).lower() for each in markers)}


def markers_in(store):
    everything = str(text_columns(store)).lower()
    return {each for each in MARKERS.values() if each in everything}


def folder(name):
    Path(name).mkdir()
    return chdir(name)


@pytest.fixture
def filled(camer, provider, configure, store, monkeypatch):
    """A store with a marker in every column that can hold the user's text, put there as a user would."""
    m = MARKERS
    Path("job.yaml").write_text(
        f"name: {m['script']}\nsessions: [{{steps: [{{say: Name an island., save_as: place}}]}}]"
    )
    camer("run", "job.yaml", "--store", store)
    for script, name, value in (("first", m["variable"], "Madeira"), ("second", "place", m["value"])):
        Path("job.yaml").write_text(f"name: {script}\nsessions: [{{steps: [{{say: Say {script}., save_as: {name}}}]}}]")
        provider.script(value)
        camer("run", "job.yaml", "--store", store)
    provider.script(f"Try {m['reply']}.", call("search_memory", query=m["tool_call"]))
    camer("ask", "Which honey is best?")
    camer("ask", "Where do we meet?")
    camer("ask", f"My bees are in {m['said']}.")
    camer("ask", "From now on, always answer in French.", "--scope", "travel")
    camer("ask", "Never use emojis.")
    camer("ask", "Forget the rule about emojis.")
    camer("ask", "I row on Sundays.", "--session", m["session"])
    Path(f"{m['file']}.txt").write_text("Oolong wants cooler water.")
    camer("ask", "Read this.", "-f", f"{m['file']}.txt")
    with folder(m["project"]):
        camer("ask", "The linter is slow here.")
    with folder(m["task_folder"]):
        provider.script(call("split_task", subtasks=[f"Find {m['goal']}", "Pack"]))
        camer("task", "Plan the trip.", "--max-steps", 1, code=3)
    with folder(m["agents_project"]):
        git(".", "init", "-b", "trunk")
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": str(Path.cwd())}
        camer("hook", "claude-code", stdin=json.dumps(event | {"prompt": f"From now on, always run {m['rule']}."}))
        camer("hook", "claude-code", stdin=json.dumps(event | {"hook_event_name": "Stop"}))
        camer("hook", "claude-code", stdin=json.dumps(event | {"hook_event_name": "SessionStart", "session_id": "two"}))
    with Memory.open(store) as memory:
        memory.add(f"The {m['long']} orchard has old pear trees. " + "They need pruning in the winter. " * 10)
        memory.add("The ferry leaves at nine.", speaker=m["speaker"])
        memory.add("The gate is painted green.", ref=m["ref"])
        memory.add("The roof was mended in May.", session=m["memory_session"])
        memory.add_many([{"text": "The well is dry.", "source": m["source"]}])
    with Store.open(store) as opened:
        opened.inputs.append(f"/memories {m['typed']}")  # as the chat's prompt does, which needs a terminal
    with monkeypatch.context() as patch:
        patch.setattr("camer.memory.write.intake.draft_of", lambda turn, *_, **__: int(turn.text))
        camer("ask", f"The {m['fault']} is odd.")
    configure(memory={"active_limit": 1, "archive_share": 1})  # what is archived gets a summary
    camer("memory", "tidy")
    configure()
    return store


def test_every_text_column_is_declared_once(memory, store):
    declared = columns_of(columns.CONTENT, columns.DERIVED, *columns.LABELS, columns.KEPT)
    assert sorted(declared) == sorted(each for each in text_columns(store) if each[1] != "scope")


def test_forgotten_text_leaves_every_column_and_a_restore_does_not_bring_it_back(filled, camer, tmp_path):
    assert columns_with(filled, *MARKERS.values()) == HOLDS_USERS_TEXT
    camer("backup", backup := tmp_path / "backup.db")
    forgets = {way: (["--containing", marker, "--paths"], {marker}) for way, marker in MARKERS.items()}
    left = {}
    for way, (flags, markers) in (forgets | {"all": (["--all"], set(MARKERS.values()))}).items():
        store = shutil.copy(backup, tmp_path / f"{way}.db")
        assert columns_with(store, *markers), way
        camer("memory", "forget", *flags, "--yes", "--store", store)
        left[way, "forget"], rest = columns_with(store, *markers), markers_in(store)
        camer("restore", backup, "--yes", "--store", store)
        left[way, "restore"] = columns_with(store, *markers)
        assert markers_in(store) >= rest, "the restore erased more than was forgotten"
    assert {step: found for step, found in left.items() if found} == {}


def test_a_name_that_is_used_again_after_a_forget_outlasts_a_restore(camer, provider, tmp_path):
    camer("ask", "I keep bees.", "--session", "plans")
    camer("memory", "forget", "--session", "plans", "--yes")
    camer("ask", "I row on Sundays.", "--session", "plans")
    camer("backup", backup := tmp_path / "backup.db")
    camer("restore", backup, "--yes")
    assert [each["name"] for each in camer("sessions", "--json").json] == ["plans"]


def test_a_full_export_carries_every_text_column_or_the_reason_is_known(filled, camer, tmp_path):
    camer("memory", "export", "--full", export := tmp_path / "all.jsonl")
    camer("memory", "import", export, "--store", moved := tmp_path / "moved.db")
    before, after = text_columns(filled), text_columns(moved)
    exported = [each for each in before if not {each[0], ".".join(each)} & NOT_EXPORTED.keys()]
    assert [each for each in exported if not before[each] and each[1] != "scope"] == [], "fill these in `filled`"
    assert {each: after[each] for each in exported} == {each: before[each] for each in exported}
