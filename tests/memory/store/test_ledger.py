import random
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from camer.memory.base.usage import Account, Rates, Selected, Usage
from camer.memory.store import Store

START, DAYS = 1_700_006_400, 4  # a midnight in UTC


def moment(chance):
    """Often right on the edge of an hour or a day."""
    step = chance.choice([1, 3_600, 86_400])
    return START + chance.randrange(DAYS * 86_400) // step * step


@pytest.mark.contract
def test_every_report_is_the_sum_of_the_calls_that_it_selects(store):
    chance, calls = random.Random(0), []
    with Store.open(store) as opened:
        for _ in range(150):
            call = {label: chance.choice(["a", "b"]) for label in ("session", "model")}
            call |= {label: chance.choice(["", "a", "b"]) for label in ("scope", "task", "script", "project")}
            rates, prompt = chance.choice([Rates(2, 1, 4), None]), chance.randrange(1, 1_000)
            money = {"priced_usd": rates.cost(prompt, 0, 0)} if rates else {"unpriced_calls": 1}
            counts = dict.fromkeys(("prompt_tokens", "message_tokens", "full_context_tokens"), prompt)
            call |= {"at": moment(chance), "usage": Usage(1, **counts, **money)}
            account = Account(call["session"], call["task"] or None, call["script"] or None)
            booked = (account, call["model"], "complete", call["usage"], rates, call["at"])
            opened.view(call["scope"], project=call["project"] or None).ledger.record(*booked)
            opened.view(call["scope"], user="another").ledger.record(*booked)
            calls.append(call | {"day": datetime.fromtimestamp(call["at"]).astimezone().date().isoformat()})

        for _ in range(60):
            since, until = sorted((moment(chance), moment(chance)))
            since, until = chance.choice([(since, until), (since, None), (None, until), (None, None)])
            scope, session = chance.choice([None, None, "", "a"]), chance.choice([None, None, None, "a"])
            selected = Selected(
                scope, session, *(each and datetime.fromtimestamp(each, UTC) for each in (since, until))
            )
            by = chance.choice(["day", "session", "model", "scope", "task", "script", "project"])
            expected = {}
            for call in calls:
                in_time = (since or 0) <= call["at"] < (until or 2**40)
                if in_time and scope in (None, call["scope"]) and session in (None, call["session"]):
                    expected[call[by]] = expected.get(call[by], Usage()) + call["usage"]

            assert {line.key: line.usage for line in opened.ledger.report(by, selected)} == expected
            total = opened.ledger.total(selected)
            assert total.usage == sum(expected.values(), Usage())
            assert total.full_context_usd == total.usage.priced_usd
            assert sum((line.usage for _, line in opened.ledger.timeline(selected, 7)), Usage()) == total.usage


def test_a_limited_report_keeps_the_dearest(store):
    with Store.open(store) as opened:
        for session, dollars in (("cheap", 1), ("dear", 3), ("middling", 2)):
            opened.ledger.record(Account(session), "m", "complete", Usage(priced_usd=Decimal(dollars)), None, START)
        assert [line.key for line in opened.ledger.report("session", Selected(), 2)] == ["dear", "middling"]


CACHING = Rates(input_price=4, cached_price=1, output_price=0, write_price=5)


def plain(tokens, **more):
    """A call that is the same as both baselines."""
    counts = dict.fromkeys(("prompt_tokens", "full_context_tokens", "session_context_tokens"), tokens)
    return Usage(**counts | {"recent_tokens": tokens - 100, "message_tokens": 100} | more)


WRITTEN, HIT = 3_000 * 5, 2_000 * 1 + 1_000 * 5


@pytest.mark.contract
@pytest.mark.parametrize(
    ("first", "second", "full", "session"),
    [
        pytest.param({}, {}, HIT, HIT, id="a minute later"),
        pytest.param({}, {"at": 301}, WRITTEN, WRITTEN, id="after a pause"),
        pytest.param({}, {"at": 3_000, "usage": plain(3_000, cached_tokens=1_024)}, HIT, HIT, id="when we got a hit"),
        pytest.param({"session": "other"}, {}, HIT, WRITTEN, id="in a new session"),
        pytest.param({"model": "other"}, {}, WRITTEN, WRITTEN, id="on another model"),
        pytest.param({"usage": plain(1_000)}, {}, WRITTEN, WRITTEN, id="after a prompt too short to cache"),
        pytest.param({}, {"usage": plain(1_000)}, 4_000, 4_000, id="itself too short to cache"),
        pytest.param({"usage": plain(9_000)}, {}, 2_900 + 500, 2_900 + 500, id="after a longer prompt"),
        pytest.param({}, {"usage": plain(2_500, prompt_tokens=3_000)}, HIT, HIT, id="by the provider's count"),
        pytest.param({}, {"usage": Usage(prompt_tokens=3_000, upkeep_tokens=2_000)}, 0, 0, id="upkeep"),
    ],
)
def test_a_plain_client_gets_only_the_cache_hits_that_it_would_have_got(store, first, second, full, session):
    usual = {"session": "s", "model": "m"}
    calls = usual | {"at": 0, "usage": plain(2_000)} | first, usual | {"at": 60, "usage": plain(3_000)} | second
    with Store.open(store) as opened:
        for call in calls:
            booked = (Account(call["session"]), call["model"], "complete", call["usage"], CACHING, START + call["at"])
            opened.ledger.record(*booked)
        total = opened.ledger.total(Selected(since=datetime.fromtimestamp(START + 1, UTC)))
    assert (total.full_context_cached_usd * 10**6, total.session_context_cached_usd * 10**6) == (full, session)


@pytest.mark.contract
def test_a_history_past_a_tier_pays_the_higher_rate_for_its_reply_too(store):
    rates = replace(CACHING, output_price=10, tiers=((200_000, Rates(8, 2, 15, 10)),))
    with Store.open(store) as opened:
        usage = plain(2_000, full_context_tokens=300_000, completion_tokens=100)
        opened.ledger.record(Account("s"), "m", "complete", usage, rates, START)
        total = opened.ledger.total(Selected())
    costs = (total.full_context_usd, total.full_context_cached_usd, total.session_context_usd)
    assert [cost * 10**6 for cost in costs] == [2_401_500, 3_001_500, 9_000]


@pytest.mark.contract
def test_a_reservation_is_one_users_and_lapses(store):
    with Store.open(store) as opened:
        opened.ledger.reserve("call", Decimal(2), START + 10)
        assert [opened.view("work").ledger.reserved(START + later) for later in (9, 10)] == [2, 0]
        assert opened.view(None, user="another").ledger.reserved(START) == 0
