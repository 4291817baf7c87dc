"""A project stays itself through worktrees, renames and new clones, and no other folder becomes it."""

import json
import shutil
from contextlib import chdir
from itertools import count
from pathlib import Path

import pytest
from coding import CodingAgent, git, repository

RULE, WORK = "Always run the linter first.", "Move the tax code into its own module."
_sessions = count()


@pytest.fixture
def agent(camer, home):
    yield lambda folder, session=None: CodingAgent(camer, session=session or str(next(_sessions)), folder=folder)
    assert not (home / "hook-fault.txt").exists(), (home / "hook-fault.txt").read_text()


def worked_in(agent, folder):
    agent(folder).turn(RULE)
    agent(folder).turn(WORK)


def knows_the_project(agent, folder):
    context = agent(folder).start()
    assert (RULE in context) == (WORK in context)
    return RULE in context


def with_origin(name, url):
    git(folder := repository(name), "remote", "add", "origin", url)
    return folder


def scopes(camer, scope="work"):
    return {each["text"]: each["scope"] for each in camer("memory", "list", "--json", "--scope", scope).json}


@pytest.mark.contract
def test_a_renamed_repository_keeps_its_rules_and_where_it_left_off(agent, camer):
    with chdir(repository("shop")):
        camer("memory", "add", "Our payments go through Mollie.")
    worked_in(agent, "shop")
    Path("shop").rename("store")
    assert knows_the_project(agent, "store")
    assert "Mollie" in agent("store").turn("Who handles our payments?")
    assert {each["project"] for each in camer("memory", "list", "--json").json} == {str(Path("store").resolve())}


@pytest.mark.parametrize("visited_first", ["shop", "old"])
def test_another_repository_at_an_old_path_is_another_project(agent, visited_first):
    repository("shop")
    worked_in(agent, "shop")
    Path("shop").rename("old")
    repository("shop")
    agent(visited_first).start()
    assert [knows_the_project(agent, each) for each in ("shop", "old")] == [False, True]


def test_a_folder_that_becomes_a_repository_stays_its_project(agent):
    worked_in(agent, "shop")
    git("shop", "init")
    assert knows_the_project(agent, "shop")


@pytest.mark.parametrize(
    ("url", "is_same"),
    [
        ("git@example.org:team/shop.git", True),
        ("ssh://git@example.org:2222/Team/Shop/", True),
        ("https://example.org/team/shop", True),
        ("https://example.org/team/blog.git", False),
        ("https://example.com/team/shop.git", False),
    ],
)
def test_a_clone_is_known_by_its_origin_whose_credentials_are_never_stored(agent, camer, home, url, is_same):
    with_origin("shop", "https://ana:s3cr@tT0ken@example.org/team/shop.git")
    worked_in(agent, "shop")
    camer("pause", "shop")
    camer("pause", "shop", "--undo")
    with_origin("clone", url)
    assert knows_the_project(agent, "clone") == is_same
    assert [each.name for each in home.iterdir() if each.is_file() and b"tT0ken" in each.read_bytes()] == []


def test_a_copy_with_no_remote_is_known_by_its_first_commit(agent):
    Path("shop").mkdir()
    Path("shop/README").write_text("A shop.")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        git("shop", *arguments)
    worked_in(agent, "shop")
    shutil.copytree("shop", "copy", copy_function=shutil.copy)
    git(".", "clone", "shop", "clone")
    repository("blog")
    assert [knows_the_project(agent, each) for each in ("copy", "clone", "blog")] == [True, True, False]


def test_a_full_export_takes_a_project_to_another_machines_clone(agent, camer, monkeypatch):
    with_origin("shop", "git@example.org:team/shop.git")
    worked_in(agent, "shop")
    camer("memory", "export", "all.jsonl", "--full")
    shutil.rmtree("shop")
    monkeypatch.setenv("CAMER_STORE", str(Path("other.db").resolve()))
    camer("memory", "import", "all.jsonl")
    with_origin("elsewhere", "https://example.org/team/shop")
    assert knows_the_project(agent, "elsewhere")


