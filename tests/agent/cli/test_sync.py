import getpass
import json
import os
import shutil
import socket
import subprocess
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from coding import CodingAgent, git, repository
from media_files import picture
from processes import CAMER, free_port, wait_until

from camer.memory import Memory

NOTHING = {"erased": {"memories": 0, "exchanges": 0}, "added": {}, "caveats": []}


@pytest.fixture
def other(tmp_path):
    return tmp_path / "desktop.db"


def texts(camer, *flags):
    return sorted(each["text"] for each in camer("memory", "list", "--json", *flags).json)


def id_of(camer, words, *flags):
    return next(each["id"] for each in camer("memory", "list", "--json", *flags).json if words in each["text"])


def sync(camer, target, *flags):
    told = camer("sync", target, "--yes", "--json", *flags).json
    return [{key: side[key] for key in NOTHING} for side in told.values()]


def on_disk(path):
    return b"".join(each.read_bytes() for each in path.parent.glob(f"{path.name}*"))


@pytest.mark.contract
def test_all_that_would_be_missed_travels_and_a_second_sync_moves_nothing(camer, provider, other):
    there = ("--store", other)
    picture("square.png")
    camer("ask", "What is in this picture?", "-f", "square.png", "--session", "art")
    camer("ask", "I am allergic to penicillin. Never use emojis.", "--session", "life")
    camer("memory", "pin", "Answer in British English.")
    camer("memory", "add", "The staging server is in Frankfurt.", "--scope", "work")
    camer("ask", "I keep bees.", *there)
    assert "would get" in camer("sync", other, "--dry-run").out and "bees" not in str(texts(camer))
    sync(camer, other)
    [rule] = (each for each in camer("memory", "profile", "--json", *there).json["rules"] if "emojis" in each["text"])
    camer("memory", "profile", "--drop", rule["name"], *there)
    camer("memory", "unpin", id_of(camer, "British"))
    sync(camer, other)
    assert sync(camer, other) == [NOTHING, NOTHING]
    for flags in ((), there):
        assert "Frankfurt" in str(texts(camer, "--scope", "work", *flags)) and "I keep bees." in texts(camer, *flags)
        assert texts(camer, "--pinned", *flags) == [] and camer("cost", "--json", *flags).json["calls"] == 3
        camer("ask", "And its colour?", "--session", "art", "--no-save", *flags)
        sent = json.dumps(provider.requests[-1])
        assert ("image/png" in sent, "penicillin" in sent, "Rules that" in sent) == (True, True, False)
    camer("memory", "export", "--full", "all.jsonl")
    camer("memory", "import", "all.jsonl", "--store", "moved.db")
    camer("ask", "And its colour?", "--session", "art", "--no-save", "--store", "moved.db")
    assert "image/png" in json.dumps(provider.requests[-1])
    assert "desktop.db" in camer("doctor").out.replace("\n", "").replace(" ", "")


def test_recall_after_a_first_sync_is_the_same(camer, provider, store, other):
    for text in ("we need a queue for order emails", "yes", "my sister is called Ida", "yes", "scrap the queue then"):
        provider.script(f"Shall I go on with the {len(text)} steps for that?")
        camer("ask", text, "--session", "one")
    sync(camer, other)
    with Memory.open(store) as first, Memory.open(other) as second:
        for question in ("are we still using a queue", "what is my sister called?", "where did we leave off"):
            ours, theirs = (
                [
                    (hit.record.uid, hit.record.question, round(hit.score, 3))
                    for hit in each.recall(question, learn=False).hits
                ]
                for each in (first, second)
            )
            assert ours == theirs != []


@pytest.mark.contract
def test_forgetting_asks_travels_and_never_returns_through_a_third_store(camer, provider, other, tmp_path):
    away = tmp_path / "away.db"
    for text in ("My locker code is quokka.", "I row on Sundays.", "The ferry leaves at nine."):
        camer("ask", text, "--session", text.split()[-1])
    sync(camer, other), sync(camer, away)
    camer("memory", "forget", "--containing", "quokka", "--yes", "--store", other)
    assert "erases 1 memory" in camer("sync", other, code=2).err and "quokka" in str(texts(camer))
    sync(camer, other)
    sync(camer, away)
    assert b"quokka" not in on_disk(other) + on_disk(away)
    assert "quokka" not in camer("memory", "export", "--full").out + camer("cost", "--by", "session").out
    camer("ask", "My locker code is quokka.", "--store", away)
    sync(camer, away), sync(camer, other)
    assert "My locker code is quokka." in texts(camer, "--store", other)


def test_equal_words_on_another_occasion_stay(camer, other):
    camer("memory", "add", "The gate is green.")
    camer("memory", "add", "The gate is green.", "--store", other)
    camer("memory", "forget", 1, "--yes")
    sync(camer, other)
    assert texts(camer) == texts(camer, "--store", other) == ["The gate is green."]


def test_erasing_most_of_a_store_always_asks(camer, other):
    for number in range(4):
        camer("memory", "add", f"Locker {number} holds a spare key.")
    sync(camer, other)
    camer("memory", "forget", "--all", "--yes")
    assert "--yes is not enough" in camer("sync", other, "--yes", code=2).err
    assert len(texts(camer, "--store", other)) == 4


