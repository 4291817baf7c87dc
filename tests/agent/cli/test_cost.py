import csv
import io
import json
import re
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from coding import CodingAgent
from provider import Say

from camer.agent.bench.filler import filler
from camer.agent.cli.views import usage_line
from camer.agent.models.budget import Budget
from camer.memory.base.tokens import count_tokens
from camer.memory.base.usage import Account, Rates, Usage
from camer.memory.store import Store


@pytest.fixture
def book(store):
    """Books a call of 1,000 tokens in and 100 out, where the full history has 11,000 and the session 800."""

    def record(at, session="s", rates=Rates(1, 0.1, 2)):  # noqa: B008
        money = {"priced_usd": rates.cost(1_000, 0, 100)} if rates else {"unpriced_calls": 1}
        baselines = {"full_context_tokens": 11_000, "windowed_context_tokens": 8_000, "session_context_tokens": 800}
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
    assert all(part in report for part in ("1 unpriced", "unknown", "by the provider's count"))


def test_the_report_claims_money_against_the_plain_client_alone(camer, book):
    book("2025-01-01T12:00")
    book("2025-01-01T12:01")
    lines = camer("cost", "--since", "2025-01-01", "--until", "2 January 2025").out.splitlines()
    rows = [" ".join(line.split()) for line in lines]
    assert "That is 400 tokens more and about $0.0004 more than a chat with no memory," in rows
    assert {"a chat with no memory 1,600 about $0.002", "sending all that camer remembers 16,000"} < set(rows)
    assert "Period 2025-01-01 to 2025-01-02" in rows and not re.search(r"\s-\d", "".join(rows))
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("session", "plain_usd", "said"),
    [
        (2_090, "0.4", "410 tokens more and about $0.10 more than"),
        (90_000, "0.2", "87,500 tokens fewer but about $0.30 more than"),
        (90_000, "2.5", "87,500 tokens fewer and about $2.00 less than"),
        (2_500, "0.5", "as many tokens as"),
    ],
)
def test_the_line_after_a_reply_gives_tokens_and_money_in_one_phrase(session, plain_usd, said):
    counts = {"full_context_tokens": 900_000, "windowed_context_tokens": 100_000, "session_context_tokens": session}
    (budget := Budget(None, None)).spend(Usage(1, 0, 0, Decimal("0.5"), 2_600, message_tokens=2_500, **counts))
    budget.compare(Decimal(plain_usd))
    assert usage_line(budget).splitlines() == [
        "sent 2,500 tokens (billed: 2,600) · cost $0.5000",
        f"{said} a chat with no memory",
        "97,500 tokens fewer (98%) than filling the model's window from memory",
    ]


@pytest.mark.contract
def test_all_that_the_memory_holds_includes_imports_until_they_are_forgotten(camer, provider):
    def held():
        usage = camer("ask", "Hello", "--no-save", "--json").json["usage"]
        return usage["full_context_tokens"] - usage["session_context_tokens"]

    texts = filler(20)
    Path("chat.json").write_text(json.dumps([{"role": "user", "content": each} for each in texts]))
    camer("memory", "import", "chat.json")
    assert held() == sum(map(count_tokens, texts))
    camer("memory", "forget", "--all", "--yes")
    assert held() == 0


@pytest.mark.contract
def test_what_hooks_and_mcp_added_is_reported_apart_from_calls(camer):
    for folder in ("work/api", "home/api"):
        CodingAgent(camer, folder=folder, session=f"first {folder}").turn("Our staging database is called heron.")
    contexts = [CodingAgent(camer, "codex", f"later {each}", each).start() for each in ("work/api", "home/api")]
    report = camer("cost", "--json").json
    rows = [each for each in report["supplied"] if each["client"] == "codex"]
    assert report["calls"] == 0 and sum(each["times"] for each in rows) == 2
    assert sum(each["tokens"] for each in rows) == pytest.approx(sum(map(count_tokens, contexts)), rel=0.25)
    assert all(each in camer("cost").out for each in ("codex", " work/api", " home/api"))
    assert camer("cost", "--until", "yesterday", "--json").json["supplied"] == []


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
    assert "work" in camer("cost", "--by", "project").out
    camer("memory", "forget", "--all", "--yes")
    [row] = camer("cost", "--by", "project", "--json").json["rows"]
    assert row["project"].startswith("renamed-")