def test_an_old_transcript_from_a_path_that_is_gone_joins_its_project(agent, camer):
    old = repository("shop")
    agent("shop").start()
    old.rename("store")
    agent("store").start()
    events = [("session_meta", {"id": "a", "cwd": str(old / "src")})]
    events += [("event_msg", {"type": "user_message", "message": each}) for each in (RULE, WORK)]
    lines = ({"timestamp": "2026-06-01T10:00:00Z", "type": kind, "payload": each} for kind, each in events)
    Path("rollout-a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    camer("memory", "import", "rollout-a.jsonl")
    assert knows_the_project(agent, "store")


def test_a_scope_follows_worktrees_and_renames_but_no_clone(agent, camer, configure):
    shop = with_origin("work/shop", origin := "git@example.org:team/shop.git")
    configure(scopes={str(shop): "work"})
    git(shop, "worktree", "add", "../../tax")
    agent("tax").turn("The worktree uses port 8001.", "")
    shop.rename("store")
    with chdir("store"):
        camer("memory", "add", "The renamed one uses port 8002.")
    with chdir(with_origin("clone", origin)):
        camer("memory", "add", "The clone uses port 8003.")
    assert list(scopes(camer).values()) == ["work", "work", None]


def test_a_pause_follows_renames_and_clones_until_it_is_undone(agent, camer):
    with_origin("shop", origin := "git@example.org:team/shop.git")
    camer("pause", "shop")
    Path("shop").rename("store")
    with_origin("clone", origin)
    for folder in ("store", "store/src", "clone"):
        agent(folder).turn(WORK)
    assert scopes(camer) == {}
    assert camer("pause", "store", "--undo", "--json").json["paused"] is False
    agent("store").turn(WORK)
    assert WORK in scopes(camer)


@pytest.mark.parametrize("is_paused", [True, False])
def test_submodules_and_worktrees_keep_the_pause_or_scope_through_a_rename(agent, camer, configure, is_paused):
    shop, local = repository("shop"), ("-c", "protocol.file.allow=always")
    git(shop, *local, "submodule", "add", repository("library"), "lib")
    git(shop, "commit", "-m", "Add the library")
    git(shop, "worktree", "add", "../tax")
    git("tax", *local, "submodule", "update", "--init")
    configure(**{"paused": [str(shop)]} if is_paused else {"scopes": {str(shop): "work"}})
    agent("tax/lib").turn("The worktree's library uses port 8001.", "")
    shop.rename("store")
    for folder in ("store/lib", repository("store/vendor/other"), "tax/src", "library"):
        agent(folder).turn(f"The folder {Path(folder).name} uses port 8002.", "")
    assert list(scopes(camer).values()) == [*["work"] * (0 if is_paused else 4), None]


def test_undoing_a_pause_in_a_part_of_a_renamed_repository_is_refused(agent, camer):
    camer("pause", repository("shop"))
    Path("shop").rename("store")
    assert "as a part of" in camer("pause", "store/src", "--undo", code=2).err
    agent("store").turn(WORK)
    assert scopes(camer) == {}


def test_a_repository_that_left_a_paused_folder_can_be_unpaused_alone(agent, camer):
    repository("clients/shop")
    camer("pause", "clients")
    agent("clients/shop").start()
    Path("clients/shop").rename("shop")
    agent("shop").turn(WORK)
    assert scopes(camer) == {}
    assert camer("pause", "shop", "--undo", "--json").json["paused"] is False
    assert camer("config", "--json").json["paused"]["value"] == [str(Path("clients").resolve())]


def test_a_session_stays_paused_when_the_agent_leaves_the_folder(agent, camer, monkeypatch):
    camer("pause", repository("shop"))
    agent("shop", "wandering").start()
    agent("elsewhere", "wandering").turn(WORK)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path("shop").resolve()))
    agent("elsewhere", "never seen inside").turn(WORK)
    assert scopes(camer) == {}
    camer("pause", "shop", "--undo")
    agent("elsewhere", "wandering").turn(WORK)
    assert {each["project"] for each in camer("memory", "list", "--json").json} == {str(Path("shop").resolve())}


@pytest.mark.parametrize("other", ["elsewhere", "blog"])
def test_a_session_keeps_its_scope_when_the_agent_leaves_the_folder(agent, camer, configure, other):
    configure(scopes={str(repository("shop")): "work", str(repository("blog")): "hobby"})
    agent("shop", "one").turn(WORK, None)
    agent(other, "one").event("Stop", last_assistant_message="The tax module is there now.")
    assert scopes(camer) == {WORK: "work", "The tax module is there now.": "work"}


@pytest.mark.contract
def test_forgetting_a_path_leaves_none_of_it_among_the_aliases(agent, camer):
    repository("acquisition-zebra")
    agent("acquisition-zebra").turn(WORK)
    camer("memory", "forget", "--containing", "zebra", "--paths", "--yes")
    assert "zebra" not in camer("memory", "export", "--full").out
