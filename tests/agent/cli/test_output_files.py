"""A command replaces only an empty file, or its own earlier output from the same store."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from camer.agent.bench.embedding_cache import CachedEmbedder
from camer.memory import InputError, Memory
from camer.memory.base.usage import Account, Usage
from camer.memory.store import Store

RELEASED = Path(__file__).parents[2] / "release" / "fixtures" / "05ea271"
OTHER = ("--store", "other.db")
COMMANDS = {
    "out.jsonl": ("memory", "export"),
    "full.jsonl": ("memory", "export", "--full"),
    "out.md": ("memory", "export", "--format", "md"),
    "copy.db": ("backup",),
    "report.xml": ("run", "nightly.yaml", "--junit"),
    **dict.fromkeys(("cost.png", "cost.svg", "cost.pdf"), ("cost", "--plot")),
}


def fill(store, text, user="default"):
    with Memory.open(store, user) as memory:
        memory.add(text)
        memory.ledger.record(Account("s"), "m", "complete", Usage(prompt_tokens=len(text)), None, 1e9)


@pytest.fixture(autouse=True)
def script(home):
    Path("nightly.yaml").write_text("{name: nightly, sessions: [{name: one, steps: [{say: Hello}]}]}")


@pytest.fixture
def replaces(camer, provider):
    """Runs the command that writes a file of this name. A refusal must name the file, and leave it as it was."""

    def run(name, *flags, expected=True, like=None):
        command, before, calls = COMMANDS[like or name], Path(name).stat(), len(provider.requests)
        done = camer(*command, name, *flags, code=0 if expected else 1 if command == ("backup",) else 2)
        after = Path(name).stat()
        assert ((before.st_ino, before.st_mtime_ns) != (after.st_ino, after.st_mtime_ns)) == expected
        assert expected or (name in done.err and len(provider.requests) == calls)

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_only_an_empty_file_or_an_earlier_output_of_the_same_store_is_replaced(replaces, store, name):
    fill(store, "I keep bees.")
    fill("other.db", "I keep bees.")
    Path(name).touch()
    replaces(name)
    fill(store, "I ride a tandem.")
    replaces(name)
    replaces(name, *OTHER, expected=False)
    for content in (b"x", b"model: gpt\n", b"{}\n", b"\xff\xfe\0", b"# Memories\n\nOf my childhood.\n"):
        Path(name).write_bytes(content)
        replaces(name, expected=False)
    shutil.copy("other.db", name)
    replaces(name, expected=False)


def test_one_kind_of_output_does_not_replace_another(camer, replaces, store):
    fill(store, "I keep bees.")
    kinds = ("out.jsonl", "copy.db", "report.xml", "cost.svg")
    for first in kinds:
        camer(*COMMANDS[first], "file.svg")
        for second in set(kinds) - {first}:
            replaces("file.svg", like=second, expected=False)
        Path("file.svg").unlink()


@pytest.mark.contract
def test_an_export_is_private_and_is_replaced_by_its_own_user_alone(camer, replaces, store):
    fill(store, "I keep bees.")
    camer("memory", "export", "out.jsonl")
    Path("out.jsonl").chmod(0o664)
    camer("memory", "forget", "--all", "--yes")
    replaces("out.jsonl", "--user", "guest", expected=False)
    replaces("out.jsonl", "--full")
    assert Path("out.jsonl").stat().st_mode & 0o777 == 0o600


@pytest.mark.contract
@pytest.mark.parametrize("name", ["out.jsonl", "full.jsonl", "out.md"])
def test_an_export_from_standard_output_is_known_by_its_memories(camer, replaces, store, name):
    for text in ("I keep *bees*\x1b\n\n> and \\hens.", "I ride a tandem."):
        fill(store, text)
    fill("other.db", "I play the oboe.")
    Path(name).write_text(camer(*COMMANDS[name]).out)
    replaces(name, *OTHER, expected=False)
    replaces(name, "--user", "guest", expected=False)
    camer("memory", "forget", "--containing", "tandem", "--yes")
    replaces(name)


def test_an_export_never_takes_the_place_of_the_store_or_a_folder(camer, memory, store):
    os.link(store, "linked.db")
    for name in (store, f"{store}-wal", f"{store}-journal", "linked.db"):
        assert "the store itself" in camer("memory", "export", name, code=2).err
    assert "is a folder" in camer("memory", "export", ".", code=2).err
    camer("memory", "export", os.devnull)


def test_a_copy_of_the_store_that_went_its_own_way_is_no_backup(camer, replaces, store):
    fill(store, "I keep bees.")
    shutil.copy(store, "copied.db")
    camer("backup", "copy.db")
    for name in ("copied.db", "copy.db"):
        camer("memory", "add", "I play the oboe.", "--store", name)
        replaces(name, like="copy.db", expected=False)
    camer("memory", "add", "I ride a tandem.")
    replaces("copied.db", like="copy.db", expected=False)


def test_backups_and_exports_go_on_after_a_restore(camer, replaces, store):
    fill(store, "I keep bees.")
    camer("backup", "monday.db")
    fill(store, "I ride a tandem.")
    camer("backup", "copy.db")
    camer("memory", "export", "out.jsonl")
    kept = camer("restore", "monday.db", "--yes", "--json").json["kept"]
    replaces("copy.db")
    replaces("out.jsonl")
    replaces(kept, like="copy.db", expected=False)


def test_a_new_store_does_not_replace_the_backup_of_a_lost_one(camer, replaces, store):
    fill(store, "I keep bees.")
    camer("backup", "copy.db")
    store.unlink()
    Store.open(store).close()
    replaces("copy.db", expected=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_what_release_05ea271_wrote_is_replaced(camer, replaces, store, name):
    store.parent.mkdir()
    shutil.copyfile(RELEASED / "memory.db", store)
    shutil.copyfile(RELEASED / name.replace("out", "export").replace("copy", "memory"), name)
    camer("memory", "forget", "--containing", "landlord", "--yes")
    fill(store, "I ride a tandem.")
    if COMMANDS[name][0] in ("memory", "backup"):
        fill("other.db", "I play the oboe.")
        replaces(name, *OTHER, expected=False)
    replaces(name)


def test_the_charts_and_reports_of_other_programs_stay(replaces, store):
    from matplotlib.figure import Figure

    fill(store, "I keep bees.")
    for name in ("cost.png", "cost.svg", "cost.pdf"):
        Figure().savefig(name)
        replaces(name, expected=False)
    Path("report.xml").write_text((RELEASED / "report.xml").read_text().replace("nightly", "pytest"))
    replaces("report.xml", expected=False)


def test_a_benchmark_keeps_its_embeddings_out_of_other_databases(memory):
    embedder = memory.embedder
    for _ in range(2):
        CachedEmbedder(embedder, Path("cache.db")).embed(["bees"])
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    before = Path("shop.db").read_bytes()
    with pytest.raises(InputError, match="left alone"):
        CachedEmbedder(embedder, Path("shop.db"))
    assert Path("shop.db").read_bytes() == before
