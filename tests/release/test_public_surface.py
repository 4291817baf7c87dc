"""Nothing that a release offered has gone. fixtures/surface.yaml lists it, and additions need no entry."""

import asyncio
import dataclasses
import importlib
import inspect
import os
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from processes import CAMER
from provider import call
from ruamel.yaml import YAML
from serving import MODEL, served

from camer.agent import Agent, events
from camer.agent.cli.app import app

FIXTURES = Path(__file__).with_name("fixtures")
SURFACE = YAML(typ="safe").load(FIXTURES / "surface.yaml")


@pytest.fixture
def old_store(home):
    home.mkdir()
    shutil.copyfile(FIXTURES / "memory.db", home / "memory.db")


def gone(section, offered):
    """What the section lists and `offered` lacks, by owner."""
    lost = {
        owner: set(names.split()) - set(offered[owner]) if owner in offered else {"all of it"}
        for owner, names in SURFACE[section].items()
    }
    return {owner: names for owner, names in lost.items() if names}


def key_paths(value, prefix=""):
    """Every key in a JSON value, dotted. A list stands for its items."""
    if isinstance(value, list):
        return {path for each in value for path in key_paths(each, prefix)}
    if isinstance(value, dict):
        return {path for key, each in value.items() for path in (prefix + key, *key_paths(each, f"{prefix}{key}."))}
    return set()


def commands(command, name="camer"):
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def flags_and_arguments(command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    flags = [flag for each in command.params if each not in arguments for flag in (*each.opts, *each.secondary_opts)]
    return [*(f"ARG{n}{'...' * (each.nargs == -1)}" for n, each in enumerate(arguments, 1)), *flags]


def json_outputs(camer, provider, lines):
    """The keys that each command prints. They run in order, on one store."""
    shutil.copy(FIXTURES / "messages.jsonl", ".")
    Path("job.yaml").write_text("name: job\nsessions: [{name: one, steps: [{say: Hello., save_as: reply}]}]")
    provider.script(call("shell", command="true"))  # refused, so that the first answer has a refusal
    return {line: key_paths(camer(*shlex.split(line), "--json", stdin="Where do I live?\n").json) for line in lines}


def mcp_tools():
    async def listed():
        async with Client(StdioServerParameters(command=CAMER, args=["mcp"], env=dict(os.environ))) as client:
            return (await client.list_tools()).tools

    return {each.name: each.input_schema["properties"] for each in asyncio.run(listed())}


def http_answers():
    """The keys and the X-Camer headers of each route's answer."""
    bodies = {
        "POST /v1/chat/completions": {"model": MODEL, "messages": [{"role": "user", "content": "Where do I live?"}]},
        "POST /v1/memories": {"text": "I keep bees.", "speaker": "user", "at": None, "session": "a", "ref": "b"},
        "POST /v1/memories/search": {"query": "dog", "k": 2},
    }
    answers = {}
    with served() as server:
        for route in SURFACE["routes"]:
            method, path = route.split()
            response = server.http.request(method, server.url.removesuffix("/v1") + path, json=bodies.get(route))
            assert response.status_code == 200, route
            keys = key_paths(response.json()) if "json" in response.headers["content-type"] else set()
            answers[route] = keys | {name for name in response.headers if name.startswith("x-camer")}
    return answers


def test_public_names():
    modules = {name: importlib.import_module(name) for name in SURFACE["names"]}
    offered = {
        name: [each for each in getattr(module, "__all__", dir(module)) if hasattr(module, each)]
        for name, module in modules.items()
    }
    assert gone("names", offered) == {}


def test_errors_are_caught_by_what_caught_them():
    for name, bases in SURFACE["errors"].items():
        for base in bases.split():
            assert issubclass(pkgutil.resolve_name(name), pkgutil.resolve_name(base)), f"{name} is no {base}"


@pytest.mark.parametrize(("name", "listed"), SURFACE["signatures"].items(), ids=list(SURFACE["signatures"]))
def test_a_call_that_worked_still_binds(name, listed):
    signature = inspect.signature(pkgutil.resolve_name(name))
    in_order, _, by_keyword = (part.split() for part in listed.replace("**", "any_setting=").partition("*"))
    names = [each.rstrip("=") for each in in_order]
    assert list(signature.bind(*names).arguments.items()) == [(each, each) for each in names]
    everything = {each.rstrip("="): None for each in in_order + by_keyword}
    assert set(everything) - set(signature.bind(**everything).arguments) <= {"any_setting"}
    signature.bind(**{each: None for each in in_order + by_keyword if not each.endswith("=")})


def test_fields_keep_their_order():
    for name, listed in SURFACE["fields"].items():
        fields = [each.name for each in dataclasses.fields(pkgutil.resolve_name(name))]
        assert fields[: len(listed.split())] == listed.split(), name


def test_what_a_stream_yields_has_its_attributes(provider):
    async def streamed(agent):
        return {type(event): event async for event in agent.stream("Run it.")}

    provider.script(call("shell", command="true"), "It was refused.")
    with Agent() as agent:
        last = asyncio.run(streamed(agent))
    assert {events.Recalled, events.Text, events.ToolReturned} <= set(last)
    result = last[events.Done].result
    found = {
        "Agent": agent,
        "ToolCalled.call": last[events.ToolCalled].call,
        "Spent.usage": last[events.Spent].usage,
        "Result.usage": result.usage,
        "Result.refusals": result.refusals[0],
    }
    assert gone("attributes", {name: dir(each) for name, each in found.items()}) == {}
    assert str(result) == "It was refused."


def test_commands_and_their_flags():
    offered = {name: flags_and_arguments(command) for name, command in commands(typer.main.get_command(app))}
    assert gone("commands", offered) == {}


def test_slash_commands(camer, provider):
    assert gone("slash commands", {"/help": re.findall(r"/\w+", camer("chat", stdin="/help\n").out)}) == {}
    assert "/help" in camer("chat", stdin="/?\n/exit\nThis line is never read.\n").out
    assert provider.requests == []


def test_json_output(camer, provider, old_store):
    assert gone("json", json_outputs(camer, provider, SURFACE["json"])) == {}


def test_the_agents_tools_and_their_arguments(camer, provider):
    camer("task", "Say hello.")
    offered = [each["function"] for each in provider.requests[0]["tools"]]
    assert gone("tools", {each["name"]: each["parameters"]["properties"] for each in offered}) == {}


def test_mcp_tools_and_their_arguments():
    assert gone("mcp tools", mcp_tools()) == {}


def test_http_routes(provider, old_store):
    assert gone("routes", http_answers()) == {}
