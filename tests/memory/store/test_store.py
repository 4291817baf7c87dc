import random
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing

import pytest

from camer.memory import Memory, StoreError
from camer.memory.store import Store

WRITER = """
import itertools, resource, signal, sys
from camer.memory import Memory, StoreError
with Memory.open(sys.argv[1]) as memory:
    if sys.argv[2] == "full":
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))
    try:
        for number in itertools.count():
            memory.recall("invoice")
            print(*memory.add(f"Invoice {sys.argv[2]}-{number} was paid."), flush=True)
    except StoreError as error:
        sys.exit(str(error))
"""


def writer(store, label):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", WRITER, store, label], text=True, **pipes)


def assert_holds(store, acknowledged):
    assert acknowledged
    with Store.open(store) as opened:
        assert opened.database.faults() == []
        assert set(map(int, acknowledged)) <= set(opened.memories.ids())


def assert_refused_untouched(path, message, **options):
    before = path.read_bytes(), path.stat().st_mode, sorted(path.parent.iterdir())
    with pytest.raises(StoreError, match=message):
        Memory.open(path, **options)
    assert (path.read_bytes(), path.stat().st_mode, sorted(path.parent.iterdir())) == before


def test_it_is_a_wal_file_that_only_its_owner_can_read(memory, store):
    memory.add("My dog is called Biscuit.")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in store.parent.iterdir()}
    assert modes == {"memory.db": 0o600, "memory.db-wal": 0o600, "memory.db-shm": 0o600}


@pytest.mark.parametrize("content", [b"x", b"shopping list\n" * 100])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "notes").write_bytes(content)
    assert_refused_untouched(tmp_path / "notes", "not a camer store")


def test_another_programs_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE memories (text)")
    assert_refused_untouched(tmp_path / "other.db", "not a camer store")


def test_a_store_from_a_newer_version_is_refused(store):
    Memory.open(store).close()
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 999")
    assert_refused_untouched(store, "newer version")


@pytest.mark.parametrize("user", ["default", "someone new"])
def test_a_store_made_with_another_embedding_model_is_refused(store, user):
    with Memory.open(store) as memory:
        memory.add("My dog is called Biscuit.")
    other = {"embedding_model": "intfloat/e5-small-v2"}
    assert_refused_untouched(store, f"{memory.embedder.name}, not intfloat", settings=other, user=user)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(StoreError, match="is not a file"):
        Memory.open(tmp_path)


@pytest.mark.heavy
def test_kill_9_loses_no_acknowledged_write(store):
    acknowledged, moments = [], random.Random(1)
    for attempt in range(4):
        process = writer(store, str(attempt))
        acknowledged.append(process.stdout.readline())
        time.sleep(moments.uniform(0, 0.3))
        process.kill()
        acknowledged += process.stdout.read().split()
        process.communicate()
        assert_holds(store, acknowledged)


def test_a_full_disk_is_named_and_loses_no_acknowledged_write(store):
    out, err = writer(store, "full").communicate()
    assert "full" in err
    assert "Traceback" not in err
    assert_holds(store, out.split())
