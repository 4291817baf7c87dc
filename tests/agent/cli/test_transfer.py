import json
import shutil
import sqlite3
import zipfile
from pathlib import Path

import pytest

from camer.agent.bench.filler import filler
from camer.memory import EmbeddingError, Memory, MemorySettings, StoreError, embedder_for
from camer.memory.store import indexes
from camer.memory.store.sqlite import database as sqlite
from camer.memory.write.intake import Intake

DEFAULT = embedder_for(MemorySettings())


def node(parent, role, *parts, at=None, **more):
    content = {"content_type": "multimodal_text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **more}}


CHATGPT = {
    "id": "67a1b2c3-0000",
    "title": "Bees",
    "create_time": 1736164800.5,
    "current_node": "5",
    "mapping": {
        "5": node("4", "assistant", "Two hives give about 40 kg of honey."),
        "0": {"parent": None, "message": None},
        "1": node("0", "system", "Be brief."),
        "2": node("1", "user", "Hidden context.", metadata={"is_visually_hidden_from_conversation": True}),
        "3": node("2", "user", "An abandoned branch."),
        "4": node("2", "user", {"content_type": "image_asset_pointer"}, "I keep two hives. \ud83d", at=1736251200),
    },
}
CLAUDE = {
    "uuid": "5d41402a",
    "name": "Bikes",
    "created_at": "2025-02-01T12:00:00.000000Z",
    "chat_messages": [
        {"sender": "human", "text": "I ride a tandem.", "content": [{"type": "text", "text": "I ride a tandem."}]},
        {
            "sender": "assistant",
            "text": "",
            "content": [{"type": "thinking"}, {"type": "text", "text": "Tandems are fast."}],
        },
    ],
}


def records(camer, *flags):
    return camer("memory", "list", "--json", *flags).json


def lines(texts):
    return "".join(json.dumps({"role": "user", "content": text}) + "\n" for text in texts)


@pytest.mark.contract
def test_chat_exports_keep_dates_and_sessions_and_add_nothing_twice(camer):
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("data/conversations.json", json.dumps([CHATGPT]))
    Path("conversations.json").write_text(json.dumps([CLAUDE]))
    report = camer("memory", "import", "export.zip", "conversations.json", "--json").json
    assert set(report["skipped"]) == {
        "role 'system'",
        "hidden message",
        "content of type 'image_asset_pointer'",
        "content of type 'thinking'",
    }
    assert [(each["text"][:17], each["speaker"], each["at"][:10], each["session"]) for each in records(camer)] == [
        ("I keep two hives.", "user", "2025-01-07", "Bees (67a1b2c3)"),
        ("Two hives give ab", "assistant", "2025-01-07", "Bees (67a1b2c3)"),
        ("I ride a tandem.", "user", "2025-02-01", "Bikes (5d41402a)"),
        ("Tandems are fast.", "assistant", "2025-02-01", "Bikes (5d41402a)"),
    ]
    Path("renamed.json").write_text(json.dumps([CHATGPT | {"title": "Hives"}, CLAUDE]))
    again = camer("memory", "import", "renamed.json", "--json").json
    assert (again["messages"], again["skipped"]["already imported"]) == (0, 4)
    assert "I ride a tandem." in camer("sessions", "show", "Bikes (5d41402a)").out


@pytest.mark.parametrize(
    "content",
    [
        b'[{"role": "user", "content": "I keep bees.", "at": "2025-03-14T12:00:00Z"}]',
        b'\xef\xbb\xbf\r\n{"Role": "USER:", "Content": "I keep bees.", "Created At": "14 March 2025 12:00"}\r\n\r\n',
        b'{"messages": [{"role": "human", "content": [{"text": "I keep bees."}], "timestamp": 1741953600000}]}',
        '{"role": "user", "content": "I keep bees.", "date": "03/14/2025"}'.encode("utf-16"),
    ],
)
def test_messages_as_people_save_them(camer, content):
    Path("chat.json").write_bytes(content)
    camer("memory", "import", "chat.json")
    assert [(each["text"], each["speaker"], each["at"][:10]) for each in records(camer)] == [
        ("I keep bees.", "user", "2025-03-14")
    ]


def test_notes_are_documents_and_an_edited_one_adds_only_what_changed(camer):
    note = Path("notes/garden.md")
    note.parent.mkdir()
    note.write_text("# Roses\r\n" + "Prune them in March. " * 25)
    camer("memory", "import", "notes")
    note.write_text(note.read_text() + "\n# Beans\n" + "Sow them in May. " * 25)
    assert camer("memory", "import", note, "--json").json["memories"] == 1
    assert {(each["speaker"], each["source"]) for each in records(camer)} == {("document", str(note.absolute()))}


def test_broken_records_are_named_and_the_good_ones_kept(camer):
    broken = '{"role": "user"\n{"content": "No role."}\n{"role": "user", "content": "When?", "at": "01/02/2025"}\n'
    Path("chat.jsonl").write_text(lines(["I keep bees."]) + broken + lines(["I ride a tandem."]))
    errors = camer("memory", "import", "chat.jsonl", code=1).err
    assert all(
        part in errors for part in ("line 2: not JSON", "line 3: it has no 'role'", "line 4: '01/02/2025' could")
    )
    assert len(records(camer)) == 2


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.zip", b"PK\x03\x04cut", "truncated"),
        ("a.json", b"\x89PNG", "an image"),
        ("a.csv", b"role,content", "another kind"),
    ],
)
def test_a_file_of_another_kind_is_named_as_such(camer, store, name, content, named):
    Path(name).write_bytes(content)
    assert named in camer("memory", "import", name, code=2).err
    assert not store.exists()


