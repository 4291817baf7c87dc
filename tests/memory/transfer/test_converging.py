"""Three stores, with random work between random syncs, and syncs that are killed."""

import os
import random
import subprocess
import sys
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from camer.memory import CamerError, Memory, Sync, Turn

WORDS = [f"zq{a}{b}x" for a in "bcdfg" for b in "hjklmnpr"]


def merge(first, second):
    return Sync("other").run(first.view(None).replica, second.view(None).replica, lambda *_: None, bool)


def words_in(memory):
    return {each for record in memory for each in WORDS if each in record.text}


def state(memory):
    records = {each.id: each for each in memory}
    said = {
        (each.text, tuple(sorted(said.uid for said in memory.catalog.occasions(each)))) for each in records.values()
    }
    decided = {
        (each.text, each.pinned, each.superseded_by and records[each.superseded_by].text) for each in records.values()
    }
    profile = memory.profile.overview()
    entries = {(each.text, each.state, each.private) for each in (*profile.rules, *profile.ended)}
    sessions = [each.summary.name for each in memory.transcript.latest_sessions(99)]
    turns = {
        (name, turn.text, turn.at)
        for name in sessions
        for each in memory.transcript.last(name, 99)
        for turn in each.turns
    }
    return said, decided, entries, turns


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", 6))))
def test_they_end_equal_with_nothing_lost_and_nothing_forgotten_on_disk(tmp_path, seed):
    dice, words, moments = (
        random.Random(seed),
        iter(WORDS),
        (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in count()),
    )
    said, forgotten = set(), set()
    with ExitStack() as stack:
        stores = [stack.enter_context(Memory.open(tmp_path / f"{n}.db")) for n in range(3)]
        for _ in range(40):
            memory, step = dice.choice(stores), dice.choice("aacrreeppudfssss")
            record = dice.choice([*memory] or [None])
            with suppress(CamerError):  # such as editing what was replaced
                if step == "s":
                    merge(*dice.sample(stores, 2))
                elif step in "acr" or not record:
                    text = ("Never use the word {}." if step == "r" else "The {} shed is locked.").format(
                        word := next(words)
                    )
                    at, session = next(moments), dice.choice("xy")
                    turns = [
                        Turn(text, at=at, session=session),
                        Turn("Sheds are worth locking.", "assistant", at, session),
                    ]
                    memory.absorb(turns) if step == "c" else memory.add(text)
                    said.add(word)
                elif step == "e":
                    memory.editor.edit(record, f"The {(word := next(words))} gate is open.")
                    said.add(word)
                elif step == "p":
                    (memory.unpin if record.pinned else memory.pin)(record.id)
                elif step == "u":
                    memory.editor.undo(record)
                elif step == "d":
                    memory.profile.decide([str(record.id)], dice.choice(["drop", "keep", "private"]))
                else:
                    before = words_in(memory)
                    memory.forget(record.id)  # which takes its exchange along
                    forgotten |= before - words_in(memory)
        order = dice.sample(stores, 3)
        for pair in ((0, 1), (1, 2), (0, 1), (0, 2), (1, 2)):
            merge(*(order[each] for each in pair))
        assert state(stores[0]) == state(stores[1]) == state(stores[2])
        assert not any(side.added or any(side.erased.values()) for side in merge(*dice.sample(stores, 2)))
        assert words_in(stores[0]) == said - forgotten
    on_disk = b"".join(each.read_bytes() for each in tmp_path.glob("*.db*"))
    assert not [each for each in forgotten if each.encode() in on_disk]


_KILLED = """
import os, random, shutil, signal, sys
from camer.memory import Memory, Sync
from camer.memory.store import Store, indexes
from camer.memory.store.sqlite.database import SqliteDatabase
from camer.memory.transfer.sync import replica

def merge():
    with Memory.open("a.db") as a, Memory.open("b.db") as b:
        Sync("b").run(a.replica, b.replica, lambda *_: None, bool)
        return [sorted((each.text, each.pinned) for each in memory) for memory in (a, b)]

def start():
    for name in "ab":
        for each in ("-wal", "-shm"):
            if os.path.exists(f"{name}.db{each}"):
                os.remove(f"{name}.db{each}")
        shutil.copy(f"{name}.start", f"{name}.db")

steps, last, read = 0, None, SqliteDatabase._transaction
def counted(*arguments, **more):
    global steps
    if (steps := steps + 1) == last:
        os.kill(os.getpid(), signal.SIGKILL)
    return read(*arguments, **more)

replica._PAGE, SqliteDatabase._transaction = 2, counted
start()
wanted, total = merge(), steps
for chosen in random.Random(0).sample(range(1, total - 20), int(sys.argv[1])):
    start()
    if not (child := os.fork()):
        steps, last = 0, chosen
        merge()
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    for name in ("a.db", "b.db"):
        with Store.open(name) as store:
            assert not store.database.faults() + indexes.index_faults(store.database)
    assert merge() == wanted and wanted[0] == wanted[1]
"""


@pytest.mark.heavy
def test_a_killed_sync_leaves_both_whole_and_the_next_finishes():
    with Memory.open("a.db") as first, Memory.open("b.db") as second:
        first.add("My locker code is quokka.")
        merge(first, second)
        second.forget(1)
        for memory, thing in ((first, "shed"), (second, "gate")):
            memory.absorb(Turn(f"The {thing} number {n} is locked.", session=thing) for n in range(3))
            memory.editor.edit(next(each for each in memory if thing in each.text), f"The {thing} is open.")
    for name in "ab":
        os.rename(f"{name}.db", f"{name}.start")  # noqa: PTH104
    subprocess.run([sys.executable, "-c", _KILLED, os.environ.get("SYNC_KILLS", "20")], check=True)
