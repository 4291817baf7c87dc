import json
import os
import stat
import subprocess
import sys
import tomllib
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from played import Codex
from processes import CAMER, PATIENCE, Terminal

from camer.agent.clients.connect.documents import JsonDocument
from camer.agent.clients.known import CONNECTIONS, HOOKS, client_named
from camer.memory.understand.clients import CODING_AGENTS

CLIENTS = ["claude-code", "codex", "gemini", "claude-desktop", "cursor", "vscode"]
URL = "postgresql://ana:tulip99@127.0.0.1:1/memory"
OTHER_HOOK = {"type": "command", "command": "say done"}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A made-up user's home, so that no real client's settings are in reach."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "ana's home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read(path):
    text = path.read_text("utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else JsonDocument(text).data


def hook_line(path, event):
    return read(path)["hooks"][event][-1]["hooks"][0]["command"]


def run_hook(line, **event):
    """As a client started from the desktop would: none of camer's variables, and another folder."""
    environment = {name: value for name, value in os.environ.items() if name in ("HOME", "PYTHONPATH")}
    event = json.dumps({"session_id": "one", "cwd": "/", **event})
    done = subprocess.run(
        line, shell=True, input=event, text=True, capture_output=True, env=environment, cwd="/", timeout=PATIENCE
    )
    assert done.returncode == 0
    return json.loads(done.stdout)


def install_at(folder, monkeypatch):
    folder.mkdir()
    (folder / "camer").symlink_to(CAMER)
    monkeypatch.setattr(sys, "argv", [str(folder / "camer")])
    return folder / "camer"


@pytest.mark.parametrize("name", CLIENTS)
def test_connecting_twice_changes_nothing_and_removing_leaves_nothing(camer, user, home, name):
    said = camer("connect", name, "--yes", "--user", "ana").out
    client, connected = client_named(name), files(user)
    server = read(client.mcp_file())[client.servers_key]["camer"]
    assert [server["command"], *server["args"]] == [CAMER, "mcp", "--store", str(home / "memory.db"), "--user", "ana"]
    assert all(words in said for words in ("Stored:", client.provider, client.next_step, f"+++ {client.mcp_file()}"))
    assert all(stat.S_IMODE(path.stat().st_mode) == 0o600 for path in connected)
    assert "already connected" in camer("connect", name, "--user", "ana").out
    assert files(user) == connected
    camer("connect", name, "--remove", "--yes")
    assert not files(user)
    assert "not connected" in camer("connect", name, "--remove").out


@pytest.mark.parametrize(
    ("name", "file", "events", "timeout"),
    [
        ("claude-code", ".claude/settings.json", ["SessionStart", "UserPromptSubmit", "Stop"], 15),
        ("codex", ".codex/hooks.json", ["SessionStart", "UserPromptSubmit", "Stop"], 15),
        ("gemini", ".gemini/settings.json", ["SessionStart", "BeforeAgent", "AfterAgent"], 15_000),
    ],
)
def test_each_agent_gets_its_own_events_and_unit_of_time(camer, user, name, file, events, timeout):
    camer("connect", name, "--yes")
    hooks = json.loads((user / file).read_text())["hooks"]
    assert {event: groups[0]["hooks"][0]["timeout"] for event, groups in hooks.items()} == dict.fromkeys(
        events, timeout
    )


def test_the_clients_folder_variables_are_followed(camer, user, monkeypatch):
    for name, variable in zip(CLIENTS, ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"), strict=False):
        monkeypatch.setenv(variable, str(user / name))
        camer("connect", name, "--yes")
    assert sorted(str(path.relative_to(user)) for path in files(user)) == [
        "claude-code/.claude.json",
        "claude-code/settings.json",
        "codex/config.toml",
        "codex/hooks.json",
        "gemini/.gemini/settings.json",
    ]


def test_the_registered_line_reaches_this_store_and_obeys_a_later_pause(camer, user, tmp_path):
    flags = ("--store", "my $notes.db", "--user", "ana")
    camer("memory", "add", "The staging database is called heron.", *flags)
    camer("config", "set", "agents_see", "all")
    camer("connect", "gemini", "--yes", *flags)
    line = hook_line(user / ".gemini/settings.json", "BeforeAgent")
    asking = {"hook_event_name": "BeforeAgent", "prompt": "What is the staging database called?", "cwd": str(tmp_path)}
    assert "heron" in run_hook(line, **asking)["hookSpecificOutput"]["additionalContext"]
    camer("pause", tmp_path)
    assert run_hook(line, **asking, session_id="two") == {}


@pytest.mark.parametrize(
    ("client", "gets"), [("cursor", "nothing else from your chats"), ("claude-desktop", "memories from all your chats")]
)
def test_it_says_what_the_client_will_get(camer, user, client, gets):
    assert gets in " ".join(camer("connect", client, "--yes").out.split())


def test_an_uninstalled_camer_does_not_block_the_client(camer, user, tmp_path, monkeypatch):
    program = install_at(tmp_path / "bin", monkeypatch)
    camer("connect", "gemini", "--yes")
    program.unlink()
    assert run_hook(hook_line(user / ".gemini/settings.json", "BeforeAgent")) == {}


def test_after_a_move_the_entries_are_updated_in_place_with_the_users_changes(camer, user, tmp_path, monkeypatch):
    old = install_at(tmp_path / "old bin", monkeypatch)
    camer("connect", "codex", "--yes")
    hooks = read(path := user / ".codex/hooks.json")
    hooks["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 99
    hooks["hooks"]["Stop"].append({"hooks": [OTHER_HOOK]})
    save(path, json.dumps(hooks, indent=2))
    config = user / ".codex/config.toml"
    save(config, config.read_text().replace("args =", "startup_timeout_sec = 40 # slow disk\nargs ="))
    before = files(user)
    new = install_at(tmp_path / "new bin", monkeypatch)
    camer("connect", "codex", "--yes")
    assert files(user) == {path: saved.replace(bytes(old), bytes(new)) for path, saved in before.items()}


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("gemini", '// mine\n{\n\t"url": "http://a/*b*/", /* c */\n\t"größe": 1e+21 // last\n}\n'),
        ("gemini", '\ufeff{\r\n    "theme": "dark"\r\n}'),
        ("gemini", '{"theme": "dark", "mcpServers": {"other": {"command": "x"}}}'),
        ("gemini", json.dumps({"hooks": {"AfterAgent": [{"hooks": [OTHER_HOOK]}]}, "z": 1}, indent=4)),
        ("vscode", '{\n  "servers": {\n    "other": {"args": ["x",],}, // mine\n  },\n}\n'),
        ("vscode", '{\n  "servers": {\n    // none yet\n  }\n}\n'),
        ("codex", '# mine\nmodel = "x"  # why\n'),
        ("codex", '[mcp_servers.other]\r\ncommand = "x"\r\n\r\n# about the look\r\n[tui]\r\ntheme = "dark"\r\n'),
        ("codex", '[mcp_servers.a]\ncommand = "x"\n\n[tui]\ntheme = "dark"\n\n[mcp_servers.b]\ncommand = "y"\n'),
        ("codex", 'mcp_servers = {other = {command = "x"}}\n'),
        ("codex", 'mcp_servers.other.command = "x"\nmodel = "x"\n'),
    ],
)
def test_the_rest_of_a_file_is_kept_and_removing_restores_it(camer, name, saved):
    client = client_named(name)
    path = save(client.mcp_file(), saved)
    camer("connect", name, "--yes")
    assert read(path)[client.servers_key]["camer"]["command"] == CAMER
    remaining = iter(path.read_bytes())
    assert all(byte in remaining for byte in saved.encode()), "connecting only inserts"
    camer("connect", name, "--remove", "--yes")
    assert path.read_bytes().decode() == saved


def test_removing_keeps_what_was_added_after_camers_entries(camer, user):
    camer("connect", "codex", "--yes")
    config, later = user / ".codex/config.toml", '# about the look\n[tui]\ntheme = "dark"\n'
    save(config, f"{config.read_text()}\n{later}")
    hooks = read(path := user / ".codex/hooks.json")
    hooks["hooks"]["Stop"][0]["hooks"].append(OTHER_HOOK)
    save(path, json.dumps(hooks, indent=2))
    camer("connect", "codex", "--remove", "--yes")
    assert config.read_text() == later
    assert read(path) == {"hooks": {"Stop": [{"hooks": [OTHER_HOOK]}]}}


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(camer, user):
    target = save(user / "dotfiles/mcp.json", "{}\n")
    target.chmod(0o640)
    (link := user / ".cursor/mcp.json").parent.mkdir()
    link.symlink_to(target)
    camer("connect", "cursor", "--yes")
    assert "camer" in read(target)["mcpServers"]
    camer("connect", "cursor", "--remove", "--yes")
    assert (link.is_symlink(), target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (True, "{}\n", 0o640)


@pytest.mark.parametrize(
    ("file", "content", "why"),
    [
        ("hooks.json", '{\n  "hooks": {\n', "line 3"),
        ("hooks.json", "[]", "a JSON object"),
        ("hooks.json", '{"hooks": {"Stop": "say done"}}', "'hooks.Stop' should be a list"),
        ("hooks.json", "{}".encode("utf-16"), "not UTF-8"),
        ("config.toml", "model = \n", "line 1"),
        ("config.toml", "mcp_servers = 3\n", "'mcp_servers' should be"),
    ],
)
def test_one_unreadable_file_leaves_all_of_them_alone(camer, user, file, content, why):
    path = save(user / ".codex" / file, content)
    before = files(user)
    said = camer("connect", "codex", "--yes", code=1).err
    assert str(path) in said and why in said
    assert files(user) == before


def test_a_file_that_cannot_be_written_leaves_the_other_alone(camer, user):
    save(user / ".claude", "a file where the folder should be")
    camer("connect", "claude-code", "--yes", code=1)
    assert list(files(user)) == [user / ".claude"]


def test_a_password_in_the_config_stays_there(camer, user, configure):
    configure(store=URL)
    said = camer("connect", "gemini", "--yes").out
    assert "tulip99" not in said
    assert "--store" not in (user / ".gemini/settings.json").read_text()


def test_a_password_in_a_flag_is_refused(camer, user):
    said = camer("connect", "gemini", "--yes", "--store", URL, code=2).err
    assert ".pgpass" in said and "tulip99" not in said
    assert not files(user)


@pytest.mark.parametrize("store", [URL, "postgresql://127.0.0.1:1/m?password=tulip99", "user=ana password='a tulip99'"])
def test_the_diff_hides_a_password_that_was_already_there(camer, user, store):
    server = {"command": "camer", "args": ["mcp", "--store", store]}
    save(user / ".cursor/mcp.json", json.dumps({"mcpServers": {"camer": server}}))
    assert "tulip99" not in camer("connect", "cursor", "--yes").out


def test_a_named_config_is_passed_on_by_its_full_path(camer, user):
    config = save(Path("work.yaml"), "user: ana\n").absolute()
    camer("connect", "cursor", "--yes", "--config", "work.yaml")
    assert read(user / ".cursor/mcp.json")["mcpServers"]["camer"]["args"][-3:] == ["ana", "--config", str(config)]


def test_without_a_terminal_it_only_shows_the_diff(camer, user):
    run = camer("connect", "cursor", code=2)
    assert '+  "mcpServers"' in run.out and "--yes" in run.err
    assert not files(user)


@pytest.mark.parametrize(("answer", "code", "keys"), [("y", 0, ["meanwhile", "mcpServers"]), ("n", 1, ["meanwhile"])])
def test_it_asks_and_keeps_what_the_client_saved_meanwhile(user, answer, code, keys):
    with Terminal("connect", "cursor") as terminal:
        terminal.see("Go on?")
        path = save(user / ".cursor/mcp.json", '{"meanwhile": 1}')
        terminal.child.sendline(answer)
        assert terminal.exit_code() == code
    assert list(read(path)) == keys


def test_an_unknown_client_is_answered_with_the_known_ones(camer):
    assert "claude-code" in camer("connect", "claude", code=2).err


SCALARS = st.none() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@given(st.dictionaries(st.text(), VALUES, min_size=1), st.sampled_from([None, 2, "\t"]), st.booleans(), st.data())
@pytest.mark.heavy
def test_any_member_of_any_json_can_be_removed_and_put_back(settings, indent, escaped, data):
    document = JsonDocument(json.dumps(settings, indent=indent, ensure_ascii=escaped))
    key = data.draw(st.sampled_from(list(settings)))
    document.remove((key,))
    assert json.loads(document.text) == {name: value for name, value in settings.items() if name != key}
    document.put((key,), settings[key])
    assert json.loads(document.text) == settings


def test_every_known_client_is_in_the_help_and_each_with_hooks_has_a_reader_of_the_same_name(camer):
    assert list(HOOKS) == [each.name for each in CODING_AGENTS]
    for command, names in (("connect", CONNECTIONS), ("hook", HOOKS)):
        shown = camer(command, "--help").out
        assert [name for name in names if name not in shown] == []


def test_earlier_sessions_are_imported_only_when_the_user_says_so(camer, user):
    with chdir(user):
        Codex(camer, hooks=False).turn("Our staging database is called heron.", "I will use it.")
    assert "1 earlier session" in camer("connect", "codex", "--yes").out
    assert camer("memory", "list", "--json").json == []
    assert "Stored 2 memories" in camer("connect", "codex", "--yes", "--import").out
    assert "--import is for" in camer("connect", "cursor", "--yes", "--import", code=2).err
