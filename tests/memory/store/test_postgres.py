import os
import re
import subprocess
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from postgres import PASSWORD, programs
from processes import ROOT

from camer.agent.bench.filler import filler
from camer.memory import Memory, StoreError
from camer.memory.base.errors import StoreUnavailable
from camer.memory.store.migrations import MIGRATIONS
from camer.memory.store.postgres import database

TEXT_SAMPLES = """SELECT tablename, pg_stats.attname FROM pg_stats
    JOIN pg_attribute ON attrelid = ('camer.' || tablename)::regclass AND pg_attribute.attname = pg_stats.attname
    WHERE schemaname = 'camer' AND format_type(atttypid, NULL) NOT IN ('bigint', 'double precision')"""


def run(url, sql):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(sql)
        return cursor.description and cursor.fetchall()


def as_role(url, role):
    return url.replace("//camer:", f"//{role}:")


@pytest.fixture(scope="module")
def role(postgres):
    """One that is no superuser."""
    postgres.execute(f"CREATE ROLE ordinary LOGIN PASSWORD '{PASSWORD}'")
    return "ordinary"


@pytest.fixture
def released(postgres, role):
    """A store of the last release, which that role owns and the server has analysed."""
    run((url := postgres.new_database(role)).replace(role, "camer"), "CREATE EXTENSION vector")
    dump = (ROOT / "tests/release/fixtures/05ea271/postgres.sql").read_text("utf-8")
    run(url, f"{dump}; ANALYZE")
    return url


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(database, "_FIRST_CHECK_AFTER", 0.1)
    monkeypatch.setattr(database, "_SECONDS_TO_ANSWER", 1.0)


def test_a_small_user_among_others_gets_what_sqlite_gives(postgres, memory):
    url, turns = postgres.new_database(), [{"text": text} for text in filler(80, seed=1)]
    with Memory.open(url, user="crowd") as crowd, Memory.open(url, user="small") as small:
        crowd.add_many({"text": text} for text in filler(500))
        for each in (small, memory):
            each.add_many(turns)
        for query in ("history of chess", "What did I read yesterday?", "volcanoes", "C++ 'quoted' 100%?"):
            ours, theirs = (
                [(hit.record.text, round(hit.score, 4)) for hit in each.recall(query).hits] for each in (small, memory)
            )
            assert ours == theirs


def test_an_export_moves_a_user_between_the_stores(camer, postgres):
    camer("memory", "pin", "Answer briefly.")
    exported, url = camer("memory", "export").out, postgres.new_database()
    camer("memory", "import", "-", "--store", url, stdin=exported)
    assert camer("memory", "export", "--store", url).out == exported
    assert "pg_dump" in camer("backup", "copy.db", "--store", url, code=1).err


def test_a_database_without_pgvector_is_named(postgres):
    postgres.execute(f"CREATE ROLE plain LOGIN PASSWORD '{PASSWORD}'")
    with pytest.raises(StoreError, match="has no pgvector"):
        Memory.open(postgres.new_database(owner="plain"))


@pytest.mark.parametrize("password", ["wrong-s3cret", "s3cret@s3cret", "s3cret/s3cret", "s3cret%zz", "s3cret?s3cret"])
@pytest.mark.parametrize(
    "form",
    [
        "postgresql://camer:{}@127.0.0.1:{}/postgres",
        "postgresql://ana@corp:{}@127.0.0.1:{}/postgres",
        "postgresql://127.0.0.1:{1}/postgres?user=camer&password={0}",
        "host=127.0.0.1 password={} port={}",
    ],
)
def test_a_password_is_in_no_error(postgres, form, password):
    with pytest.raises(StoreError) as caught:
        Memory.open(form.format(password, postgres.port))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_an_upgrade_deletes_the_samples_of_text_and_none_come_back(released):
    assert ("memories", "text") in run(released, TEXT_SAMPLES)
    Memory.open(released).close()
    assert run(released, TEXT_SAMPLES) == []
    run(released, "ANALYZE")
    assert run(released, TEXT_SAMPLES) == []
    assert run(released, "SELECT 1 FROM pg_stats WHERE tablename = 'memories' AND attname = 'user_id'")


