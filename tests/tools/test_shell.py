import asyncio
import signal
import sys
from pathlib import Path

import pytest
from forking import Forked
from processes import Terminal, finish, is_running, wait_until
from provider import Say, call

from camer.agent import Agent
from camer.agent.events import CommandExited, CommandPrinted
from camer.tools import Refusal, ToolError
from camer.tools.approval import Approvals
from camer.tools.folder import Folder
from camer.tools.shell import shell_tool

SLEEPER = "sh -c 'echo $$ >> pids; exec sleep 600'"
WRAPPERS = ("", "timeout 600", "setsid", "setsid -f", "env -i setsid", "nohup")
SCATTER = "".join(f"{wrapper} {SLEEPER} & " for wrapper in WRAPPERS) + "echo begun; wait"
needs_setsid = pytest.mark.skipif(sys.platform != "linux", reason="setsid and timeout come with Linux")


def shell(*commands):
    return Say(calls=[("shell", {"command": each}) for each in commands])


def pids():
    return Path("pids").read_text().split() if Path("pids").exists() else []


def test_a_pattern_on_the_command_line_allows_only_what_fits(camer, provider):
    provider.script(shell("echo a,b", "touch a && echo a,b", "echo a,b > c", "touch d; mkdir e"))
    camer("ask", "Go on.", "--allow", "shell:echo a,b", "--allow", "shell:touch *,write_file")
    assert [text[:7] for text in provider.tool_results()] == ["a,b", "a,b", "Refused", "Refused"]
    assert [each.name for each in Path().iterdir()] == ["a"]
    assert "not one simple command" in camer("ask", "Hi", "--allow", "shell:ls | wc", code=2).err


def test_a_session_grant_covers_the_prefix_or_else_the_exact_line(provider):
    asked = []

    async def approve(proposal):
        asked.append((proposal.detail, proposal.patterns))
        return Refusal("not that") if "rm" in proposal.detail else "session"

    provider.script(shell("echo a", "echo b", "env true", "env true", "env false", "echo a; rm b"))
    with Agent(approve=approve) as agent:
        agent.ask("Go on.")
    assert asked == [("echo a", ("echo *",)), ("env true", ()), ("env false", ()), ("echo a; rm b", ())]
    assert provider.tool_results()[-1].endswith('The user says: "not that"')


def test_the_terminal_names_the_prefix_and_passes_on_a_reason(provider):
    provider.script(shell("echo a", "touch b"))
    with Terminal("ask", "Go on.") as terminal:
        terminal.see("this session for `echo *`")
        terminal.child.send("s\r")
        terminal.see("`touch *`")
        terminal.child.send("no need for a file\r")
        assert terminal.exit_code() == 0
    assert "no need for a file" in provider.tool_results()[-1]
    assert not Path("b").exists()


def test_ctrl_c_at_the_question_returns_to_the_chat(provider):
    provider.script(shell("touch a"), "Still here.")
    with Terminal() as terminal:
        terminal.send("Go on.")
        terminal.see("Allow?")
        terminal.child.send("\x03")
        terminal.send("Hello?")
        terminal.see("Still here.")
    assert not Path("a").exists()


def test_output_arrives_while_the_command_runs(provider):
    async def follow(agent):
        async for event in agent.stream("Go on."):
            if isinstance(event, CommandPrinted | CommandExited):
                Path("seen").touch()
                yield event

    async def collect(agent):
        return [event async for event in follow(agent)]

    provider.script(shell("echo early; until [ -e seen ]; do sleep 0.05; done; printf late"))
    with Agent(allow=["shell"]) as agent:
        assert asyncio.run(collect(agent)) == [CommandPrinted(("early",)), CommandPrinted(("late",)), CommandExited(0)]


def test_calls_read_as_words_and_output_is_short_and_inert(camer, provider):
    provider.script(
        shell(r"printf '\033[31mred\033]0;title\a\n'; seq 1000; exit 3"),
        call("search_files", pattern="x", glob="*.py"),
        call("write_file", path="a.txt", content="long"),
        Say(calls=[("read_file", "{broken")]),
    )
    err = camer("ask", "Go on.", "-y").err
    assert "  │ red␛]0;title␇\n  │ 1\n" in err
    assert "more lines\n  │ 997\n  │ 998\n  │ 999\n  │ 1000\n  exit code 3\n" in err
    assert "→ Search files for x (glob: *.py)\n→ Write a.txt\n→ Read (arguments that cannot be read)" in err
    assert "│ 500" not in err


@needs_setsid
def test_no_child_outlives_a_timeout(camer, provider, configure):
    configure(tool_timeout=2)
    provider.script(shell(SCATTER))
    camer("ask", "Go on.", "-y")
    assert "timed out after 2 s, and was ended\nbegun" in provider.tool_results()[-1]
    assert pids()
    wait_until(lambda: not any(map(is_running, pids())))


@needs_setsid
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_no_child_outlives_an_interruption_and_earlier_jobs_are_left_alone(provider, how):
    provider.script(shell("until [ -e over ]; do sleep 0.1; done >/dev/null & echo $! > earlier", SCATTER))
    process = Forked("ask", "Go on.", "-y")
    try:
        wait_until(lambda: len(pids()) == len(WRAPPERS))
        process.send_signal(how)
        finish(process, 130)
        wait_until(lambda: not any(map(is_running, pids())))
        assert is_running(Path("earlier").read_text())
    finally:
        Path("over").touch()


def test_on_windows_the_tool_says_that_it_cannot_before_it_asks(monkeypatch):
    async def attempt():
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            await shell_tool(Folder(Path()), Approvals(), 1, ()).function("dir")

    with pytest.raises(ToolError, match="cannot run commands on Windows"):
        asyncio.run(attempt())
