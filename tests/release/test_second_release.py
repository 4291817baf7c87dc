"""What release 05ea271 left on a user's disk still opens whole. fixtures/05ea271/make.py made it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from coding import CodingAgent, repository

from camer.memory import Memory

pytestmark = pytest.mark.contract

FIXTURES = Path(__file__).with_name("fixtures") / "05ea271"
MADE_IN = "/tmp/camer-release"
PRIVATE = ("divorce", "penicillin", "counsellor", "7734", "5k", "allotment", "landlord", "square")
QUESTIONS = ("What do you know about me?", "What did we discuss?", "How does the shop take payments?")


def moved_here(text):
    return text.replace(MADE_IN, str(Path.cwd()))


@pytest.fixture
def old_store(store):
    """A copy of the release's store, with its projects in the test's own folder."""
    repository("shop")
    if not isinstance(store, Path):
        with psycopg.connect(store) as connection:
            connection.execute(moved_here((FIXTURES / "postgres.sql").read_text("utf-8")))
        return store
    store.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(shutil.copyfile(FIXTURES / "memory.db", store))) as db, db:
        for table in ("memories", "exchanges", "standing", "ledger", "sessions"):
            column = "rules_in" if table == "sessions" else "project"
            db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (MADE_IN, str(Path.cwd())))
    return store


def has_all_of(now, before, unlike):
    """Whether every value of the earlier export is there, whatever has been added beside it."""
    if isinstance(before, dict) and before.get("standing") is not None:  # today's reader may find more in it
        marks = {(each["start"], each["stop"], each["state"], each["kind"] == "rule") for each in now["standing"]}
        kept = (
            (each["start"], each["stop"], each["state"], each["kind"] == "rule") in marks for each in before["standing"]
        )
        return all(kept) and has_all_of(now, before | {"standing": None}, (*unlike, "standing"))
    if isinstance(before, dict):
        return all(has_all_of(now.get(key), each, unlike) for key, each in before.items() if key not in unlike)
    if isinstance(before, list):
        return len(now) == len(before) and all(has_all_of(*pair, unlike) for pair in zip(now, before, strict=True))
    return now == (pytest.approx(before) if isinstance(before, float) else before)


def lines(text):
    return [json.loads(each) for each in text.splitlines()]


def what_an_agent_gets(camer, folder):
    agent = CodingAgent(camer, session=folder, folder=folder)
    return agent.start() + "".join(map(agent.turn, QUESTIONS))


def test_the_store_holds_all_that_its_full_export_listed(old_store, camer):
    before, now = (
        lines(moved_here((FIXTURES / "full.jsonl").read_text("utf-8"))),
        lines(camer("memory", "export", "--full").out),
    )
    # The two stores were not made in the same second, nor with the same salt.
    unlike = ("source",) if isinstance(old_store, Path) else ("source", "at", "session", "forgotten", "salts")
    assert (before[0].pop("camer_export"), now[0]["camer_export"]) == (2, 3)
    assert [old for new, old in zip(now, before, strict=True) if not has_all_of(new, old, unlike)] == []
    assert [each["ok"] for each in camer("doctor", "--json").json["checks"] if each["name"] == "store"] == [True]
    assert camer("cost", "--json").json["calls"] == 6
    with Memory.open(old_store, user="guest") as guest:
        assert [each.text for each in guest] == ["I keep bees."]


def test_the_picture_of_an_old_session_is_sent_again(old_store, camer, provider):
    camer("ask", "Which colour was it?", "--session", "pictures")
    assert "data:image/" in json.dumps(provider.requests[-1])


@pytest.mark.parametrize("name", ["export.jsonl", "full.jsonl"])
def test_an_export_restores_the_memories_as_they_were(store, camer, name):
    def memories(text):
        return {each["text"]: each for each in lines(text) if "speaker" in each}

    camer("memory", "import", FIXTURES / name)
    now, unlike = memories(camer("memory", "export").out), ("id", "previous", "superseded_by", "said")
    before = memories((FIXTURES / name).read_text("utf-8"))
    assert [text for text in before if not has_all_of(now[text], before[text], unlike)] == []
    assert now["My badge is 1190."]["superseded_by"] == now["My badge is 7734."]["id"]
    assert len(now["Ran 5k this morning."]["said"]) == 3
    got = CodingAgent(camer).turn("What is the shop's queue called? And when is my divorce hearing?")
    assert ("heron" in got, "divorce" in got) == (name == "full.jsonl", False)


def test_a_chat_an_ask_and_a_hook_each_get_what_they_should(old_store, camer, provider):
    camer("chat", stdin=f"{QUESTIONS[0]}\n")
    assert all(each in provider.prompt() for each in ("penicillin", "counsellor", "British", "emojis"))
    assert not any(each in provider.prompt() for each in ("Frankfurt", "bees", "4417"))
    camer("ask", "How often did I run in May 2026?")
    assert "2026-05-11, 2026-05-18, 2026-05-25" in provider.prompt()

    Path("shop").rename("store")  # before any agent has been there since the upgrade
    repository("wiki")
    elsewhere, inside = what_an_agent_gets(camer, "wiki"), what_an_agent_gets(camer, "store")
    assert [each for each in (*PRIVATE, "French", "Frankfurt") if each in inside + elsewhere] == []
    wanted = ("British", "emojis", "listens on heron", "Mollie", "Follow those that apply:")
    assert [each for each in wanted if each not in inside] == []
    assert "Mollie" not in elsewhere
    assert "Hugo" in CodingAgent(camer, "codex", folder="wiki").turn("What is the blog built with?")


def test_two_copies_of_a_store_agree_on_every_identity(old_store, camer):
    def identities(*flags):
        found = (each for each in lines(camer("memory", "export", *flags).out) if "speaker" in each)
        return [uid for each in found for uid in (each["uid"], *(said["uid"] for said in each["said"]))]

    assert len(set(identities())) == 20 + 22
    copies = [identities("--store", shutil.copyfile(FIXTURES / "memory.db", name)) for name in ("a.db", "b.db")]
    assert copies[0] == copies[1]
