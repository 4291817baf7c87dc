import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from serving import served

from camer.memory import Memory
from camer.memory.store.sqlite import owed_rewrite


def on_disk(store):
    return b"".join(file.read_bytes() for file in store.parent.glob("memory.db*"))


def rewrites(store):
    """SQLite counts each VACUUM as a change of the schema."""
    with closing(sqlite3.connect(store)) as db:
        return db.execute("PRAGMA schema_version").fetchone()[0]


@pytest.fixture
def littered(store):
    """A store with stray bytes of its first memory, such as moving rows between pages leaves."""
    with Memory.open(store) as memory:
        memory.add_many({"text": text} for text in ("I keep quokkas.", "I row on Sundays.", "My van is green."))
    with closing(sqlite3.connect(store)) as db:
        db.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE litter AS SELECT zeroblob(400000) UNION ALL "
            "SELECT printf('%.3000c', 'x') || text FROM memories; DROP TABLE litter"
        )
    return store


def test_a_batch_of_forgets_is_followed_by_one_rewrite_on_close(littered, monkeypatch):
    monkeypatch.setattr(owed_rewrite, "_QUIET_SECONDS", 600)
    before = rewrites(littered)
    with Memory.open(littered) as memory:
        assert memory.forget(1) and memory.view("work").forget(2)
        assert b"quokka" in on_disk(littered)
    assert b"quokka" not in on_disk(littered)
    Memory.open(littered).close()
    assert rewrites(littered) == before + 1


def test_a_server_rewrites_soon_after_each_batch_while_it_runs(littered, monkeypatch):
    monkeypatch.setattr(owed_rewrite, "_QUIET_SECONDS", 0.05)
    with served() as proxy:
        for memory, word in ((1, b"quokka"), (2, b"Sundays")):
            before, deadline = rewrites(littered), time.monotonic() + 30
            proxy.http.delete(f"/memories/{memory}").raise_for_status()
            while rewrites(littered) == before and time.monotonic() < deadline:
                time.sleep(0.02)
            assert proxy.http.get("/memories/3").is_success and word not in on_disk(littered)


def test_the_next_process_rewrites_for_one_that_was_killed(littered, tmp_path, monkeypatch):
    with Memory.open(littered) as memory:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: 0)
            memory.forget(1)
        left = shutil.copytree(littered.parent, tmp_path / "killed") / "memory.db"
    assert b"quokka" in on_disk(left)
    Memory.open(left).close()
    assert b"quokka" not in on_disk(left)


def test_a_program_that_never_closes_its_memory_rewrites_as_it_ends(littered):
    program = "import sys; from camer.memory import Memory; Memory.open(sys.argv[1]).forget(1)"
    subprocess.run([sys.executable, "-c", program, littered], check=True)
    assert b"quokka" not in on_disk(littered)


def test_a_rewrite_that_a_reader_blocks_is_logged_and_tidy_finishes_it(littered, caplog, camer):
    with closing(sqlite3.connect(littered, isolation_level=None)) as reader:
        with Memory.open(littered) as memory:
            reader.execute("BEGIN").execute("SELECT * FROM memories")
            memory.forget(1)
        assert "another program is reading" in caplog.text
        reader.execute("ROLLBACK")
        camer("memory", "tidy")
        assert b"quokka" not in on_disk(littered)