def test_a_column_of_a_later_migration_is_not_sampled(postgres, monkeypatch):
    Memory.open(url := postgres.new_database()).close()
    step = "CREATE TABLE later (note {text}, raw {blob}); INSERT INTO later VALUES ('a', 'a'), ('b', 'b')"
    monkeypatch.setattr("camer.memory.store.postgres.schema.MIGRATIONS", (*MIGRATIONS, step))
    Memory.open(url).close()
    run(url, "ANALYZE")
    assert run(url, TEXT_SAMPLES) == []


def test_a_view_that_keeps_samples_in_place_is_reported_and_the_store_opens(camer, released):
    run(released, "CREATE VIEW report AS SELECT text FROM camer.turns")
    assert camer("memory", "list", "--store", released).out
    assert "samples of turns.text" in camer("doctor", "--json", "--store", released, code=1).out
    run(released, "DROP VIEW report")
    Memory.open(released).close()
    assert run(released, TEXT_SAMPLES) == []


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_utf8_is_named_and_left_empty(camer, postgres, encoding):
    url = postgres.new_database(options=f"ENCODING {encoding} TEMPLATE template0")
    assert f"has the encoding {encoding}" in camer("memory", "pin", "Be brief.", "--store", url, code=1).err
    assert f"has the encoding {encoding}" in camer("doctor", "--json", "--store", url, code=1).out
    assert not run(url, "SELECT 1 FROM pg_namespace WHERE nspname = 'camer'")


def test_another_encoding_in_the_environment_changes_nothing(postgres, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with Memory.open(postgres.new_database()) as memory:
        assert memory.get(memory.add("I moved to 東京 in May.")[0]).text == "I moved to 東京 in May."


def test_a_role_that_does_not_own_the_database_is_told_and_needs_only_the_schema(postgres, role):
    run(url := postgres.new_database(), "CREATE EXTENSION vector")
    with pytest.raises(StoreError, match="must own the database, or the schema"):
        Memory.open(as_role(url, role))
    run(url, f"CREATE SCHEMA camer AUTHORIZATION {role}")
    with Memory.open(as_role(url, role)) as memory:
        assert memory.add("My dog is called Biscuit.")


def test_the_documented_set_up_backup_and_restore_work_for_an_ordinary_role(postgres, role):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/postgres.md").read_text("utf-8"))
    server = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGUSER": "camer", "PGPASSWORD": PASSWORD}
    environment = server | {"PATH": f"{programs()}:{os.defpath}", "CAMER_STORE": postgres.url("memory", role)}

    def follow(program):
        commands = re.sub(r"createuser.*", "", next(block for block in blocks if program in block))
        commands = re.sub(r"(--owner|--role) camer", rf"\1 {role}", commands)  # here, camer is the administrator
        subprocess.run(["sh", "-ec", commands], env=environment, check=True)

    follow("createuser")
    with Memory.open(postgres.url("memory", role)) as memory:
        memory.add("My dog is called Biscuit.")
    follow("pg_dump")
    follow("pg_restore")
    with Memory.open(postgres.url("restored", role)) as memory:
        memory.add("I live in Porto.")
        assert [record.text for record in memory] == ["My dog is called Biscuit.", "I live in Porto."]


def test_a_frozen_server_fails_every_waiting_call_and_is_used_again_when_it_thaws(postgres, impatient):
    with Memory.open(postgres.new_database() + "?connect_timeout=2") as memory, ThreadPoolExecutor(40) as pool:
        [dog] = memory.add("My dog is called Biscuit.")
        with postgres.frozen():
            # In turn, these writers would take longer than the patience below.
            calls = [pool.submit(memory.variables.save, "script", "name", "value") for _ in range(38)]
            calls += [pool.submit(len, memory), pool.submit(memory.search, "dog")]
            faults = [call.exception(timeout=60) for call in calls]
        assert all(isinstance(fault, StoreUnavailable) and "Cannot reach" in str(fault) for fault in faults)
        assert memory.get(dog)


def test_one_frozen_connection_is_given_up(postgres, impatient):
    with Memory.open(url := postgres.new_database()) as memory, ThreadPoolExecutor(1) as pool:
        sql = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        with postgres.frozen(*(pid for (pid,) in run(url, sql))):
            assert "stopped answering" in str(pool.submit(len, memory).exception(timeout=60))


def test_a_slow_statement_on_a_live_server_is_left_to_finish(postgres, impatient):
    with Memory.open(postgres.new_database()) as memory, memory.ledger.reading() as db:
        assert db.execute("SELECT 7 FROM pg_sleep(1.6)").fetchone() == (7,)
