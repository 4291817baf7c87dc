import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from camer.memory import Memory, StoreError, restore
from camer.memory.base.store_files import kept_copies
from camer.memory.store import Store

RELEASED = Path(__file__).parents[2] / "release" / "fixtures" / "memory.db"
BEES, SECRET, LATER = "I keep bees.", "The safe opens with Quillfeather.", "I moved to Lisbon."

OPEN = """
import sys
from camer.memory.store import Store
store = Store.open(sys.argv[1])
store.revisions.set_clock(77)
print(flush=True)
sys.stdin.read()
"""
# Forks once for each step that touches a file, and kills the child there.
KILLED = """
import itertools, os, shutil, sys
from pathlib import Path
from camer.memory import restore
from camer.memory.store import Store
for step in itertools.count():
    home = Path(shutil.copytree(sys.argv[2], f"killed-{step:03}"))
    if not os.fork():
        left = itertools.count(step, -1)
        sys.addaudithook(lambda event, _: event in ("open", "os.link", "os.rename", "os.remove", "os.truncate")
                         and next(left) == 0 and os.kill(os.getpid(), 9))
        if sys.argv[1] == "restore":
            restore(Path("copy.db"), home / "memory.db", lambda: None)
        else:
            Store.open(home / "memory.db").database.back_up(home / "out" / "copy.db")
        os._exit(0)
    if (status := os.wait()[1]) != 9:
        sys.exit(status and 1)
"""


def texts(store, user="default"):
    with Memory.open(store, user) as memory:
        memory.upkeep.check("It")
        return [record.text for record in memory]


