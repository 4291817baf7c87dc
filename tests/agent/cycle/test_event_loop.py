import asyncio
import sqlite3
import traceback

import pytest
from provider import Fail, call
from serving import served

from camer.agent import Agent, ModelError


@pytest.fixture
def statements(monkeypatch):
    """Where each SQL statement came from, if an event loop ran it, or else None."""
    seen, connect = [], sqlite3.connect

    def note(_):
        seen.append(asyncio._get_running_loop() and "".join(traceback.format_stack(limit=8)))

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    return seen


def test_no_cycle_touches_the_database_on_the_event_loop(provider, statements):
    provider.script(call("remember", text="The user keeps bees."), "Done.", "[]")
    provider.script(call("split_task", subtasks=["Look."]), call("list_files"), "Looked.", "All done.", "[]")
    provider.script(Fail(401, "bad key"))
    with Agent(monthly_budget=5, model_upkeep=["keywords"], memory={"upkeep_every": 2}) as agent:
        agent.ask("I keep bees.")
        agent.task("Look around.")
        with pytest.raises(ModelError):
            agent.ask("And now?")
    assert set(statements) == {None}


def test_nor_does_the_proxy(provider, statements):
    with served(monthly_budget=5) as proxy:
        proxy.say("I keep bees.")
        list(proxy.say("I keep bees.", "Noted.", "What do I keep?", stream=True))
        assert len(proxy.http.get("/memories").json()["data"]) == 2
    assert set(statements) == {None}
