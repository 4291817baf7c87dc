import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from forking import Forked
from hypothesis import given, strategies as st
from processes import ROOT, Terminal, finish, free_port, is_running, wait_until
from provider import Say, call

from camer.agent import Agent
from camer.tools.files import replace_once

MCP_SERVER = str(ROOT / "tests/support/mcp_server.py")


@pytest.fixture
def use(camer, provider):
    """Has the model make one call, and returns what it was told."""

    def run(name, *flags, **arguments):
        provider.script(call(name, **arguments))
        run.json = camer("ask", "Go on.", "--json", *flags).json
        return provider.tool_results()[-1]

    return run


def test_reading_inside_the_folder_is_free(use):
    Path("src").mkdir()
    Path("src/app.py").write_text("".join(f"line {n} of the app\n" for n in range(1, 1001)))
    assert use("list_files") == "src/"
    assert use("list_files", glob="**/*.py") == "src/app.py"
    assert use("search_files", pattern=r"LINE 77\b") == "src/app.py:77: line 77 of the app"
    following = int(use("read_file", path="src/app.py").rpartition("line=")[2].strip(")]"))
    assert use("read_file", path="src/app.py", line=following).startswith(f"line {following} of")


@pytest.mark.parametrize("path", [".env", "keys/id_rsa", "deploy_key", "../outside.txt", "link.txt", "up/outside.txt"])
def test_secrets_and_the_outside_need_approval(use, path):
    Path("keys").mkdir()
    for name in (".env", "keys/id_rsa", "../outside.txt"):
        Path(name).write_text("swordfish")
    Path("deploy_key").write_text("-----BEGIN OPENSSH PRIVATE KEY-----\n-----END OPENSSH PRIVATE KEY-----\nswordfish")
    Path("link.txt").symlink_to("../outside.txt")
    Path("up").symlink_to("..")
    assert use("read_file", path=path).startswith("Refused")
    assert [each["tool"] for each in use.json["refusals"]] == ["read_file"]
    assert use("edit_file", "--allow", "edit_file", path=path, old="guess", new="x").startswith("Refused")
    assert "swordfish" not in use("search_files", pattern="sword")
    assert "swordfish" in use("read_file", "--allow", "read_file", path=path)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("write_file", {"path": "made", "content": "x"}), ("shell", {"command": "touch made"})],
)
def test_with_no_terminal_the_answer_is_no_unless_granted(use, configure, name, arguments):
    assert use(name, **arguments).startswith("Refused")
    assert not Path("made").exists()
    for flags in (["--allow", name], ["--yes"]):
        use(name, *flags, **arguments)
        Path("made").unlink()
    configure(allow=[name])
    use(name, **arguments)
    assert (Path("made").exists(), use.json["refusals"]) == (True, [])


@pytest.mark.parametrize("path", ["../escaped", "up/escaped", "dangling", ".git/hooks/pre-commit", ".env"])
def test_allowing_writes_allows_them_only_to_ordinary_files_of_the_folder(use, path):
    Path("up").symlink_to("..")
    Path("dangling").symlink_to("../escaped")
    assert use("write_file", "--allow", "write_file", path=path, content="x").startswith("Refused")
    assert not Path(path).exists()
    use("write_file", "--allow", use.json["refusals"][0]["allow"], path=path, content="x")
    assert Path(path).read_text() == "x"


def test_an_edit_keeps_line_ends_and_mode_and_changes_nothing_when_unsure(use):
    script = Path("run.bat")
    script.write_bytes(b"one\r\ntwo\r\ncaf\xe9 two\r\n")
    script.chmod(0o750)
    assert "more than once" in use("edit_file", "-y", path="run.bat", old="two", new="2")
    assert "not in the file" in use("edit_file", "-y", path="run.bat", old="three", new="3")
    use("edit_file", "-y", path="run.bat", old="one\ntwo", new="1\n2\n3")
    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"1\r\n2\r\n3\r\ncaf\xe9 two\r\n", 0o750)
    assert list(Path().iterdir()) == [script]


