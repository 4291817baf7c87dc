"""The process that runs short commands warm. Starting one takes seconds, so these tests share it where they can."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pexpect
import psutil
import pytest
from processes import CAMER, PATIENCE, ROOT, Terminal, finish, is_running, spawn, wait_until
from provider import Fail, Provider, Say, call

from camer.agent.bench.speed.processes import await_helper, stop_helper

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="they read /proc"),
    pytest.mark.xdist_group("helper"),
    pytest.mark.heavy,
]

FIRST_KEY, MODEL = "key-of-the-first-caller", "openai/gpt-4o-mini"


class Helper:
    def __init__(self, runtime):
        self.runtime, self.process = runtime, None

    def start(self, **variables):
        warm("memory", "list", CAMER_HOME=str(self.runtime), OPENAI_API_KEY=FIRST_KEY, **variables)
        self.process = psutil.Process(await_helper(self.runtime) or -1)

    def serving(self, reply):
        """That reply, if the helper is running the command."""
        return lambda _: reply if self.process.children() else Fail(400, "The helper was not used.")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    # Longer than the path of a socket may be.
    (runtime := tmp_path_factory.mktemp("run") / ("deep" * 30)).mkdir()
    yield Helper(runtime)
    stop_helper(runtime)


@pytest.fixture
def helper(shared, home, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(shared.runtime))
    monkeypatch.setenv("CAMER_HELPER_MINUTES", "5")
    if not await_helper(shared.runtime):
        shared.start()
    return shared


def warm(*arguments, code=0, **variables):
    return finish(spawn(*arguments, env=os.environ | variables), code)


def status(before="", **variables):
    program = f"{before}\nfrom camer.agent.helper.client import *\nprint(hand_over(['camer', 'ask'], only_asks=True))"
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables, text=True).strip()


def test_requests_and_results_are_the_same_with_and_without_it(helper, provider, camer, tmp_path):
    Path("note.txt").write_text("The gate is green.")
    reading = {"index": 0, "id": "call_1", "function": {"name": "read_file", "arguments": '{"path": "note.txt"}'}}
    replies = [Fail(429, "Slow down.", {"Retry-After": 0}), Say(deltas=[{"tool_calls": [reading]}]), "It is grün."]
    arguments = ("ask", "What colour is the gate?", "--json", "--session", "gate")
    provider.script(*map(helper.serving, replies), *replies)
    out, err = warm(*arguments, "--store", tmp_path / "helped.db")
    alone = camer(*arguments, "--store", tmp_path / "alone.db")
    assert (json.loads(out), err, alone.json["answer"]) == (alone.json, alone.err, "It is grün.")
    assert (provider.requests[:3], provider.headers[:3]) == (provider.requests[3:], provider.headers[3:])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("memory", "search", "bees"), 0),
        (("memory", "show", "99"), 1),
        (("memory", "nonsense"), 2),
        (("sessions",), 0),
        (("cost", "--since", "never"), 2),
        (("ask", "Hello.", "-m", "nonesuch", "--no-memory"), 1),
    ],
)
def test_output_and_exit_codes_are_the_same(helper, camer, arguments, code):
    camer("memory", "add", "I keep bees.")
    assert warm(*arguments, code=code) == warm(*arguments, code=code, CAMER_HELPER_MINUTES="0")


def test_the_client_imports_next_to_nothing_and_a_hook_works(helper, camer):
    camer("memory", "pin", "Answer in British English.")
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "one", "cwd": "."})
    command = [sys.executable, "-X", "importtime", CAMER, "hook", "codex"]
    done = subprocess.run(command, input=event, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "British" in done.stdout and not imported & {"typer", "pydantic", "camer.memory"}


def test_it_takes_on_the_callers_folder_umask_zone_limits_and_priority(helper, provider):
    provider.script(helper.serving(call("shell", command="pwd; umask; ulimit -n; nice; echo $MARK")))
    line = f"umask 027; ulimit -n 333; TZ=Etc/GMT-14 MARK=otter nice -n 7 '{CAMER}' ask Look. --allow shell"
    subprocess.run(line, shell=True, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    assert (
        "\n".join([str(Path.cwd()), "0027", "333", str(min(os.nice(0) + 7, 19)), "otter"]) in provider.tool_results()[0]
    )
    assert "+14:00" in warm("memory", "list", "--json")[0]


def test_two_callers_at_once_each_have_their_own_key_and_address(helper):
    both = threading.Barrier(2, timeout=60)

    def once_both_have_called(request):
        reply = helper.serving("Noted.")(request)
        both.wait()
        return reply

    with closing(Provider()) as keyed, closing(Provider()) as keyless:
        callers = []
        for server, key in ((keyed, {"OPENAI_API_KEY": "second"}), (keyless, {})):
            server.script(once_both_have_called)
            own = os.environ | {"OPENAI_BASE_URL": server.url, **key}
            callers.append(spawn("ask", "Hi.", "--no-memory", "-m", MODEL, env=own))
        assert [finish(each)[0] for each in callers] == ["Noted.\n"] * 2
    sent = [value for each in keyed.headers + keyless.headers for value in each.values() if value.startswith("Bearer")]
    assert sent == ["Bearer second", "Bearer none"]


def test_between_commands_it_has_nothing_of_a_caller(helper, provider, home):
    warm("ask", "The safe is behind the otter painting.")
    wait_until(lambda: not helper.process.children())
    assert not any(FIRST_KEY in value or "CAMER" in name for name, value in helper.process.environ().items())
    assert (helper.process.cwd(), helper.process.num_threads(), helper.process.terminal()) == ("/", 1, None)
    assert not any(str(home) in each.path or "memory.db" in each.path for each in helper.process.open_files())
    assert [each.stat().st_mode & 0o777 for each in helper.runtime.glob("camer-helper-*")] == [0o700]


def test_ctrl_c_ends_the_providers_call_and_it_is_still_counted(helper, provider, camer):
    provider.script(helper.serving(Say("Once upon a time", ending="drip")))
    process = spawn("ask", "Tell me a story about otters.")
    assert process.stdout.read(16) == "Once upon a time"
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    wait_until(lambda: provider.hang_ups and not helper.process.children())
    assert camer("cost", "--json").json["estimated_calls"] == 1


def test_it_asks_for_approval_at_the_callers_terminal(helper, provider):
    provider.script(helper.serving(call("shell", command="touch made")), "It is **made**.")
    with Terminal("ask", "Make it.", cold=True) as terminal:
        terminal.see("Allow?")
        terminal.child.send("y\r")
        assert terminal.exit_code() == 0
    assert Path("made").exists() and "\x1b[1mmade" in terminal.raw


def test_ctrl_z_stops_the_command_a_question_waits_for_the_foreground_and_a_kill_ends_it(helper, provider):
    go = threading.Event()
    provider.script(lambda _: go.wait(PATIENCE) and call("shell", command="touch made"))
    with closing(pexpect.spawn("bash", ["--norc", "-i", "-b"], timeout=PATIENCE)) as shell:
        shell.sendline(f"'{CAMER}' ask 'Make it.'")
        wait_until(lambda: provider.requests)
        [copy] = helper.process.children()
        shell.sendcontrol("z")
        shell.expect("Stopped")
        wait_until(lambda: copy.status() == psutil.STATUS_STOPPED)
        shell.sendline("bg")
        go.set()
        shell.expect("Stopped")
        shell.sendline("fg")
        shell.expect("Allow")
        copy.suspend()
        psutil.Process(shell.pid).children()[0].kill()
        wait_until(lambda: not is_running(copy.pid))
    assert not Path("made").exists()


def test_a_command_that_dies_there_is_not_run_again(helper, provider):
    provider.script(lambda _: [child.kill() for child in helper.process.children()] and "Lost.")
    assert "helper process died" in warm("ask", "Hello.", "--no-memory", code=1)[1]
    assert len(provider.requests) == 1


def test_doctor_says_whether_it_runs_and_a_config_can_turn_it_off(helper, provider, camer, configure, monkeypatch):
    def detail():
        return {each["name"]: each["detail"] for each in camer("doctor", "--json").json["checks"]}["helper"]

    assert detail() == f"running as process {helper.process.pid}"
    monkeypatch.delenv("CAMER_HELPER_MINUTES")
    configure(helper_minutes=0)
    assert (detail(), status()) == ("not used: helper_minutes is 0", "helper_minutes is 0")


def test_it_is_not_used_where_a_command_would_differ(helper):
    assert status(LANG="de_DE.UTF-8", PATH="/bin", NO_COLOR="1", HF_HUB_ETAG_TIMEOUT="3").startswith("running")
    assert status(LITELLM_USER_AGENT="mine") == "it was started with another LITELLM_USER_AGENT"
    assert status("import ctypes; ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)") == "this command runs in a sandbox"


def test_a_sandboxed_caller_that_skips_its_own_check_is_not_served(helper):
    program = """import ctypes, socket
