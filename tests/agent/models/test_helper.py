"""The process that keeps litellm loaded. Starting one takes seconds, so these tests share it where they can."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from claude import Claude
from processes import ROOT, finish, is_running, spawn, wait_until
from provider import Fail, Provider, Say, call

from camer.agent.models.helper import IS_SUPPORTED, await_helper, helper_status, stop_helper
from camer.agent.settings.fields import ModelSettings

pytestmark = [pytest.mark.skipif(not IS_SUPPORTED, reason="the helper needs Linux"), pytest.mark.xdist_group("helper")]

FIRST_KEY = "key-of-the-first-caller"
SETTINGS = ModelSettings(model="openai/gpt-4o-mini")


class Helper:
    def __init__(self, runtime):
        self.runtime = runtime
        self.process = None

    def start(self):
        with closing(Provider()) as provider:
            own = {"CAMER_API_BASE": provider.url, "CAMER_HOME": str(self.runtime), "OPENAI_API_KEY": FIRST_KEY}
            assert ask("Hello.", "-m", SETTINGS.model, "--no-memory", **own)[0] == "Noted.\n"
        pid = await_helper(self.runtime)
        assert pid
        self.process = psutil.Process(pid)

    def serving(self, reply):
        """That reply, if the helper is making the call."""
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
    if not await_helper(shared.runtime):
        shared.start()
    return shared


def start_ask(*arguments, **variables):
    return spawn("ask", *arguments, env=os.environ | {"CAMER_HELPER_MINUTES": "2"} | variables)


def ask(*arguments, code=0, **variables):
    return finish(start_ask(*arguments, **variables), code)


def status_in_a_new_process(before="", **variables):
    program = f"""{before}