def test_a_zip_is_refused_by_its_unpacked_size(camer):
    with zipfile.ZipFile("big.zip", "w") as archive:
        archive.writestr("conversations.json", "[]")
        archive.filelist[0].file_size = 10**12
    assert "over the limit" in camer("memory", "import", "big.zip", code=2).err


def fail_after(monkeypatch, batches):
    embed, store, stored = type(DEFAULT).embed, Intake.store, []
    monkeypatch.setattr(Intake, "store", lambda self, batch: stored.append(batch) or store(self, batch))

    def failing(self, texts):
        if len(stored) >= batches:
            raise EmbeddingError("The model is gone.")
        return embed(self, texts)

    monkeypatch.setattr(type(DEFAULT), "embed", failing)


def test_a_fault_midway_reports_what_is_stored_and_a_rerun_finishes(camer):
    Path("chat.jsonl").write_text(lines(filler(300)))
    with pytest.MonkeyPatch.context() as patch:
        fail_after(patch, 1)
        assert camer("memory", "import", "chat.jsonl", "--json", code=1).json["memories"] == len(records(camer)) == 256
    assert camer("memory", "import", "chat.jsonl", "--json").json["messages"] == 44
    assert camer("sessions", "--json").json[0]["exchanges"] == 300


@pytest.mark.contract
def test_an_export_restores_an_empty_store(camer, store):
    with Memory.open(store, settings={"migration_step": 0.5, "active_limit": 15}) as memory:
        memory.add("Which seat do you want?", "assistant", session="trip")
        memory.add("The window one", session="trip", ref="r1")
        memory.add_many({"text": text} for text in [*filler(20), "I live in Berlin.", filler(1)[0]])
        for _ in range(3):
            memory.recall("I live in Berlin.")
    camer("memory", "edit", 23, "I live in Lisbon.")
    camer("memory", "pin", "Answer <b>briefly</b>.", "--scope", "work")
    exported = camer("memory", "export").out
    assert all(part in exported for part in ('"tier": "long"', '"archived": true', '"superseded_by": 24', '"keyword"'))
    camer("memory", "import", "-", "--store", "copy.db", stdin=exported)
    assert camer("memory", "export", "--store", "copy.db").out == exported
    assert camer("memory", "import", "-", "--json", stdin=exported).json["memories"] == 0
    assert r"Answer \<b\>briefly" in camer("memory", "export", "--format", "md").out
    cut = "".join(exported.splitlines(keepends=True)[:5])
    assert "ends too early" in camer("memory", "import", "-", "--store", "cut.db", stdin=cut, code=1).err
    assert "newer version" in camer("memory", "import", "-", stdin='{"camer_export": 99}', code=2).err


