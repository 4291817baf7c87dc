import json

import pytest
from provider import call

from camer.agent import Agent

LOAN, BEES = "I owe Quillfeather 900 pounds.", "I keep bees."


@pytest.fixture(autouse=True)
def told(camer):
    camer("memory", "add", LOAN)
    camer("memory", "add", BEES)


def listed(camer):
    return [record["text"] for record in camer("memory", "list", "--json").json]


def answering(*decisions):
    async def approve(proposal):
        approve.shown.append(proposal.detail)
        return decisions[len(approve.shown) - 1]

    approve.shown = []
    return approve


@pytest.mark.contract
@pytest.mark.parametrize("arguments", [{"containing": "quillfeather"}, {"ids": [1]}])
def test_a_yes_leaves_no_copy_even_in_the_asking_exchange(camer, provider, home, arguments):
    search, note = call("search_memory", query="Quillfeather"), call("remember", text="Quillfeather is forgotten.")
    provider.script(search, call("forget", **arguments), search, note, "Quillfeather is gone.", "Hello.")
    with Agent(approve=(approve := answering("once"))) as agent:
        assert agent.ask("Forget what I said about Quillfeather.").answer == "Quillfeather is gone."
        agent.ask("Hi")
    assert LOAN in approve.shown[0]
    assert (listed(camer), "Quillfeather" in json.dumps(provider.requests[-1])) == ([BEES], False)
    assert not any(b"quillf" in path.read_bytes().lower() for path in home.rglob("*") if path.is_file())


def test_it_asks_every_time_whatever_was_granted(camer, provider):
    provider.script(call("forget", ids=[1]), call("forget", ids=[2]))
    with Agent(approve=(approve := answering("session", "no")), allow=["*:anywhere", "forget"]) as agent:
        agent.ask("Forget both.")
    assert (len(approve.shown), listed(camer)) == (2, [BEES])


def test_with_no_one_to_ask_it_is_refused(camer, provider):
    provider.script(call("forget", containing="Quillfeather"))
    assert "--allow" not in camer("ask", "Forget the loan.", "--yes").err
    assert provider.tool_results()[-1].startswith("Refused")
    assert LOAN in listed(camer)


@pytest.mark.parametrize("arguments", [{}, {"containing": " "}, {"containing": "yacht"}, {"ids": [1, 2**70]}])
def test_the_user_is_not_asked_about_nothing(provider, arguments):
    provider.script(call("forget", **arguments))
    with Agent(approve=(approve := answering())) as agent:
        agent.ask("Forget my yacht.")
    assert (approve.shown, provider.tool_results()[-1][:6]) == ([], "Error:")


def test_a_session_that_saves_nothing_erases_nothing(provider):
    provider.script(call("forget", ids=[1]))
    with Agent(approve=answering("once"), save=False) as agent:
        agent.ask("Forget the loan.")
    assert "there is no tool" in provider.tool_results()[-1]
