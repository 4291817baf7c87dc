import traceback

import pytest
from postgres import PASSWORD

from camer.agent.bench.filler import filler
from camer.memory import Memory, StoreError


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