def test_a_backup_of_a_live_store_restores(camer, provider, memory, home):
    memory.add("I keep bees.")
    camer("ask", "What do I keep?", "--session", "one")
    camer("backup", "copy.db")
    camer("backup", "copy.db")
    Path("thesis.txt").write_text("Years of work.")
    assert "left alone" in camer("backup", "thesis.txt", code=1).err
    memory.close()
    shutil.rmtree(home)
    home.mkdir()
    assert Path("copy.db").stat().st_mode & 0o777 == 0o600
    shutil.copy("copy.db", home / "memory.db")
    assert camer("memory", "search", "bees", "--json").json[0]["text"] == "I keep bees."
    assert (camer("cost", "--json").json["calls"], camer("sessions", "--json").json[0]["name"]) == (1, "one")


@pytest.mark.contract
def test_reindex_moves_a_store_and_an_interrupted_one_leaves_it_working(camer, store, monkeypatch):
    class Shorter:
        name = "shorter"

        def embed(self, texts):
            return DEFAULT.embed(texts)[:, :64].copy()

    stage = indexes.stage
    monkeypatch.setattr("camer.memory.understand.encoders.fit_once", lambda *_: None)  # it takes minutes
    monkeypatch.setenv("CAMER_MEMORY_EMBEDDING_MODEL", DEFAULT.name)
    with Memory.open(store, embedder=Shorter()) as old:
        old.add_many({"text": text} for text in ["I keep bees.", *filler(520)])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(indexes, "stage", lambda *page: stage(*page) or fail_after(patch, 0))
            camer("memory", "reindex", code=1)
        assert old.search("bees")[0].record.text == "I keep bees."
        assert "camer memory reindex" in camer("memory", "search", "bees", code=1).err
        camer("memory", "reindex")
        with pytest.raises(StoreError, match="embedding model"):
            old.search("bees")
    assert camer("memory", "search", "I have bees", "--json").json[0]["text"] == "I keep bees."


def test_doctor_finds_a_faulty_index_and_reindex_repairs_it(camer, provider, store):
    camer("memory", "add", "I keep bees.")
    with sqlite3.connect(store) as db:
        db.execute("DELETE FROM postings")
    assert "camer memory reindex" in camer("doctor", code=1).out
    camer("memory", "reindex")
    camer("doctor")


def test_a_migration_keeps_its_backup_only_if_it_fails(camer, store, monkeypatch):
    camer("memory", "add", "I keep bees.")
    released = sqlite.MIGRATIONS
    monkeypatch.setattr(sqlite, "MIGRATIONS", (*released, "PRAGMA defer_foreign_keys = ON;\nDELETE FROM users;\n"))
    assert "could not be upgraded" in camer("memory", "list", code=1).err
    assert len(list(store.parent.glob("*.format-*"))) == 1
    monkeypatch.setattr(sqlite, "MIGRATIONS", (*released, "ALTER TABLE users ADD COLUMN note TEXT;\n"))
    assert len(records(camer)) == 1
    assert list(store.parent.glob("*.format-*")) == []


def test_a_copy_of_an_undated_file_adds_nothing_and_undoes_no_edit(camer):
    Path("a.jsonl").write_text(lines(["I live in Berlin.", "Thanks!"]))
    camer("memory", "import", "a.jsonl")
    camer("memory", "edit", 1, "I live in Lisbon.")
    Path("b.jsonl").write_text(lines(["I keep bees.", "Thanks!"]))
    assert [
        camer("memory", "import", each, "--json").json["messages"]
        for each in (shutil.copy("a.jsonl", "c.jsonl"), "b.jsonl", "b.jsonl")
    ] == [0, 2, 0]
    assert records(camer)[0]["superseded_by"] == 2


@pytest.mark.parametrize(
    "broken",
    [
        r'"content": "a \q]"',
        '"content": "x", "at": "0001-01-01T00:00Z"',
        '"content": "x", "at": "2025-03-14 23:30 NZDT"',
    ],
)
def test_a_list_goes_on_after_a_broken_record(camer, broken):
    Path("chat.json").write_text(f'[{{"role": "user", {broken}}}, {{"role": "user", "content": "I keep bees."}}]')
    assert "line 1" in camer("memory", "import", "chat.json", code=1).err
    assert [each["text"] for each in records(camer)] == ["I keep bees."]