def test_of_two_edits_the_later_is_current_and_has_the_pin(camer, other):
    camer("memory", "pin", "Call me Jo.")
    sync(camer, other)
    camer("memory", "edit", 1, "Call me Joanna.", "--store", other)
    camer("memory", "edit", 1, "Call me Josie.")
    sync(camer, other)
    for flags in ((), ("--store", other)):
        listed = camer("memory", "list", "--json", *flags).json
        assert [(each["text"], each["pinned"]) for each in listed if not each["superseded_by"]] == [
            ("Call me Josie.", True)
        ]
        assert len(listed) == 3
    assert sync(camer, other) == [NOTHING, NOTHING]


def test_a_decision_beats_an_earlier_one_from_a_clock_that_is_ahead(camer, other, monkeypatch):
    camer("memory", "add", "Call me Jo.")
    with monkeypatch.context() as patch:
        patch.setattr("camer.memory.store.changes.time.time_ns", lambda: 4 * 10**18)
        camer("memory", "pin", 1)
    sync(camer, other)
    camer("memory", "unpin", 1, "--store", other)
    sync(camer, other)
    assert texts(camer, "--pinned") == []


def test_copies_and_equal_imports_hold_nothing_twice_and_share_a_forget(camer, store, other, tmp_path):
    released = Path(__file__).parents[2] / "release/fixtures/05ea271"
    store.parent.mkdir()
    for path in (store, other):
        shutil.copyfile(released / "memory.db", path)
    camer("memory", "import", released / "full.jsonl", "--store", third := tmp_path / "third.db")

    def counts():
        lines = [json.loads(each) for each in camer("memory", "export", "--full").out.splitlines()]
        held = [sum(len(line.get(key, ())) for line in lines) for key in ("turns", "said")]
        return held, len(camer("memory", "profile", "--json").json["rules"]), camer("cost", "--json").json["calls"]

    before = counts()
    sync(camer, other), sync(camer, third)
    assert counts() == before
    camer("memory", "import", released / "full.jsonl", "--store", fourth := tmp_path / "fourth.db")
    camer("memory", "forget", "--containing", "divorce", "--yes")
    sync(camer, fourth)
    assert b"divorce" not in on_disk(fourth)


def test_a_restored_store_gets_back_what_it_missed_and_still_knows_what_was_forgotten(camer, other, tmp_path):
    for text in ("I keep bees.", "My locker code is quokka."):
        camer("memory", "add", text)
    sync(camer, other)
    camer("backup", backup := tmp_path / "backup.db")
    camer("memory", "add", "I row on Sundays.")
    sync(camer, other)
    camer("memory", "forget", 2, "--yes")
    camer("restore", backup, "--yes")
    sync(camer, other)
    assert texts(camer) == texts(camer, "--store", other) == ["I keep bees.", "I row on Sundays."]


def test_a_store_with_another_embedder_keeps_it(camer, other):
    camer("memory", "add", "I keep bees.")
    with Memory.open(other, preset="paper") as memory:
        memory.add("The ferry leaves at nine.")
    sync(camer, other)
    assert "MiniLM" in camer("memory", "stats", "--json", "--store", other).json["embedding_model"]
    assert "bees" in camer("memory", "search", "beehives", "--json", "--store", other).json[0]["text"]
    assert "ferry" in camer("memory", "search", "when is the boat", "--json").json[0]["text"]


def clone(name, origin):
    git(folder := repository(name), "remote", "add", "origin", origin)
    return folder


def test_a_project_or_scope_narrows_it_and_clones_are_one_project_with_one_pause(camer, provider, other, monkeypatch):
    laptop, desktop = (
        clone("shop", "git@example.org:team/shop.git"),
        clone("src/store", "https://example.org/team/shop"),
    )
    camer("ask", "My divorce hearing is in June.")
    camer("ask", "The harbour board is our client.", "--scope", "work")
    with chdir(desktop):
        camer("memory", "add", "The tests run with tox.", "--store", other)
    with chdir(laptop):
        CodingAgent(camer, folder=laptop).turn("From now on, always run the linter first.")
        camer("pause")
        sync(camer, other, "--project")
    assert b"divorce" not in on_disk(other) and b"harbour" not in on_disk(other)
    assert {each["project"] for each in camer("memory", "list", "--json", "--store", other).json} == {str(desktop)}
    sync(camer, other, "--scope", "work")
    assert b"divorce" not in on_disk(other) and b"harbour" in on_disk(other)
    monkeypatch.setenv("CAMER_HOME", str(other.with_name("desktop")))
    monkeypatch.setenv("CAMER_STORE", str(other))
    assert CodingAgent(camer, "codex", folder=desktop).start() == ""
    camer("pause", desktop, "--undo")
    assert "linter" in CodingAgent(camer, "codex", "two", folder=desktop).start()