from camer.agent.models.helper import ModelSettings, helper_status
print(helper_status(ModelSettings(model="openai/gpt-4o-mini")))"""
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables, text=True)


def test_requests_and_results_are_the_same_with_and_without_it(helper, provider, camer, tmp_path):
    Path("note.txt").write_text("The gate is green.")
    reading = {"index": 0, "id": "call_1", "function": {"name": "read_file", "arguments": '{"path": "note.txt"}'}}
    replies = [Fail(429, "Slow down.", {"Retry-After": 0}), Say(deltas=[{"tool_calls": [reading]}]), "It is grün."]
    arguments = ("What colour is the gate?", "--json", "--session", "gate")
    provider.script(*map(helper.serving, replies), *replies)
    out, err = ask(*arguments, "--store", tmp_path / "helped.db")
    alone = camer("ask", *arguments, "--store", tmp_path / "alone.db")
    assert (json.loads(out), err) == (alone.json, alone.err)
    assert (alone.json["answer"], alone.json["usage"]["prompt_tokens"]) == ("It is grün.", 2_000)
    assert provider.requests[:3] == provider.requests[3:]
    assert provider.headers[:3] == provider.headers[3:]


def test_claude_gets_its_thinking_back_at_each_step(helper):
    Path("note.txt").write_text("The gate is green.")
    with closing(Claude()) as claude:
        claude.script(*map(helper.serving, [*[call("read_file", path="note.txt")] * 2, "Green."]))
        own = {"CAMER_API_BASE": claude.url, "ANTHROPIC_API_KEY": "made-up"}
        assert ask("Read it twice.", "-m", "anthropic/claude-opus-5-5", "--no-memory", **own)[0] == "Green.\n"
    assert (claude.thoughts_read, claude.rejections) == ([0, 1, 2], [])
    assert not any("thinking" in request for request in claude.requests)  # none was taken for stale


def test_errors_are_the_same_with_and_without_it(helper, provider, camer, monkeypatch):
    provider.script(helper.serving(refusal := Fail(401, "Wrong key.")), refusal)
    assert ask("Hello.", "--no-memory", code=1)[1] == camer("ask", "Hello.", "--no-memory", code=1).err
    assert len(provider.requests) == 2
    monkeypatch.delenv("CAMER_API_BASE")
    arguments = ("Hello.", "--no-memory", "-m", "nonesuch")
    assert ask(*arguments, code=1)[1] == camer("ask", *arguments, code=1).err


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
            callers.append(start_ask("Hi.", "--no-memory", "-m", SETTINGS.model, OPENAI_BASE_URL=server.url, **key))
        assert [finish(each)[0] for each in callers] == ["Noted.\n"] * 2
    sent = [
        value
        for each in keyed.headers + keyless.headers
        for name, value in each.items()
        if name.lower() == "authorization"
    ]
    assert sent == ["Bearer second", "Bearer none"]


def test_between_calls_it_has_nothing_of_a_caller(helper, provider):
    provider.script(helper.serving(call("shell", command="touch waiting; until [ -e go ]; do sleep 0.05; done")))
    process = start_ask("Wait for me.", "--no-memory", "--allow", "shell")
    wait_until(Path("waiting").exists)
    wait_until(lambda: not helper.process.children())
    Path("go").touch()
    finish(process)
    assert not any(FIRST_KEY in value or "CAMER" in name for name, value in helper.process.environ().items())
    assert (helper.process.cwd(), helper.process.num_threads(), helper.process.terminal()) == ("/", 1, None)
    (folder,) = helper.runtime.glob("camer-helper-*")
    assert [each.stat().st_mode & 0o777 for each in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_ctrl_c_ends_the_providers_call_and_it_is_still_counted(helper, provider, camer):
    provider.script(helper.serving(Say("Once upon a time", ending="drip")))
    process = start_ask("Tell me a story about otters.")
    assert process.stdout.read(16) == "Once upon a time"
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    wait_until(lambda: provider.hang_ups and not helper.process.children())
    assert camer("cost", "--json").json["estimated_calls"] == 1


def test_doctor_says_whether_it_runs(helper, provider, camer, monkeypatch):
    def detail():
        return {each["name"]: each["detail"] for each in camer("doctor", "--json").json["checks"]}["helper"]

    assert detail() == "not used: helper_minutes is 0"
    monkeypatch.delenv("CAMER_HELPER_MINUTES")
    assert detail() == f"running as process {helper.process.pid}"


def test_it_is_not_used_where_a_call_would_differ(helper, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2030-01-01")
    assert "has another OPENAI_API_VERSION; the next ask starts another" in helper_status(SETTINGS)
    monkeypatch.setenv("LITELLM_USER_AGENT", "mine")
    assert helper_status(SETTINGS).startswith("not used: LITELLM_USER_AGENT is set")


def test_it_is_not_used_from_a_sandbox(helper):
    no_new_privileges = "import ctypes; ctypes.CDLL(None).prctl(38, 1, 0, 0, 0)"
    assert status_in_a_new_process(no_new_privileges) == "not used: this command runs in a sandbox\n"


def test_a_job_of_low_priority_does_not_share_it(helper):
    assert status_in_a_new_process("import os; os.nice(5)").startswith("none is running")


def test_it_is_not_used_by_other_code(helper, tmp_path):
    assert status_in_a_new_process().startswith("running")
    assert "runs other code" in status_in_a_new_process(PYTHONPATH=f"{os.environ.get('PYTHONPATH', '')}:{tmp_path}")


def test_editing_a_file_makes_another_version(tmp_path):
    for package in ("agent", "memory", "tools"):
        shutil.copytree(ROOT / package, tmp_path / "camer" / package)
    command = [sys.executable, "-c", "from camer.agent.models.helper.address import *; print(code_version())"]
    versions = []
    for addition in ("", "", "# edited\n"):
        with (tmp_path / "camer/agent/models/model.py").open("a") as source:
            source.write(addition)
        versions.append(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}))
    assert versions[0] == versions[1] != versions[2]


def test_a_folder_that_others_can_enter_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    (folder := tmp_path / f"camer-helper-{os.geteuid()}").mkdir()
    folder.chmod(0o755)
    assert helper_status(SETTINGS) == f"not used: {folder} is not yours alone"


def test_turned_off_it_is_neither_looked_for_nor_started(provider, tmp_path):
    assert ask("Hello.", "--no-memory", CAMER_HELPER_MINUTES="0", XDG_RUNTIME_DIR=str(tmp_path))[0] == "Noted.\n"
    assert not list(tmp_path.glob("camer-helper-*"))


def test_a_call_that_dies_with_the_helper_is_a_fault_like_any_other(helper, provider):
    def kill_the_call(_):
        for child in helper.process.children():
            child.kill()
        return "Lost."

    provider.script(kill_the_call)
    _, err = ask("Hello.", "--no-memory", CAMER_RETRIES="0", code=1)
    assert "helper stopped" in err
    assert len(provider.requests) == 1


def test_a_stopped_helper_is_passed_over_and_its_successor_ends_when_idle(helper, provider):
    helper.process.suspend()
    try:
        assert ask("Hello.", "--no-memory", CAMER_HELPER_MINUTES="0.01")[0] == "Noted.\n"
    finally:
        helper.process.resume()
    assert len(provider.requests) == 1
    successor = await_helper(helper.runtime)
    assert successor not in (None, helper.process.pid)
    wait_until(lambda: not is_running(helper.process.pid) and not is_running(successor))
    assert not list(helper.runtime.glob("camer-helper-*/*"))


def test_a_dead_helpers_socket_is_taken_over(tmp_path):
    from camer.agent.models.helper.address import Address

    with closing(Address.open(str(tmp_path))) as address:
        with address.claim(replacing=False), pytest.raises(FileExistsError):
            address.claim(replacing=False)
        assert address.path.exists()
        assert await_helper(tmp_path) is None
        with address.claim(replacing=False) as listener:
            assert listener.getsockname() == str(address.path)


def test_it_ends_when_told_to_while_it_forks_for_a_caller(helper):
    stop_helper(helper.runtime)  # which calls it first, to learn its process
    wait_until(lambda: not is_running(helper.process.pid))
    assert not list(helper.runtime.glob("camer-helper-*/*"))