@given(*[st.text("ab\\1\n", max_size=8)] * 4, st.sampled_from(["\n", "\r\n"]))
def test_an_edit_is_a_plain_replacement_in_either_line_end(before, old, new, after, end):
    old = f"{old}X"
    text, wanted = (f"{before}{middle}{after}\n".replace("\n", end).encode() for middle in (old, new))
    assert replace_once(text, old, new) == wanted


def test_binary_files_and_pipes_are_reported(use):
    Path("photo.jpg").write_bytes(b"\xff\xd8\0\0" * 10)
    os.mkfifo("pipe")
    assert "binary file of 40 bytes" in use("read_file", path="photo.jpg")
    assert "binary output" in use("shell", "-y", command="cat photo.jpg")
    assert "not a regular file" in use("read_file", path="pipe")
    assert use("search_files", pattern="x") == "(no output)"


def test_a_command_gets_no_keys_and_no_input_and_its_output_is_bounded(use, monkeypatch, store):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert use("shell", "-y", command='read line; echo "[$OPENAI_API_KEY]"; exit 4') == "[]\n[exit code 4]"
    seen = use("shell", "-y", command="echo start; yes | head -c 100000000; echo end")
    assert (seen[:5], seen[-3:], len(seen) < 8_000) == ("start", "end", True)
    assert store.stat().st_size < 1_000_000


def test_a_refusal_among_parallel_calls_leaves_every_call_a_result(camer, provider):
    Path("a.txt").write_text("A")
    provider.script(Say(calls=[("shell", {"command": "ls"}), ("read_file", {"path": "a.txt"})]))
    assert "Refused shell: ls" in camer("ask", "Look.").err
    assert [text[:7] for text in provider.tool_results()] == ["Refused", "A"]


def test_the_terminal_shows_the_exact_change_and_remembers_a_grant_for_the_session(provider):
    Path("a.txt").write_text("old line\n")
    provider.script(
        call("edit_file", path="a.txt", old="old", new="new"),
        call("shell", command="touch refused"),
        call("shell", command="touch first"),
        call("shell", command="touch second"),
        "All done.",
    )
    with Terminal("ask", "Go on.") as terminal:
        for asked, (shown, answer) in enumerate(
            (("+new line", "y"), ("  touch refused", ""), ("  touch first", "s")), 1
        ):
            terminal.see(shown)
            terminal.see("Allow?", times=asked)
            terminal.child.send(f"{answer}\r")
        assert terminal.exit_code() == 0
    assert sorted(each.name for each in Path().iterdir()) == ["a.txt", "first", "second"]
    assert Path("a.txt").read_text() == "new line\n"


def test_a_file_that_changes_while_the_user_decides_is_left_alone(provider):
    async def approve(_):
        Path("a.txt").write_text("the user's own edit")
        return "once"

    provider.script(call("write_file", path="a.txt", content="the model's"))
    with Agent(approve=approve) as agent:
        agent.ask("Go on.")
    assert Path("a.txt").read_text() == "the user's own edit"


class _Site(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.visits += 1
        route, _, target = self.path.partition("?")
        self.send_response(302 if target else 200)
        self.send_header("Location", target)
        self.send_header("Content-Type", "text/html" if route == "/page" else "text/plain")
        self.end_headers()
        try:
            self.wfile.write(b"<script>hidden()</script><h1>Tides</h1><p>High at <a href='/t'>noon</a>.</p>")
            while route == "/endless":
                self.wfile.write(b"more " * 10_000)
        except OSError:
            pass


@pytest.fixture
def sites():
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Site) for _ in range(2)]
    for server in servers:
        server.visits, server.host = 0, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield servers
    for server in servers:
        server.shutdown()
        server.server_close()


