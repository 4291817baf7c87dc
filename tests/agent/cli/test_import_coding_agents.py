import hashlib
import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import zstandard
from coding import CodingAgent
from played import ClaudeCode

from camer.memory.understand.clients.claude_code import _current_branch, _Node
from camer.memory.understand.clients.transcript import Said

ASKED, ASIDE, ANSWERED = (
    "Our staging database is heron.",
    "Let me look at the settings.",
    "The settings now name heron.",
)
TALK = [("user", ASKED), ("assistant", ASIDE), ("assistant", ANSWERED)]
MORE = [("user", "continue"), ("assistant", "The migration has run on it.")]
START = datetime.now(UTC) - timedelta(minutes=3)
CLIENTS = pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])


def written(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def transcript(client, talk, session="one", start=START, more=(), **meta):
    folder, lines = str(Path("shop").resolve()), []
    rows = [(n, (start + timedelta(seconds=n)).isoformat(), *each) for n, each in enumerate(talk)]
    if client == "claude-code":
        path, lines = f".claude/projects/-shop/{session}.jsonl", [{"type": "file-history-snapshot", "snapshot": {}}]
        for n, at, role, text in rows:
            line = {"type": role, "uuid": f"m{n}", "parentUuid": f"m{n - 1}" if n else None, "timestamp": at}
            lines.append(line | {"sessionId": session, "cwd": folder, "message": {"content": text}})
    elif client == "codex":
        path = f".codex/sessions/2026/01/02/rollout-{session}.jsonl"
        lines = [
            {"type": "session_meta", "timestamp": start.isoformat(), "payload": {"id": session, "cwd": folder, **meta}}
        ]
        for _, at, role, text in rows:
            event = {"type": "user_message" if role == "user" else "agent_message", "message": text}
            lines.append({"type": "event_msg", "timestamp": at, "payload": event})
    else:
        path = f".gemini/tmp/shop/chats/session-{session}.jsonl"
        written(".gemini/projects.json", json.dumps({"projects": {folder: "shop"}}))
        lines = [{"sessionId": session, "projectHash": hashlib.sha256(folder.encode()).hexdigest()}]
        for n, at, role, text in rows:
            kind = role.replace("assistant", "gemini")
            lines.append({"id": f"m{n}", "timestamp": at, "type": kind, "content": [{"text": text}]})
    return written(path, "".join(f"{json.dumps(line)}\n" for line in (*lines, *more)))


def imported(camer, *arguments):
    return camer("memory", "import", *map(str, arguments), "--json").json


def memories(camer, *flags):
    return camer("memory", "list", "--json", *flags).json


def hooked(camer, client, prompt, reply, session="one"):
    common = {"session_id": session, "cwd": str(Path("shop").resolve()), "prompt": prompt}
    for name in ("UserPromptSubmit", "Stop"):
        camer("hook", client, stdin=json.dumps(common | {"hook_event_name": name, "last_assistant_message": reply}))


@CLIENTS
def test_an_agents_home_gives_its_transcripts_and_then_only_what_is_new(camer, client):
    file = transcript(client, TALK)
    home = Path(file.parts[0])
    written(home / "plans/plan.md", "Rewrite the billing service in Rust.")
    written(home / "history.jsonl", '{"display": "Sell the boat.", "sessionId": "one"}\n')
    file.write_text(file.read_text() + '{"type": "user", "mess')
    report = imported(camer, home)
    assert (report["messages"], report["skipped"]) == (3, {"half-written last line": 1})
    found = {(each["text"], each["session"], each["project"]) for each in memories(camer)}
    assert found == {(text, f"{client}-one", str(Path("shop").resolve())) for text in (ASKED, ANSWERED)}
    assert imported(camer, transcript(client, TALK + MORE))["messages"] == 2
    assert imported(camer, transcript(client, TALK + MORE + MORE))["messages"] == 2
    assert imported(camer, home)["messages"] == 0


@CLIENTS
@pytest.mark.parametrize("session", ["one", "resumed"])
@pytest.mark.contract
def test_what_a_hook_stored_in_the_folders_scope_is_not_stored_again(camer, configure, client, session):
    configure(scopes={str(Path("shop").resolve()): "work"})
    hooked(camer, client, ASKED, ANSWERED)
    hooked(camer, client, MORE[0][1], MORE[1][1])
    file = transcript(client, TALK + MORE + MORE, session)
    # The narration and the second "continue" with its reply are new.
    assert [imported(camer, file)["messages"], imported(camer, file, "--scope", "other")["messages"]] == [3, 0]
    assert memories(camer) == []


@CLIENTS
def test_a_session_in_a_paused_folder_is_skipped_and_counted(camer, configure, client):
    configure(paused=[str(Path("shop").resolve())])
    report = imported(camer, transcript(client, TALK))
    assert (report["messages"], report["skipped"]) == (0, {"session in a paused folder": 1})


def test_a_given_scope_wins_over_the_folders(camer, configure):
    configure(scopes={str(Path("shop").resolve()): "work"})
    imported(camer, transcript("codex", TALK), "--scope", "other")
    assert {each["scope"] for each in memories(camer, "--scope", "other")} == {"other"}


@pytest.mark.parametrize(
    ("client", "rewind"),
    [
        ("claude-code", {"type": "user", "uuid": "x", "parentUuid": "m2", "message": {"content": "/exit"}}),
        ("codex", {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}),
        ("gemini", {"$rewindTo": "m3"}),
    ],
)
def test_rewound_turns_are_left_out(camer, client, rewind):
    assert imported(camer, transcript(client, TALK + MORE, more=[rewind]))["messages"] == 3


@pytest.mark.parametrize("as_list", [True, False])
def test_a_gemini_compaction_loses_and_repeats_nothing(camer, as_list):
    texts = ["<state_snapshot>All of it</state_snapshot>", "Got it. Thanks for the additional context!", ANSWERED]
    lines = [
        {
            "id": f"new{n}",
            "timestamp": datetime.now(UTC).isoformat(),
            "type": "gemini" if n else "user",
            "content": text,
        }
        for n, text in enumerate(texts)
    ]
    file = transcript("gemini", TALK, more=[{"$set": {"messages": lines}}] if as_list else lines)
    assert imported(camer, file)["messages"] == 3


@CLIENTS
def test_a_rule_holds_only_in_its_project(camer, client):
    imported(camer, transcript(client, [("user", "From now on, always indent with tabs.")]))

    def at_start(folder):
        event = {"hook_event_name": "SessionStart", "session_id": folder, "cwd": str(Path(folder).resolve())}
        return camer("hook", client, stdin=json.dumps(event)).out

    assert ("tabs" in at_start("shop"), "tabs" in at_start("garden")) == (True, False)


def test_a_codex_fork_adds_only_its_own_turns(camer):
    transcript("codex", TALK, start=START - timedelta(days=2))
    transcript("codex", TALK + MORE, "two", forked_from_id="one")
    assert [imported(camer, ".codex")["messages"] for _ in range(2)] == [5, 0]


def test_a_compressed_rollout_is_read_and_a_damaged_one_is_named(camer):
    file = transcript("codex", TALK)
    (packed := file.with_suffix(".jsonl.zst")).write_bytes(zstandard.compress(file.read_bytes()))
    file.unlink()
    assert imported(camer, ".codex")["messages"] == 3
    packed.write_bytes(b"not compressed at all")
    assert "damaged" in camer("memory", "import", ".codex", code=1).err


def test_notes_beside_a_transcript_are_still_imported(camer):
    written("notes/boat.md", "The boat is moored in Ghent.")
    transcript("codex", TALK).rename("notes/talk.jsonl")
    imported(camer, "notes")
    assert len(memories(camer)) == 3


@pytest.mark.parametrize("seed", range(30))
def test_the_branch_is_what_remains_after_any_rewinds_and_parallel_calls(seed):
    dice, nodes, kept, before = random.Random(seed), {}, [], ""
    for key in map(str, range(80)):
        if kept and dice.random() < 0.15:
            del kept[dice.randrange(len(kept)) :]
        words = [Said("assistant", f"{key}.{part}", None) for part in range(dice.randrange(3))]
        nodes[key] = _Node(kept[-1][0] if kept else "", before, key, words[:1])
        nodes |= {each.text: _Node(key, key, key, [each]) for each in words[1:]}
        kept.append((before := key, words))
        assert _current_branch(nodes, key) == [each for _, said in kept for each in said]


@pytest.mark.parametrize("has_transcript", [True, False])
def test_an_agents_notes_are_its_projects_documents(camer, configure, has_transcript):
    for folder, note in (("my-shop.v2", "The queue is drained by otter."), ("secret", "The client is the port.")):
        session = ClaudeCode(camer, folder=folder, hooks=False)
        session.turn("run the tests", "All pass.") if has_transcript else session.file.unlink()
        written(session.file.parent / "memory/MEMORY.md", note)
    written(".claude/plans/plan.md", "Rewrite the billing service in Rust.")
    configure(paused=[str(Path("secret").resolve())])
    report = camer("memory", "import", ".claude", "--json", code=int(not has_transcript)).json
    assert report["skipped"]["note in a paused folder"] == 1
    [note] = [each for each in memories(camer) if each["speaker"] == "document"]
    assert (note["text"], note["project"]) == ("The queue is drained by otter.", str(Path("my-shop.v2").resolve()))
    assert "otter" in CodingAgent(camer, "codex", folder="my-shop.v2").turn("what drains the queue again?")


def test_a_folder_with_no_known_transcript_says_what_was_expected(camer):
    written(".claude/conversations/one.jsonl", '{"kind": "something new"}\n')
    assert "projects/-*/*.jsonl" in " ".join(camer("memory", "import", ".claude", code=2).err.split())
