import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from forking import Forked
from processes import CAMER, ROOT, finish, spawn, wait_until
from provider import Say

PACKAGES = ("agent", "memory", "prompts", "tools")


@pytest.mark.heavy
def test_eight_processes_share_a_new_store_and_the_next_one_recalls_them(provider, camer):
    facts = [f"Locker {number} holds the spare {thing}." for number, thing in enumerate("abcdefgh")]
    for process in [Forked("ask", fact) for fact in facts]:
        assert finish(process)[0] == "Noted.\n"
    assert {session["first_message"] for session in camer("sessions", "--json").json} == set(facts)
    assert set(facts) <= {record["text"] for record in camer("memory", "list", "--json").json}
    assert camer("memory", "stats", "--json").json["clock"] == camer("cost", "--json").json["calls"] == 8
    camer("ask", "What does locker 5 hold?")
    assert facts[5] in provider.prompt()


def test_ctrl_c_exits_130_and_the_call_is_still_counted(provider, camer):
    provider.script(Say("Once upon a time", ending="stall"))
    process = Forked("ask", "Tell me a story about otters.")
    assert process.stdout.read(16) == "Once upon a time"
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert [turn["status"] for turn in camer("sessions", "show", "--json").json["turns"]] == ["interrupted"] * 2
    assert camer("cost", "--json").json["estimated_calls"] == 1
    assert "Once upon" not in camer("memory", "list").out


def test_kill_9_during_a_reply_keeps_the_message(provider, camer):
    provider.script(Say("Once", ending="stall"))
    process = Forked("ask", "Tell me a story about otters.")
    wait_until(lambda: provider.requests)
    process.kill()
    process.communicate()
    assert "otters" in camer("sessions", "show").out
    camer("doctor")


def test_help_imports_no_model_library():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", CAMER, "--help"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in run.stderr.splitlines()}
    heavy = "litellm openai torch transformers sentence_transformers keybert yake sklearn onnxruntime numpy tiktoken"
    assert "typer" in imported
    assert not imported & set(heavy.split())


def test_the_shell_completes_commands():
    asked = {"_CAMER_COMPLETE": "complete_bash", "COMP_WORDS": "camer memory se", "COMP_CWORD": "2"}
    assert finish(spawn(env=os.environ | asked))[0].split() == ["search"]


@pytest.mark.heavy
def test_the_wheel_holds_every_file_and_runs_from_any_folder(provider, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"camer/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    (wheel,) = (source / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", site, wheel], check=True
    )

    # -S leaves out the editable install's hook, so only the wheel can supply camer.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    command = [sys.executable, "-S", site / "bin" / "camer", "ask", "Hello there."]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "Noted.\n"), run.stderr
