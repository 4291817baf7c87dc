import json
from pathlib import Path

import pytest

from camer.memory import Memory

pytestmark = pytest.mark.contract

CODE, BEES = "The padlock opens with 9321.", "I keep bees in the orchard."
OTHER = ("--store", "other.db")


def converse(store, message, session="farm", scope=None):
    with Memory.open(store, scope=scope) as memory:
        transcript = memory.transcript
        exchange, _ = transcript.begin(session, "chat", message, [])
        transcript.append(exchange, "tool", f"Looked up: {message}", "shell grep")
        transcript.close(exchange, "answered", "Orchards suit them well.", 42)
        transcript.remember_pending()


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
