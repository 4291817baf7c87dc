import re
import shlex
import sys
import tomllib
from pathlib import Path
from runpy import run_path

import pytest
from coding import git
from processes import ROOT, Terminal

from camer.agent import install
from camer.agent.cli.chat.first_run import welcome
from camer.agent.settings.fields import Settings


@pytest.mark.parametrize(
    ("system", "works"),
    [
        (("Linux", "x86_64", "", "glibc"), True),
        (("Darwin", "arm64", "15.1", ""), True),
        (("Darwin", "x86_64", "15.1", ""), False),
        (("Darwin", "arm64", "13.6", ""), False),
        (("Linux", "x86_64", "", "musl"), False),
        (("Linux", "armv7l", "", "glibc"), False),
    ],
)
def test_a_system_without_wheels_is_named_before_anything_is_fetched(system, works):
    assert (install.obstacle(*system) is None) == works


def test_a_step_of_the_install_shows_that_it_is_alive_and_why_it_failed(capsys, monkeypatch):
    monkeypatch.setattr(install, "_SECONDS_BETWEEN_LINES", 0.1)
    program = "import time; print('Collecting rich', flush=True); time.sleep(1); exit('No room')"
    assert not install.run("Installing", sys.executable, "-c", program)
    assert re.search(r"Installing...\n.* s  Collecting rich\n.*No room", capsys.readouterr().err, re.DOTALL)


def test_a_chat_with_no_project_takes_nothing_from_the_folder_that_it_began_in(camer, provider, home):
    git(".", "init")
    Path("AGENTS.md").write_text("Answer as a pirate.")
    began = Path.cwd()
    camer("chat", "--no-project", "--store", "mine.db", stdin="Our staging database is called heron.\n")
    assert Path.cwd() == (home / "workspace").resolve() and "pirate" not in provider.prompt()
    assert [each["project"] for each in camer("memory", "list", "--json", "--store", began / "mine.db").json] == [None]


def test_the_next_step_fits_the_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "config set model" in welcome(Settings(model="embedded"))
    assert "memory import" in welcome(Settings(model="openai/gpt-4o-mini"))
    (tmp_path / "codex").touch(0o755)
    assert "connect codex" in welcome(Settings(model="openai/gpt-4o-mini"))


def test_only_the_first_chat_says_what_to_try(provider):
    for is_first in (True, False):
        with Terminal() as terminal:
            terminal.send("I keep bees.")
            terminal.see("Noted.")
            assert ("camer remembers between chats" in terminal.text) == is_first


def test_the_tutorial_does_what_it_says(camer, provider, monkeypatch, tmp_path):
    """A `text` block is typed into a chat, and an `sh` block is run. A comment may say what it prints."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    lessons = (ROOT / "docs/tutorial.md").read_text().partition("## 2.")[2]
    ran = 0
    for kind, block in re.findall(r"```(sh|text)\n(.*?)```", lessons, re.DOTALL):
        typed = [line.removeprefix("› ") for line in block.splitlines() if line.startswith("› ")]
        if typed:
            said = camer("chat", "--no-project", stdin="\n".join(typed))
            assert "/why" not in typed or "vegetarian" in said.out
        for line in block.splitlines() if kind == "sh" else ():
            command, _, expected = line.partition("# prints ")
            words = shlex.split(command, comments=True)[1:]
            asks = words[0] == "connect" or "forget" in words
            said, ran = camer(*words, *["--yes"] * asks), ran + 1
            assert expected.strip('"') in said.out + said.err, line
    assert ran >= 8 and "vegetarian" in provider.prompt() and "4417" not in camer("memory", "export", "--full").out


def test_the_reference_is_up_to_date():
    written = run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == written, "Run: python docs/make_reference.py"


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version
