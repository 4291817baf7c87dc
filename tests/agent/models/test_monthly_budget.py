from datetime import datetime, timedelta
from decimal import Decimal

from camer.memory.base.usage import Account, Usage


def book(memory, dollars, at):
    memory.ledger.record(Account("earlier"), "m", "complete", Usage(priced_usd=Decimal(dollars)), None, at.timestamp())


def test_it_stops_before_the_call_that_would_pass_the_monthly_budget(provider, camer, configure, memory):
    configure(monthly_budget=1)
    book(memory, "0.9999999", datetime.now().astimezone())
    assert "monthly_budget" in camer("ask", "What do ravens eat?", code=3).err
    assert provider.requests == []


def test_last_months_spending_does_not_count(provider, camer, configure, memory):
    configure(monthly_budget=1)
    first = datetime.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0).astimezone()
    book(memory, "5", first - timedelta(minutes=1))
    assert "budget" not in camer("ask", "What do ravens eat?").err
    assert len(provider.requests) == 1
