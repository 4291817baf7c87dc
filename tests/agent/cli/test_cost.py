import csv
import io
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from provider import Say

from camer.agent.cli.views import usage_line
from camer.memory.base.usage import Account, Rates, Usage
from camer.memory.store import Store


@pytest.fixture
def book(store):
    """Books a call of 1,000 tokens in and 100 out, where the full history has 11,000 and the session 800."""

    def record(at, session="s", rates=Rates(1, 0.1, 2)):  # noqa: B008
        money = {"priced_usd": rates.cost(1_000, 0, 100)} if rates else {"unpriced_calls": 1}
        baselines = {"full_context_tokens": 11_000, "session_context_tokens": 800}
        usage = Usage(prompt_tokens=1_000, completion_tokens=100, message_tokens=1_000, **baselines, **money)
        moment = datetime.fromisoformat(at).replace(tzinfo=UTC).timestamp()
        with Store.open(store) as opened:
            opened.ledger.record(Account(session), "m", "complete", usage, rates, moment)

    with pytest.MonkeyPatch.context() as zone:
        zone.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield record
    time.tzset()


@pytest.mark.contract
def test_days_are_local_also_when_the_clocks_change(camer, book):
    for at in ("2025-03-29T22:59", "2025-03-29T23:01", "2025-03-30T21:59", "2025-03-30T22:01"):
        book(at)
    assert [(row["day"], row["calls"]) for row in camer("cost", "--json").json["rows"]] == [
        ("2025-03-29", 1),
        ("2025-03-30", 2),
        ("2025-03-31", 1),
    ]
    assert (
        camer("cost", "--since", "30 March 2025", "--until", "2025-03-30", "--by", "model", "--json").json["calls"] == 2
    )


@pytest.mark.contract
def test_each_baseline_is_priced_with_and_without_a_cache(camer, book):
    book("2025-01-01T12:00")
    book("2025-01-01T12:01")
    total = camer("cost", "--json", "--plot", "curves.png").json
    costs = [total[name] for name in ("cost_usd", "full_context_usd", "full_context_cached_usd")]
    assert costs == [0.0024, 0.0224, 0.0125]
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


def test_money_leads_and_an_unknown_price_is_never_zero(camer, book):
    book("2025-01-01T12:00")
    book("2025-01-02T12:00", rates=None)
    report = camer("cost").out
    assert report.split("\n")[0].split()[:2] == ["Cost", "$0.0012+"]
    assert all(part in report for part in ("1 unpriced", "unknown", "█", "by the provider's count"))


def test_the_report_names_both_baselines_and_the_cached_cost_of_each(camer, book):
    book("2025-01-01T12:00")
    book("2025-01-01T12:01")
    lines = camer("cost").out.splitlines()
    rows = [" ".join(line.split()) for line in lines]
    assert "your whole history 22,000 91% $0.0125 81%" in rows
    assert "this session alone 1,600 -25% $0.0020 -20%" in rows
    assert max(map(len, lines)) <= 80


def test_the_line_after_a_reply_says_what_each_percentage_is_against():
    usage = Usage(
        priced_usd=Decimal("0.5"), message_tokens=2_500, full_context_tokens=50_000, session_context_tokens=1_000
    )
    assert usage_line(usage).splitlines() == [
        "sent 2,500 tokens · cost $0.5000",
        "saved 95% of tokens vs resending your whole history, -150% vs this session alone",
    ]


def test_a_name_stays_text_in_a_spreadsheet(camer, book):
    book("2025-01-01T12:00", session="=1+1")
    [row] = csv.DictReader(io.StringIO(camer("cost", "--by", "session", "--csv").out))
    assert (row["session"], Decimal(row["cost_usd"])) == ("'=1+1", Decimal("0.0012"))


def test_nothing_to_show_and_bad_dates(camer, book):
    assert camer("cost").out == "No model calls yet.\n"
    book("2025-01-01T12:00")
    assert camer("cost", "--since", "today").out == "No model calls in that range.\n"
    assert "--until: '2025-13-45' is not a date" in camer("cost", "--until", "2025-13-45", code=2).err


def test_a_monthly_budget_warns_and_then_stops(camer, provider, configure):
    configure(monthly_budget=1, prices={"openai/gpt-4o-mini": {"input": 0.001, "output": 9_000}})
    assert "budget" not in camer("ask", "One.").err
    assert "Warning: $0.9000 of the monthly budget" in camer("ask", "Two.").err
    assert "Raise monthly_budget" in camer("ask", "Three.", code=3).err
    assert len(provider.requests) == 2


def test_a_broken_call_is_counted_and_marked_as_estimated(camer, provider):
    provider.script(Say("Half an ans", ending="break"))
    camer("ask", "One.", code=1)
    assert all(part in camer("cost").out for part in ("1 call (1 estimated)", "or our estimate"))


@pytest.mark.contract
def test_a_call_is_booked_under_its_project_until_that_is_forgotten(camer, provider, tmp_path):
    camer("ask", "Where does the build go?")
    assert [row["project"] for row in camer("cost", "--by", "project", "--json").json["rows"]] == [
        str((tmp_path / "work").resolve())
    ]
    assert "/work" in camer("cost", "--by", "project").out
    camer("memory", "forget", "--all", "--yes")
    [row] = camer("cost", "--by", "project", "--json").json["rows"]
    assert row["project"].startswith("renamed-")
