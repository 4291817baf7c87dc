"""Requests that run together, under a limit."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from decimal import Decimal

import pytest
from processes import wait_until
from provider import Fail, Say
from serving import MODEL, served

from camer.agent.models import budget
from camer.agent.models.messages import Prompt
from camer.agent.models.model import Model
from camer.agent.settings.loading import settings_from
from camer.memory import Ledger
from camer.memory.base.usage import Usage

PRICES = {MODEL: {"input": 0.001, "output": 10_000}}  # a reply of the provider's 100 tokens costs $1
LIMITS = ["max_cost", "monthly_budget"]


def story(number=0, **parameters):
    return {"model": MODEL, "messages": [{"role": "user", "content": f"Tell me story {number}."}], **parameters}


def post(server, number=0, **parameters):
    return server.http.post("/chat/completions", json=story(number, **parameters))


def all_at_once(servers, count, **parameters):
    with ThreadPoolExecutor(count) as pool:
        responses = pool.map(lambda number: post(servers[number % len(servers)], number, **parameters), range(count))
        return sorted(response.status_code for response in responses)


@pytest.mark.contract
@pytest.mark.parametrize(
    ("limit", "servers", "parameters"),
    [("max_cost", 1, {}), ("monthly_budget", 1, {"stream": True}), ("monthly_budget", 2, {"max_tokens": 100})],
)
def test_requests_together_spend_what_they_would_in_turn(provider, camer, monkeypatch, limit, servers, parameters):
    checked, check = threading.Barrier(8, timeout=60), budget.Budget.check
    # All are past the first check before any has cost a cent.
    monkeypatch.setattr(budget.Budget, "check", lambda *arguments: (check(*arguments), checked.wait())[0])
    with ExitStack() as stack:
        proxies = [stack.enter_context(served(prices=PRICES, **{limit: 2.5})) for _ in range(servers)]
        assert all_at_once(proxies, 8, **parameters) == [200] * 3 + [429] * 5
    total = camer("cost", "--json").json
    assert (len(provider.requests), total["calls"], total["cost_usd"]) == (3, 3, 3.000003)


@pytest.mark.parametrize("limit", LIMITS)
def test_requests_that_all_fit_still_run_together(provider, limit):
    arrived = threading.Barrier(4, timeout=30)
    provider.otherwise = lambda _: f"Story {arrived.wait()}."
    with served(prices=PRICES, **{limit: 3.5}) as proxy:
        assert all_at_once([proxy], 4, max_tokens=100) == [200] * 4


@pytest.mark.parametrize("limit", LIMITS)
def test_no_ending_keeps_its_reservation(provider, memory, monkeypatch, limit):
    """With no cap on its reply, each call reserves the whole budget."""
    monkeypatch.setattr(budget, "_LONGEST_WAIT", 0)
    provider.script(Fail(400, "no"), Say("Half", ending="break"), Say("Once", ending="stall"))
    with served(prices=PRICES, **{limit: 50}) as proxy:
        assert post(proxy).status_code == 400
        assert "broke off" in post(proxy, stream=True).text
        with proxy.http.stream("POST", "/chat/completions", json=story(stream=True)):
            assert "still under way" in post(proxy, 1).text
        wait_until(lambda: post(proxy, 2).status_code == 200)
    assert memory.ledger.reserved(time.time()) == 0


def test_nor_does_a_hang_up_in_the_middle_of_reserving(provider, memory, monkeypatch):
    entered, go_on, reserve = threading.Event(), threading.Event(), Ledger.reserve
    monkeypatch.setattr(Ledger, "reserve", lambda *arguments: (entered.set(), go_on.wait(30), reserve(*arguments)))
    (model := Model(settings_from(prices=PRICES))).load()

    async def call():
        async with budget.Budget(None, 5).reserved(Prompt([], [], Usage(message_tokens=9)), model, memory.ledger):
            pytest.fail("The call went ahead.")

    async def hang_up():
        task = asyncio.create_task(call())
        await asyncio.to_thread(entered.wait, 30)
        task.cancel()
        asyncio.get_running_loop().call_later(0.05, go_on.set)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(hang_up())
    assert (entered.is_set(), memory.ledger.reserved(time.time())) == (True, Decimal(0))