def add(store, *said, user="default"):
    with Memory.open(store, user) as memory:
        return [memory.add(text)[0] for text in said]


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@contextmanager
def held_open(store):
    """It ends in a crash, which leaves the log, and a clock of 77 only there."""
    with subprocess.Popen([sys.executable, "-c", OPEN, store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline()
            yield
        finally:
            other.send_signal(signal.SIGKILL)


def crash(store):
    with held_open(store):
        pass
    assert Path(f"{store}-wal").stat().st_size


def clock(store):
    with Store.open(store) as opened:
        return opened.memories.clock()


def in_namespace(script):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("Mounting needs a user namespace.")
    done = subprocess.run(["unshare", "-rm", "sh", "-ec", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def backed_up(camer, store):
    add(store, BEES)
    camer("backup", "copy.db")
    add(store, LATER)


def test_a_restore_after_a_crash_keeps_the_old_store_whole_and_names_it(camer, store, backed_up):
    crash(store)
    before = files(".")
    kept = camer("restore", "copy.db", "--yes", "--json").json["kept"]
    assert files(".") == before
    assert {path.stat().st_mode & 0o777 for path in store.parent.iterdir()} == {0o600}
    assert (texts(store), clock(store)) == ([BEES], 0)
    assert (texts(kept), clock(kept)) == ([BEES, LATER], 77)
    assert kept in camer("doctor", "--json").out
    camer("restore", kept, "--yes")
    assert texts(store) == [BEES, LATER]
    assert len(kept_copies(store)) == 2


def test_a_restore_asks_first(camer, store, backed_up):
    assert "--yes" in camer("restore", "copy.db", code=2).err
    assert texts(store) == [BEES, LATER]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_store_that_an_idle_process_has_open_is_not_replaced(camer, store, backed_up, deleted):
    with held_open(store):
        if deleted:
            store.unlink()
        before = files(store.parent)
        assert "is in use" in camer("restore", "copy.db", "--yes", code=1).err
        assert files(store.parent) == before


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda _: b"", "is empty"),
        (lambda _: b"shopping list\n" * 100, "is not a camer store"),
        (lambda whole: whole[: len(whole) // 2], "is damaged"),
        (lambda whole: whole[:8192] + b"\xff" * 4096 + whole[12288:], "is damaged"),
        (lambda whole: whole[:60] + (999).to_bytes(4) + whole[64:], "newer version"),
    ],
)
def test_a_bad_backup_is_refused(camer, store, backed_up, spoil, fault):
    Path("copy.db").write_bytes(spoil(Path("copy.db").read_bytes()))
    before = files(store.parent)
    assert fault in camer("restore", "copy.db", "--yes", code=1).err
    assert files(store.parent) == before


@pytest.mark.parametrize("remains", [None, b"", b"junk" * 3000], ids=["missing", "empty", "junk"])
def test_a_lost_store_is_restored_with_a_warning(camer, store, backed_up, remains):
    crash(store)
    store.unlink()
    if remains is not None:
        store.write_bytes(remains)
    run = camer("restore", "copy.db", "--yes", "--json")
    assert "forget it again" in run.err
    assert (texts(store), clock(store)) == ([BEES], 0)
    assert Path(run.json["kept"]).exists()


@pytest.mark.parametrize("damaged", [False, True])
def test_what_any_user_forgot_stays_forgotten(camer, store, damaged):
    ids = {user: add(store, BEES, SECRET, user=user)[1] for user in ("ana", "ben")}
    camer("backup", "copy.db")
    (ids["newcomer"],) = add(store, SECRET, user="newcomer")
    camer("memory", "export", "export.jsonl", "--user", "newcomer")
    for user, secret in ids.items():
        with Memory.open(store, user) as memory:
            memory.forget(secret)
    if damaged:
        with closing(sqlite3.connect(store)) as db:
            (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'memories'").fetchone()
        with store.open("r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
    assert camer("restore", "copy.db", "--yes", "--json").json["still_forgotten"] == 2
    assert b"quillfeather" not in store.read_bytes().lower()
    camer("memory", "import", "export.jsonl", "--user", "newcomer")
    assert [texts(store, user) for user in ids] == [[BEES], [BEES], []]


def test_words_that_were_forgotten_in_one_place_stay_in_another(camer, store):
    reply = "I have made a note of that for your files."
    with Store.open(store) as opened:
        for session, said in (("gone", SECRET), ("stays", BEES), ("again", SECRET.replace("safe", "shed"))):
            exchange = opened.transcript.open(session, "chat", "open")
            opened.transcript.append(exchange, "user", said)
            opened.transcript.close(exchange, "done", reply, 10, to_remember=False)
    with Memory.open(store) as memory:
        memory.forget(memory.add(LATER)[0])
        memory.add(LATER)
    camer("backup", "copy.db")
    with Store.open(store) as opened:
        opened.erasure.erase(opened.copies.of_session("gone", ""))
    camer("restore", "copy.db", "--yes")
    assert {each["name"] for each in camer("sessions", "--json").json} == {"stays", "again"}
    assert texts(store) == [LATER]


def test_a_program_that_opened_the_old_file_during_a_restore_does_not_go_on(store, backed_up, monkeypatch):
    connect = sqlite3.connect

    def overtaken(*arguments, **options):
        monkeypatch.setattr(sqlite3, "connect", connect)
        db = connect(*arguments, **options)
        restore(Path("copy.db"), store, lambda: None)
        return db

    monkeypatch.setattr(sqlite3, "connect", overtaken)
    with pytest.raises(StoreError, match="restored from a backup just now"):
        Store.open(store)
    assert texts(store) == [BEES]


def test_a_backup_of_the_first_release_restores(camer, store):
    camer("restore", RELEASED, "--yes")
    assert "I live in Lisbon." in texts(store)


def killed_at_each_step(job, home):
    subprocess.run([sys.executable, "-c", KILLED, job, home], check=True)
    return sorted(Path.cwd().glob("killed-*"))


def test_a_killed_restore_leaves_the_old_store_or_the_new(store, backed_up):
    crash(store)
    states = set()
    for home in killed_at_each_step("restore", store.parent):
        states.add((len(texts(home / "memory.db")), clock(home / "memory.db")))
        if clock(home / "memory.db") == 0:
            assert [clock(kept) for kept in list(home.glob("*.replaced-*"))] == [77]
    assert states == {(2, 77), (1, 0)}


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="Only Linux has unnamed files.")
def test_a_killed_backup_leaves_no_partial_copy_and_none_that_goes_unnamed(store, backed_up):
    left = []
    for home in killed_at_each_step("backup", store.parent):
        drafts = [path for path in home.glob("out/.*") if path.stat().st_size]
        assert kept_copies(home / "memory.db") == drafts
        left += drafts
    assert [texts(draft) for draft in left] == [[BEES, LATER]]  # killed between getting a name and the right one


def test_doctor_names_the_copy_from_a_failed_upgrade(camer, store):
    store.parent.mkdir()
    shutil.copyfile(RELEASED, store)
    with closing(sqlite3.connect(store)) as db:
        db.execute("CREATE TABLE standing (in_the_way)")
    assert f"{store}.format-1" in camer("doctor", "--json", code=1).out


@pytest.mark.parametrize("log", ["none", "with its index", "alone"])
def test_a_read_only_store_can_be_read_and_copied(store, log):
    store.parent.mkdir()
    shutil.copyfile(RELEASED, store)
    if log != "none":
        crash(store)
    if log == "alone":
        Path(f"{store}-shm").unlink()
    Path("reader.py").write_text("""
from typer.testing import CliRunner
from camer.agent.cli.app import app
def camer(line):
    return CliRunner().invoke(app, line, catch_exceptions=False).output
for line in ("memory list", "memory search Lisbon", "memory export"):
    assert "I live in Lisbon" in camer(line), camer(line)
    assert "I live in" not in camer(f"{line} --user stranger") and "read-only" not in camer(f"{line} --user stranger")
for line in ("memory add 'I keep bees.'", "memory forget 3 --yes"):
    assert "is read-only" in camer(line), camer(line)
camer("backup copy.db")
assert "is read-only" in camer("restore copy.db --yes")
""")
    in_namespace(f"mount --bind -o ro {store.parent} {store.parent}; {sys.executable} reader.py")
    assert "I live in Lisbon." in texts("copy.db")
    assert (clock("copy.db") == 77) == (log != "none")


def test_scrubbing_a_nearly_full_disk_does_what_it_can_and_says_what_is_left(store):
    add(store, SECRET)
    Path("scrub.py").write_text("""
from pathlib import Path
from camer.memory.store import Store
with Store.open("disk/memory.db") as store:
    store.erasure.erase(store.copies.of_memories([1]))
    with open("disk/filler", "wb", buffering=0) as filler:
        filler.write(bytes(2 << 20))
    print(store.database.scrub(thorough=True))
    assert Path("disk/memory.db-wal").stat().st_size == 0
    Path("disk/filler").unlink()
    assert store.database.scrub(thorough=True) is None
""")
    script = f"mkdir disk; mount -t tmpfs -o size=1m none disk; cp {store} disk; {sys.executable} scrub.py"
    assert "Free twice the store's size" in in_namespace(script)


def test_scrubbing_names_a_reader_that_is_in_the_way(store):
    with Store.open(store) as ours, Store.open(store) as theirs, theirs.database.read():
        theirs.memories.count()
        ours.revisions.set_clock(1)
        assert "another program" in ours.database.scrub(thorough=False)
