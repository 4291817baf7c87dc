import asyncio
from datetime import date, datetime

import pytest
from mcp import Client
from provider import call
from serving import served

from camer.agent.clients.mcp import memory_server
from camer.memory import InputError

DIARY = {
    "2025-02-27": "I planted garlic.",
    "2025-03-03": "I sowed leeks.",
    "2025-03-31": "I mended the fence.",
    "2025-04-08": "I planted potatoes.",
}
GARLIC, LEEKS, FENCE, POTATOES = DIARY.values()
NOW = datetime(2025, 4, 9, 12).astimezone()


@pytest.fixture(autouse=True)
def diary(memory):
    memory.add_many({"text": text, "at": datetime.fromisoformat(f"{day}T18:00")} for day, text in DIARY.items())


def texts(hits):
    return [hit.record.text for hit in hits]


@pytest.mark.contract
def test_a_period_is_listed_in_order_however_it_is_written(memory):
    for since, until, expected in [
        (date(2025, 3, 3), date(2025, 3, 31), [LEEKS, FENCE]),
        ("march", "March", [LEEKS, FENCE]),
        ("2025-03", "2025-03", [LEEKS, FENCE]),
        ("last month", "31.3.2025", [LEEKS, FENCE]),
        ("yesterday", None, [POTATOES]),
        ("Monday", "may", [POTATOES]),
        ("2025", "2025-03-03T17:00", [GARLIC]),
        (datetime.fromisoformat("2025-03-31T19:00"), "now", [POTATOES]),
    ]:
        assert texts(memory.search(since=since, until=until, at=NOW)) == expected, (since, until)
    assert texts(memory.search("planted", 1, until="2025-03-31")) == [GARLIC]
    assert memory.search("planted", until="2020") == []


@pytest.mark.parametrize("query", ["", "the garden"])
def test_pages_hold_each_hit_once_and_say_when_there_is_more(memory, query):
    first, second = (memory.search(query, 2, since="2025", offset=offset) for offset in (0, 2))
    assert (first.next_offset, second.next_offset) == (2, None)
    assert sorted(texts(first + second)) == sorted(DIARY.values())


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"since": "whenever"}, "'since': 'whenever' is not a date"),
        ({"until": "2025-02-30"}, "not a date"),
        ({"until": "2025-13"}, "not a date"),
        ({"since": "3/4/2025"}, "day or the month first"),
        ({"since": 2025}, "not int"),
        ({"until": date.max}, "between the years"),
        ({"since": "2025-04-02", "until": "2025-04-01"}, "Swap"),
        ({"offset": -1}, "offset"),
    ],
)
def test_a_bad_limit_is_explained(memory, arguments, fault):
    with pytest.raises(InputError, match=fault):
        memory.search("garlic", **arguments)


def test_the_command(camer):
    run = camer("memory", "search", "--since", "2025-03", "-n", 1, "--offset", 1, "--json")
    assert ([hit["text"] for hit in run.json], "--offset 2" in run.err) == ([FENCE], True)
    assert "--since" in camer("memory", "search", code=2).err


def test_the_models_tool(camer, provider):
    provider.script(call("search_memory", since="2025-04-01", until="2025-04-30"), call("search_memory", since="soon"))
    camer("ask", "Go on.")
    listed, refused = provider.tool_results()
    assert (POTATOES in listed, FENCE in listed, "more" in listed) == (True, False, False)
    assert refused.startswith("Error: 'since'")


def test_the_http_route(provider):
    with served() as server:
        page = server.http.post("/memories/search", json={"until": "2025-03", "k": 1, "offset": 1}).json()
        faults = [server.http.post("/memories/search", json=body).status_code for body in ({}, {"since": "soon"})]
    assert ([each["text"] for each in page["data"]], page["has_more"], faults) == ([LEEKS], True, [400, 400])


def test_the_mcp_tool(memory):
    async def search():
        async with Client(memory_server(lambda *_: memory)) as client:
            return (await client.call_tool("search", {"since": "2025-03", "k": 1})).content[0].text

    assert LEEKS in (found := asyncio.run(search()))
    assert found.endswith("offset=1]")