def test_a_new_store_is_asked_about_and_a_wrong_target_changes_nothing(camer, store, other):
    camer("memory", "add", "I keep bees.")
    assert "--yes" in camer("sync", other, code=2).err
    assert "would get 1 memory" in camer("sync", other, "--dry-run").out and not other.exists()
    for target, cause in (
        (store, "very store"),
        ("usb/a.db", "no folder"),
        ("ssh://-x", "ssh://"),
    ):
        assert cause in camer("sync", target, "--yes", code=2).err


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    """A real sshd on loopback, and an ssh on the PATH that has its key and none of this machine's settings."""
    server, client = shutil.which("sshd", path="/usr/sbin:/usr/bin"), shutil.which("ssh")
    if not (server and client):
        (pytest.fail if os.environ.get("REQUIRE_SSHD") else pytest.skip)("no sshd")
    (keys := tmp_path / "ssh").mkdir()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    with suppress(OSError):
        Path("/run/sshd").mkdir(exist_ok=True)
    port, passed = (
        free_port(),
        {name: value for name, value in os.environ.items() if name.startswith(("PYTHONPATH", "HF_"))},
    )
    variables = " ".join(f"{name}={value}" for name, value in (passed | {"CAMER_HOME": tmp_path / "server"}).items())
    settings = [
        f"Port {port}",
        "ListenAddress 127.0.0.1",
        f"HostKey {keys}/host",
        f"AuthorizedKeysFile {keys}/user.pub",
    ]
    settings += ["StrictModes no", "PidFile none", "PasswordAuthentication no", f"SetEnv {variables}"]
    (keys / "config").write_text("\n".join(settings))
    options = f"-F none -i {keys}/user -o UserKnownHostsFile={keys}/known -o StrictHostKeyChecking=no -o BatchMode=yes"
    (keys / "ssh").write_text(f'#!/bin/sh\nexec {client} {options} -o IdentitiesOnly=yes "$@"\n')
    (keys / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{keys}:{os.environ['PATH']}")

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([server, "-D", "-e", "-f", keys / "config"], stderr=subprocess.DEVNULL) as process:
        wait_until(is_up)
        yield f"ssh://{getpass.getuser()}@127.0.0.1:{port}"
        process.terminate()


def test_over_ssh_it_syncs_and_each_fault_is_named(camer, sshd, tmp_path):
    there = ("--store", tmp_path / "server/memory.db")
    camer("memory", "add", "I keep bees.")
    camer("memory", "add", "The ferry leaves at nine.", *there)
    assert "has no program nonesuch" in camer("sync", sshd, "--remote-camer", "nonesuch", code=1).err
    (newer := tmp_path / "newer").write_text(
        """#!/bin/sh\necho 'camer sync'; read a; echo '{"result": {"format": 99}}'"""
    )
    newer.chmod(0o755)
    assert "Upgrade it on this machine" in camer("sync", sshd, "--remote-camer", newer, code=1).err
    assert texts(camer) == ["I keep bees."]
    sync(camer, sshd, "--remote-camer", CAMER)
    assert texts(camer) == texts(camer, *there) == ["I keep bees.", "The ferry leaves at nine."]
    (tmp_path / "ssh/user.pub").write_text("")
    assert "Permission denied" in camer("sync", sshd, code=1).err


def test_a_projects_export_is_the_authors_in_a_teammates_clone(camer, provider, other, monkeypatch, tmp_path):
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("HOME", str(tmp_path))
    mine, theirs = clone("shop", "git@example.org:team/shop.git"), clone("store", "https://example.org/team/shop")
    agent = CodingAgent(camer, folder=mine)
    agent.turn("From now on, always run the linter first.")
    reply = f"We use procrastinate, set up in {mine}/jobs.py and {tmp_path}/.pgpass.\n```sh\nwalrus deploy\n```"
    agent.turn("which queue should we use for order emails", reply)
    agent.turn("I am allergic to penicillin.", "I will keep that allergy in mind.")
    agent.turn("commit this", "Done.")
    CodingAgent(camer, session="two", folder="blog").turn("The blog is built with Hugo.")
    with chdir(mine):
        told = camer("memory", "export", "--project", file := tmp_path / "shop.jsonl", "--author", "Ana").err
        assert "procrastinate" in camer("memory", "export", "--project", "--format", "md", "--author", "Ana").out
    assert "Left out 2: private" in told
    assert not [
        each for each in ("penicillin", "allergy", "walrus", "Hugo", str(tmp_path), "salt") if each in file.read_text()
    ]
    there = ("--store", other)
    assert "your clone" in camer("memory", "import", file, *there, code=2).err
    with chdir(theirs):
        assert [camer("memory", "import", file, "--json", *there).json["memories"] for _ in range(2)] == [3, 0]
        camer("ask", "which queue did we choose for order emails?", "--no-save", *there)
        assert (
            " Ana: " in provider.prompt() and "./jobs.py" in provider.prompt() and "Rules that" not in provider.prompt()
        )
        [suggested] = camer("memory", "profile", "--json", *there).json["unconfirmed"]
        camer("memory", "profile", "--keep", suggested["name"], *there)
        camer("ask", "Name a fern.", *there)
        assert "always run the linter" in provider.prompt()