from camer.agent.helper.address import Address
address = Address()
ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)
(connection := socket.socket(socket.AF_UNIX)).connect(address.socket)
print(connection.recv(1))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "b''\n"


def test_editing_a_file_makes_another_version(tmp_path):
    for package in ("agent", "memory", "prompts", "tools"):
        shutil.copytree(ROOT / package, tmp_path / "camer" / package)
    program = """from camer.agent.cli.warm import _code_version
before = _code_version()
print(before == _code_version(), open("camer/prompts/pins.jinja", "a").write("x"), before == _code_version())"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=tmp_path) == b"True 1 False\n"


def test_a_folder_that_others_can_enter_is_not_used(tmp_path):
    (folder := tmp_path / f"camer-helper-{os.geteuid()}").mkdir()
    folder.chmod(0o755)
    assert status(XDG_RUNTIME_DIR=str(tmp_path)) == f"{folder} is not yours alone"


def test_turned_off_it_is_neither_looked_for_nor_started(tmp_path):
    warm("sessions", XDG_RUNTIME_DIR=str(tmp_path))
    assert not list(tmp_path.glob("camer-helper-*"))


def test_a_stuck_helper_gets_one_successor_from_many_commands_and_that_ends_when_idle(helper, camer):
    def helpers():
        running = (each for each in psutil.process_iter(["cmdline"]) if str(helper.runtime) in each.info["cmdline"])
        return [each.pid for each in running]

    helper.process.suspend()
    callers = [spawn("memory", "add", f"Locker {number} holds a spare key.") for number in range(6)]
    assert len({finish(each)[0] for each in callers}) == camer("memory", "stats", "--json").json["memories"] == 6
    successor = await_helper(helper.runtime)
    wait_until(lambda: helpers() == [successor])
    warm("sessions", CAMER_HELPER_MINUTES="0.01")
    wait_until(lambda: not is_running(successor))


def test_where_a_library_has_started_a_thread_a_spare_process_runs_one_command(helper, provider, tmp_path):
    stop_helper(helper.runtime)
    (tmp_path / "sitecustomize.py").write_text(
        "import threading, time; threading.Thread(target=time.sleep, args=(999,), daemon=True).start()"
    )
    path = {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(tmp_path)]))}
    helper.start(**path)
    provider.script(call("shell", command="echo $PPID"))
    assert warm("ask", "Who are you?", "--allow", "shell", **path)[0] == "Noted.\n"
    assert str(helper.process.pid) in provider.tool_results()[0]
    assert await_helper(helper.runtime) not in (None, helper.process.pid)
