import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from provider import call

from camer.memory import Memory
from camer.memory.store import Store


def test_an_attachment_that_masking_makes_too_long_is_still_remembered(provider, camer, monkeypatch):
    monkeypatch.setattr("camer.memory.base.text.MAX_CHARACTERS", 1_000)
    Path("env.txt").write_text("".join(f"DB{n}_PASSWORD=x9!k{n}Tq\n" for n in range(35)) + "The boiler is in the loft.")
    camer("ask", "Read this.", "-f", "env.txt")
    camer("ask", "Where is the boiler?")
    assert "in the loft" in provider.prompt()


@pytest.mark.contract
def test_an_exchange_that_cannot_be_remembered_is_set_aside_and_told_of_once(provider, camer, store):
    with Store.open(store) as opened:
        exchange = opened.transcript.open("odd", "ask", "open")
        opened.transcript.append(exchange, "user", "I keep bees.", at=datetime(9500, 1, 1, tzinfo=UTC))
        opened.transcript.close(exchange, "answered", "Fine.", 10)
    assert ["could not be remembered" in camer("ask", text).err for text in ("I row.", "I sail.")] == [True, False]
    assert [each["text"] for each in camer("memory", "list", "--json").json] == ["I row.", "I sail."]
    assert "odd" in camer("doctor").out


@pytest.mark.contract
def test_a_dead_processs_message_becomes_a_memory_and_a_live_ones_is_not_doubled(provider, camer, store):
    with Memory.open(store) as other:
        exchange, _ = other.transcript.begin("earlier", "chat", "My dog is called Biscuit.", [])
        camer("ask", "What is my dog called?")
        assert "Biscuit" in provider.prompt()
        other.transcript.close(exchange, "answered", "A fine name for a beagle.", 10)
        other.remember_pending()
        assert [record.text for record in other if record.session == "earlier"] == [
            "My dog is called Biscuit.",
            "A fine name for a beagle.",
        ]


def test_a_time_in_utc_is_filed_under_the_users_day(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Los_Angeles")
        time.tzset()
        with Memory.open(store) as memory:
            record = memory.get(*memory.add("I saw a comet.", at=datetime(2025, 3, 2, 4, tzinfo=UTC)))
    time.tzset()
    assert record.at.isoformat() == "2025-03-01T20:00:00-08:00"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["Müller", "Café au lait – 3 €, “naïve”", "It’s 5° in Tromsø.", "thé; 2 £"])
def test_text_files_are_read_as_people_save_them(provider, camer, encoding, text):
    Path("note.txt").write_bytes(text.encode(encoding))
    provider.script(call("read_file", path="note.txt"))
    camer("ask", "Read it.", "-f", "note.txt", "--no-memory")
    assert (text in provider.prompt(0), provider.tool_results()) == (True, [text])


def test_a_file_in_another_encoding_is_refused_and_not_garbled(provider, camer):
    Path("note.txt").write_bytes("Привет, как дела? Всё хорошо, спасибо.".encode("cp1251"))
    assert "UTF-8, UTF-16 or Windows-1252" in camer("ask", "Read it.", "-f", "note.txt", code=2).err
