"""Measures whole commands, each in a new process."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

import psutil

from ....memory import CamerError
from ....memory.base import offline
from ..filler import Chatter
from ..scratch import scratch_folder
from . import Figure, in_turn
from .processes import CAMER, await_helper, instant_model, peak_megabytes, run
from .stores import ledger_of, store_of

_SEARCHES, _ROUNDS = 11, 5
_NO_HELPER, _SEES_ALL = {"CAMER_HELPER_MINUTES": "0"}, {"CAMER_AGENTS_SEE": "all"}
_TARGETS = {"prompt hook": 0.07, "reply hook": 0.04, "memory search": 0.07, "ask": 0.12, "ask, with no helper": 1.4}
_GROUPINGS = ("day", "model", "session")


def cold_starts(folder: Path, small: int, large: int) -> Iterator[Figure]:
    chatter = Chatter(1)
    with scratch_folder() as home, instant_model(home) as warm:
        environment = warm | _NO_HELPER

        def against(measure: str, work: Callable[[int], object]) -> Figure:
            ours, theirs = in_turn([work, _importing("prompt_toolkit", environment)], 15)
            return Figure(measure, median(ours), "ms", "import prompt_toolkit", median(theirs), 2)

        shutil.copy(store_of(folder, small), home / "memory.db")
        yield against("camer --help", lambda _: run([*CAMER, "--help"], environment))
        yield against("camer chat, to its prompt", lambda _: _reach_the_prompt(environment))
        store = shutil.copy(store_of(folder, large), home / "large.db")
        peak = peak_megabytes([*CAMER, "ask", chatter.message(), "--store", str(store)], environment)
        yield Figure(f"peak memory of ask, {large:,}", peak, "MB", target=1_000)


def short_commands(folder: Path, size: int, other: Path | None) -> Iterator[Figure]:
    """Time short commands with the helper and without. `other` is another camer program, to time beside this one."""
    offline.keep_offline()  # or the bare import of litellm would also wait for the network
    with scratch_folder() as home, instant_model(home) as warm, scratch_folder() as others_home:
        shutil.copy(store_of(folder, size), home / "memory.db")
        sides = {"": _commands(CAMER, warm), ", with no helper": _commands(CAMER, warm | _NO_HELPER)}
        if other:
            environment = warm | _NO_HELPER | {"CAMER_HOME": str(others_home)}
            turns = ({"role": each["speaker"], "content": each["text"]} for each in Chatter().turns(size))
            run([str(other), "memory", "import", "-"], environment, "\n".join(map(json.dumps, turns)))
            sides[", the other camer with no helper"] = _commands([str(other)], environment)
        sides[""]["memory search"](0)
        helper = await_helper(home)
        named = {name + how: work for how, own in sides.items() for name, work in own.items()}
        *times, bare = map(median, in_turn([*named.values(), _importing("litellm", warm)], _ROUNDS, warm_up=0))
        for name, time in zip(named, times, strict=True):
            yield Figure(f"{name}, {size:,}", time, "ms", "import litellm", bare, _TARGETS.get(name))
        if helper:
            yield Figure(
                "the idle helper's memory", psutil.Process(helper).memory_info().rss / 10**6, "MB", target=1_000
            )


def _commands(program: Sequence[str], environment: Mapping[str, str]) -> dict[str, Callable[[int], object]]:
    chatter, session = Chatter(len(environment)), secrets.token_hex(4)

    def hook(name: str) -> Callable[[int], object]:
        def send(index: int) -> None:
            said = {"prompt": chatter.message(), "last_assistant_message": chatter.reply()}
            _hook({"hook_event_name": name, "session_id": f"{session}{index}", **said}, environment, program)

        return send

    return {
        "start hook": hook("SessionStart"),
        "prompt hook": hook("UserPromptSubmit"),
        "reply hook": hook("Stop"),
        "memory search": lambda _: run([*program, "memory", "search", chatter.message()], environment),
        "ask": lambda _: run([*program, "ask", chatter.message()], environment),
    }


def _importing(module: str, environment: Mapping[str, str]) -> Callable[[int], object]:
    return lambda _: run([sys.executable, "-c", f"import {module}"], environment)


def long_transcript(small: int, large: int) -> Iterator[Figure]:
    """Time the reply's hook on transcripts of these sizes in bytes. Tool output is most of each, as in real ones."""
    chatter = Chatter(1)
    with scratch_folder() as home, instant_model(home) as environment:

        def exchange() -> tuple[str, str, str]:
            output = [{"type": "tool_result", "content": "log line\n" * 1_000}]
            said = ("user", prompt := chatter.message()), ("user", output), ("assistant", reply := chatter.reply())
            lines = (json.dumps({"type": role, "message": {"content": content}}) for role, content in said)
            return prompt, reply, "".join(f"{line}\n" for line in lines)

        def sides(size: int) -> list[Callable[[int], object]]:
            file, event = home / f"{size}.jsonl", {"session_id": str(size)}
            file.write_text((lines := exchange()[2]) * (size // len(lines)), "utf-8")

            def send(name: str) -> None:
                _hook(event | {"hook_event_name": name, "transcript_path": str(file)}, environment)

            def prompt(_: int) -> None:
                event["prompt"], event["last_assistant_message"], lines = exchange()
                send("UserPromptSubmit")
                with file.open("a", encoding="utf-8") as transcript:
                    transcript.write(lines)

            return [prompt, lambda _: send("Stop")]

        _hook({"hook_event_name": "SessionStart", "session_id": "first"}, environment)
        await_helper(home)
        _, short, _, long = map(median, in_turn([*sides(small), *sides(large)], 7))
        yield Figure(f"hook Stop, a transcript of {large:,} bytes", long, "ms", f"of {small:,}", short, 1.2)


def _hook(event: Mapping[str, str], environment: Mapping[str, str], program: Sequence[str] = CAMER) -> None:
    home = environment["CAMER_HOME"]
    # With all memories in reach, so that every release has the same to search.
    run([*program, "hook", "claude-code"], {**environment, **_SEES_ALL}, json.dumps({**event, "cwd": home}))
    if (fault := Path(home, "hook-fault.txt")).exists():
        raise CamerError(f"A measured hook failed: {fault.read_text()}")


def cold_search(folder: Path, small: int, large: int) -> Iterator[Figure]:
    with scratch_folder() as home, instant_model(home) as environment:

        def search(size: int) -> Callable[[int], object]:
            command, chatter = [*CAMER, "memory", "search", "--store", str(store_of(folder, size))], Chatter(1)
            return lambda _: run([*command, chatter.message()], environment)

        search(small)(0)
        await_helper(home)
        in_large, in_small = map(median, in_turn([search(large), search(small)], _SEARCHES))
        yield Figure(f"memory search, {large:,}", in_large, "ms", f"at {small:,}", in_small, 1.5)


def reports(folder: Path, calls: int) -> Iterator[Figure]:
    def report(store: Path, by: str) -> None:
        run([*CAMER, "cost", "--by", by, "--store", str(store)], os.environ | _NO_HELPER)

    long = ledger_of(folder, calls)
    with scratch_folder() as work:
        short = ledger_of(work, 10)
        for by in _GROUPINGS:
            ours, least = in_turn([lambda _, store=store, by=by: report(store, by) for store in (long, short)], 3)
            yield Figure(f"cost --by {by}, {calls:,} calls", median(ours), "ms", "10 calls", median(least))


def _reach_the_prompt(environment: dict[str, str]) -> None:
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*CAMER, "chat"], stdin=terminal, stdout=terminal, stderr=terminal, env=environment | {"TERM": "xterm"}
    ) as chat:
        os.close(terminal)
        try:
            shown = b""
            while "›".encode() not in shown:
                shown += os.read(screen, 4_096)
        finally:
            chat.kill()
            os.close(screen)
