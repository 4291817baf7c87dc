import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from camer.memory.store import Store
from camer.memory.usage import Account, Rates, Selected, Usage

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
            call |= {label: chance.choice(["", "a", "b"]) for label in ("scope", "task", "script")}
            rates, prompt = chance.choice([Rates(2, 1, 4), None]), chance.randrange(1, 1_000)
            money = {"priced_usd": rates.cost(prompt, 0, 0)} if rates else {"unpriced_calls": 1}
            call |= {"at": moment(chance), "usage": Usage(1, prompt_tokens=prompt, full_context_tokens=prompt, **money)}
            account = Account(call["session"], call["task"] or None, call["script"] or None)
            booked = (account, call["model"], "complete", call["usage"], rates, call["at"])
            opened.view(call["scope"]).ledger.record(*booked)
            opened.view(call["scope"], user="another").ledger.record(*booked)
            calls.append(call | {"day": datetime.fromtimestamp(call["at"]).astimezone().date().isoformat()})

        for _ in range(60):
            since, until = sorted((moment(chance), moment(chance)))
            since, until = chance.choice([(since, until), (since, None), (None, until), (None, None)])
            scope, session = chance.choice([None, None, "", "a"]), chance.choice([None, None, None, "a"])
            selected = Selected(
                scope, session, *(each and datetime.fromtimestamp(each, UTC) for each in (since, until))
            )
            by = chance.choice(["day", "session", "model", "scope", "task", "script"])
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