def test_fetch_url_keeps_to_what_was_approved(use, sites):
    first, second = sites
    assert use("fetch_url", url=f"http://{first.host}/page").startswith("Refused")
    assert first.visits == 0
    granted = ("--allow", f"fetch_url:{first.host}")
    assert use("fetch_url", *granted, url=f"http://{first.host}/go?/page") == "Tides\nHigh at noon (/t)."
    for flags in (granted, ("--allow", "fetch_url")):
        assert use("fetch_url", *flags, url=f"http://{first.host}/go?http://{second.host}/page").startswith("Refused")
    assert second.visits == 0
    Path("a.txt").write_text("swordfish")
    for url in (Path("a.txt").absolute().as_uri(), f"http://{first.host}/go?{Path('a.txt').absolute().as_uri()}"):
        assert "only http and https" in use("fetch_url", "-y", url=url)
    assert use("fetch_url", "-y", url=f"http://{first.host}/endless").endswith("[cut at 2,000,000 bytes]")


OWN_TOOLS = '''
import time
from os.path import join

def convert(amount: float, currency: str = "EUR") -> dict:
    """Convert money."""
    return {currency: amount * 2}

def broken():
    raise KeyError("rate")

def slow():
    time.sleep(30)

def huge():
    return "x" * 100_000_000
'''


def test_the_users_own_tools(use, provider, configure, home):
    configure(tool_modules=["mine.py"], tools=["convert", "broken", "slow", "huge"], tool_timeout=0.5)
    (home / "mine.py").write_text(OWN_TOOLS)
    assert use("convert", amount=2).startswith("Refused")
    assert json.loads(use("convert", "--allow", "convert", amount=2)) == {"EUR": 4}
    schemas = [each["function"] for each in provider.requests[-1]["tools"]]
    assert (len(schemas), schemas[0]["parameters"]["required"]) == (4, ["amount"])
    assert use("broken", "-y") == "Error: KeyError: 'rate'"
    assert "timed out" in use("slow", "-y")
    assert len(use("huge", "-y")) < 8_000


def test_a_wrong_tool_or_module_is_named(camer, provider, configure):
    assert "Did you mean 'shell'" in camer("ask", "Hi", "--allow", "shel", code=2).err
    configure(tool_modules=["absent.py"])
    assert "absent.py" in camer("ask", "Hi", code=2).err


@pytest.mark.xdist_group("mcp")  # groups start first, and this wait should not end the run
@pytest.mark.heavy
def test_mcp_servers_that_are_missing_hang_or_die_leave_the_rest_working(provider, configure):
    servers = {name: {"command": sys.executable, "args": [MCP_SERVER]} for name in ("sums", "frail")}
    servers["absent"] = {"command": "./no-such-server"}
    servers["mute"] = {"command": "sleep", "args": ["600"]}
    configure(mcp_servers=servers, tool_timeout=10)
    calls = [("frail__die", {}), ("frail__add", {"a": 1, "b": 1}), ("sums__hang", {}), ("sums__add", {"a": 2, "b": 3})]
    provider.script(Say(calls=calls))
    _, err = finish(Forked("ask", "Add.", "--allow", "sums__*,frail__*"))
    assert "'absent'" in err
    assert "'mute': no answer in 10 s" in err
    died, dead, hung, added = provider.tool_results()
    assert ("'frail' failed" in died, "'frail' failed" in dead, "timed out" in hung) == (True, True, True)
    assert added.startswith("5 from process")
    wait_until(lambda: not is_running(added.split()[-1]))


@pytest.mark.xdist_group("mcp")
def test_an_mcp_server_over_http(use, configure):
    port = free_port()
    with subprocess.Popen([sys.executable, MCP_SERVER, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            configure(mcp_servers={"web": {"url": f"http://127.0.0.1:{port}/mcp"}})
            assert use("web__add", a=2, b=3).startswith("Refused")
            assert use("web__add", "--allow", "web__add", a=2, b=3).startswith("5 ")
        finally:
            server.kill()
