import json
from pathlib import Path

import pytest

from camer.memory import Memory

pytestmark = pytest.mark.contract

CODE, BEES = "The padlock opens with 9321.", "I keep bees in the orchard."
OTHER = ("--store", "other.db")


def converse(store, message, session="farm", scope=None, tool="shell grep"):
    with Memory.open(store, scope=scope) as memory:
        transcript = memory.transcript
        exchange, _ = transcript.begin(session, "chat", message, [])
        transcript.append(exchange, "tool", f"Looked up: {message}", tool)
        transcript.close(exchange, "answered", "Orchards suit them well.", 42)
        memory.remember_pending()


def full(camer, *flags):
    return camer("memory", "export", "--full", *flags).out


def chat_with(text):
    Path("chat.json").write_text(json.dumps({"role": "user", "content": text}))
    return "chat.json"


def test_a_full_export_moves_transcripts_and_the_links_to_them(camer, store):
    converse("other.db", BEES)
    converse("other.db", "The hives face south.", "site", scope="work")
    exported = full(camer, *OTHER)
    assert all(part in exported for part in ('"role": "tool"', '"tokens": 42', '"turn": 1', '"scope": "work"'))
    camer("memory", "import", "-", stdin=exported)
    assert camer("memory", "import", "-", "--json", stdin=exported).json["messages"] == 0
    assert full(camer).splitlines()[:-1] == exported.splitlines()[:-1]
    assert "hives" not in full(camer, "--scope", "home")
    cut = "\n".join(exported.splitlines()[:-1])
    assert "ends too early" in camer("memory", "import", "-", stdin=cut, code=1).err


def test_a_full_export_links_the_memories_that_a_plain_one_brought(camer, store):
    converse("other.db", BEES)
    plain = camer("memory", "export", *OTHER).out
    assert json.loads(plain.splitlines()[0]) == {"camer_export": 1, "clock": 0, "memories": 2}
    camer("memory", "import", "-", stdin=plain)
    camer("memory", "import", "-", stdin=full(camer, *OTHER))
    assert full(camer).splitlines()[:-1] == full(camer, *OTHER).splitlines()[:-1]


def test_what_either_store_forgot_stays_out_after_two_moves(camer, store):
    converse("other.db", CODE, "shed")
    converse("other.db", BEES)
    camer("memory", "forget", "--containing", "9321", "--yes", *OTHER)
    camer("memory", "add", BEES)
    camer("memory", "add", "I ride a tandem.")
    camer("memory", "forget", "--containing", "bees", "--yes")
    camer("memory", "import", "-", stdin=full(camer, *OTHER))
    moved = full(camer)
    assert "tandem" in moved
    assert BEES not in moved
    camer("memory", "import", "-", "--store", "third.db", stdin=moved)
    for flags in ((), ("--store", "third.db")):
        for text in (CODE, BEES):
            report = camer("memory", "import", chat_with(text), "--json", *flags).json
            assert report["skipped"] == {"forgotten earlier": 1}
    assert camer("memory", "import", chat_with(CODE), "--json", "--user", "guest").json["memories"] == 1


def test_what_was_said_again_after_forgetting_moves_too(camer, store):
    converse("other.db", BEES)
    camer("memory", "forget", "--containing", "bees", "--yes", *OTHER)
    converse("other.db", BEES)
    camer("memory", "import", "-", stdin=full(camer, *OTHER))
    assert BEES in [each["text"] for each in camer("memory", "list", "--json").json]


@pytest.mark.parametrize("form", [(), ("--full",), ("--format", "md")])
def test_an_export_of_a_scope_holds_that_scope_alone_and_says_what_it_left_out(camer, store, form):
    converse(store, BEES)
    converse(store, "The boiler is leaking.", scope="home")
    converse(store, "The staging server is in Frankfurt.", scope="work")
    run = camer("memory", "export", "--scope", "work", *form)
    assert [word for word in ("Frankfurt", "bees", "boiler") if word in run.out] == ["Frankfurt"]
    assert "Left out 2 memories with no scope, 2 memories of the scope home." in run.err
    summary = camer("memory", "export", "work.txt", "--scope", "work", "--json", *form).json
    assert (summary["memories"], summary["left_out"]) == (2, 4)


def test_a_full_export_of_a_scope_has_no_salt_and_nothing_that_a_search_found(camer, store):
    camer("memory", "add", CODE)
    camer("memory", "forget", "--containing", "9321", "--yes")
    converse(store, "The hives face south.", scope="work", tool='search_memory {"query": "hives"}')
    exported = full(camer, "--scope", "work")
    assert "Looked up" not in exported
    assert json.loads(exported.splitlines()[-1]) == {"forgotten": [], "salts": [], "aliases": []}
    assert camer("memory", "import", "-", "--json", *OTHER, stdin=exported).json["memories"] == 2


def test_the_scope_of_a_folder_narrows_a_plain_export_but_not_a_full_one(camer, store, configure):
    converse(store, BEES)
    converse(store, "The boiler is leaking.", scope="home")
    converse(store, "The staging server is in Frankfurt.", scope="work")
    whole = full(camer)
    configure(scopes={str(Path.cwd()): "work"})
    assert full(camer) == whole
    plain = camer("memory", "export")
    assert [word for word in ("Frankfurt", "bees", "boiler") if word in plain.out] == ["Frankfurt", "bees"]
    assert "Left out 2 memories of the scope home." in plain.err
    assert "bees" not in full(camer, "--scope", "work")
