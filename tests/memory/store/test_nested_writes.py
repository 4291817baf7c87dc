"""Each store here is opened by itself, as another process would open it."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from camer.memory import StoreError
from camer.memory.store import Store

NAME = "d'Ana 100% \\ $1 é"


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture
def ours(store):
    with Store.open(store, NAME) as opened:
        yield opened


@pytest.mark.contract
@pytest.mark.parametrize(
    ("outer", "everyone", "rival"), [("read", False, NAME), ("read", True, "bo"), ("write", True, "bo")]
)
def test_a_nested_write_keeps_other_writers_out(store, ours, threads, outer, everyone, rival):
    with Store.open(store, rival) as theirs:
        with getattr(ours.database, outer)(), ours.database.write(everyone=everyone):
            writing = threads.submit(theirs.inputs.append, "theirs")
            kept_out = not wait([writing], timeout=0.5).done
        writing.result()
        assert kept_out
        assert theirs.inputs.newest(5) == ["theirs"]


@pytest.mark.contract
def test_a_write_in_a_read_is_kept(ours):
    with ours.database.read():
        assert ours.inputs.newest(5) == []
        ours.inputs.append("one")
        ours.inputs.append("two")
    assert ours.inputs.newest(5) == ["two", "one"]


@pytest.mark.contract
def test_a_write_in_a_read_that_was_overtaken_is_refused(store, ours):
    with Store.open(store, NAME) as theirs, ours.database.read():
        assert ours.inputs.newest(5) == []
        theirs.inputs.append("theirs")
        with pytest.raises(StoreError, match="another writer"):
            ours.inputs.append("there was none before")
        assert ours.inputs.newest(5) == []
    assert ours.inputs.newest(5) == ["theirs"]


@pytest.mark.contract
def test_a_write_for_everyone_in_a_read_that_missed_a_new_user_is_refused(store, ours):
    with ours.database.read():
        ours.memories.clock()
        Store.open(store, "newcomer").close()
        with pytest.raises(StoreError, match="another writer"), ours.database.write(everyone=True):
            pass


def test_of_two_writers_that_both_want_everyone_one_is_refused(postgres, threads):
    url, both_writing = postgres.new_database(), threading.Barrier(2, timeout=10)

    def widen(user):
        with Store.open(url, user) as own, own.database.write():
            own.memories.clock()  # a lock is taken with the first statement after it
            both_writing.wait()
            with own.database.write(everyone=True):
                own.memories.clock()

    errors = [each.exception() for each in [threads.submit(widen, user) for user in ("ana", "bo")]]
    assert ["another writer" in str(error) for error in errors if error] == [True]
