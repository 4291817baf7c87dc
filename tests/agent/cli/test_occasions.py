"""What was said on several days keeps each date, wherever it is shown."""

import json
from datetime import date, datetime, timedelta

import pytest

from camer.memory import Filters, also_said

RUN, DAYS = "Ran 5k this morning.", ["2026-04-20", "2026-05-11", "2026-05-18", "2026-06-02"]


def said_on(days, text=RUN):
    return "\n".join(json.dumps({"role": "user", "content": text, "at": f"{day}T12:00:00Z"}) for day in days)


@pytest.fixture
def runs(camer, store):
    camer("memory", "import", "-", stdin=said_on(DAYS))


@pytest.mark.contract
def test_every_view_has_each_date(runs, camer, provider):
    camer("ask", "How often did I run in May 2026?")
    commands = (["list"], ["show", 1], ["search", "run"], ["export", "--format", "md"])
    for shown in (provider.prompt(), *(camer("memory", *each).out for each in commands)):
        assert [day for day in DAYS if day not in shown] == []


def test_the_earlier_days_are_sent_although_the_latest_is_in_view(runs, camer, provider):
    camer("chat", stdin=f"{RUN}\nHow often did I run in May 2026?\n")
    assert "2026-05-11, 2026-05-18" in provider.prompt()


def test_the_days_of_near_copies_are_sent_when_a_period_is_asked_for(camer, provider):
    camer("memory", "import", "-", stdin=f"{said_on(DAYS[1:2], RUN.lower())}\n{said_on(DAYS[2:3])}")
    camer("ask", "How often did I run in May 2026?")
    assert all(day in provider.prompt() for day in DAYS[1:3])


def test_a_search_of_a_period_has_the_occasions_in_it(runs, memory):
    for query in ("", "running"):
        (hit,) = memory.search(query, since="2026-05", until="2026-05")
        assert [str(each.date()) for each in (*hit.record.said, hit.record.at)] == [*DAYS[1:3], DAYS[2]]


@pytest.mark.contract
@pytest.mark.parametrize(("first", "last", "is_found"), [(1, 31, True), (11, 11, True), (12, 17, False)])
def test_the_browsers_date_filter_finds_any_occasion(runs, memory, first, last, is_found):
    listing, filters = memory.catalog, Filters(date(2026, 5, first), date(2026, 5, last))
    assert (len(listing.page(filters, 10).records), len(listing.passing(filters, [1]))) == (is_found, is_found)


def test_a_daily_habit_is_counted_by_month(memory):
    memory.add_many({"text": RUN, "at": datetime(2026, 4, 1, 12).astimezone() + timedelta(day)} for day in range(71))
    assert also_said(memory.get(1)).startswith(", said 71 times (30 in 2026-04, 31 in 2026-05, 2026-06-01, 2026-06-02")


@pytest.mark.contract
def test_an_import_adds_only_the_occasions_that_are_missing(runs, camer, memory):
    camer("memory", "export", "here.jsonl")
    camer("memory", "import", "here.jsonl", "--store", "other.db")
    camer("memory", "import", "-", "--store", "other.db", stdin=said_on(["2026-07-01"]))
    camer("memory", "export", "there.jsonl", "--store", "other.db")
    for _ in range(2):
        camer("memory", "import", "there.jsonl")
    record = memory.get(1)
    assert [str(each.at.date()) for each in memory.catalog.occasions(record)] == [*DAYS, str(record.at.date())]
    assert record.at.month == 7
