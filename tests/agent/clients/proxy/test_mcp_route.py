import asyncio

import pytest
from mcp import Client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from serving import served


def call(url, headers, tool, **arguments):
    async def run():
        async with (
            create_mcp_http_client(headers) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return (await client.call_tool(tool, arguments)).content[0].text

    return asyncio.run(run())


@pytest.mark.contract
def test_mcp_over_http_serves_each_token_its_own_user_and_scope(provider):
    ana, bo = ({"Authorization": f"Bearer token-{each}"} for each in "ab")
    at_work = ana | {"X-Camer-Scope": "work"}
    with served(serve_tokens={"token-a": "ana", "token-b": "bo"}) as proxy:
        url = proxy.url.removesuffix("v1") + "mcp"
        call(url, ana, "remember", text="The staging port is 91000.")
        call(url, at_work, "remember", text="The staging rebuild is in May.")
        found = [call(url, each, "search", query="staging") for each in (ana, at_work, bo)]
        assert [("91000" in each, "May" in each) for each in found] == [(True, False), (True, True), (False, False)]
        assert proxy.http.post(url, json={}).status_code == 401


def test_forgetting_through_mcp_reports_the_echo_and_can_take_it(provider, memory):
    for session in ("one", "two"):
        memory.add(f"The {session} safe's code is 48213.", session=session)
    memory.add("You told me that the code is 48213.", speaker="assistant", session="later")
    with served(agents_see="all") as proxy:
        url = proxy.url.removesuffix("v1") + "mcp"
        assert "#3" in call(url, {}, "forget", id=1) and len(memory) == 2
        call(url, {}, "forget", id=2, echoes=True)
    assert len(memory) == 0
