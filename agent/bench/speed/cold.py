"""Measures whole commands, each in a new process."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import median

from ....memory import CamerError
from ....memory.base import offline
from ...models.helper import await_helper, stop_helper
from ..filler import Chatter
from ..scratch import scratch_folder
from . import Figure, in_turn
from .processes import CAMER, instant_model, peak_megabytes, run
from .stores import ledger_of, store_of

_SEARCHES = 11
_GROUPINGS = ("day", "model", "session")


def cold_starts(folder: Path, small: int, large: int) -> Iterator[Figure]:
    offline.keep_offline()  # or the bare import of litellm would also wait for the network
    chatter = Chatter(1)
    with scratch_folder() as home, instant_model(home) as environment:

        def camer(*arguments: str, stdin: str = "") -> None:
            run([*CAMER, *arguments], environment, stdin)

        def search(_: int) -> None:
            camer("memory", "search", chatter.message())

        def importing(module: str) -> Callable[[int], object]:
            return lambda _: run([sys.executable, "-c", f"import {module}"], environment)

        def against(module: str, measure: str, work: Callable[[int], object], target: float, rounds: int) -> Figure:
            ours, theirs = in_turn([work, importing(module)], rounds)
            return Figure(measure, median(ours), "ms", f"import {module}", median(theirs), target)

        shutil.copy(store_of(folder, small), home / "memory.db")
        yield against("prompt_toolkit", "camer --help", lambda _: camer("--help"), 2, 15)
        yield against("prompt_toolkit", "camer chat, to its prompt", lambda _: _reach_the_prompt(environment), 2, 15)
        yield against("sentence_transformers", f"cold memory search, {small:,}", search, 0.25, 3)

        def hook(name: str) -> Callable[[int], object]:
            def send(index: int) -> None:
                said = {"prompt": chatter.message(), "last_assistant_message": chatter.reply()}
                _hook({"hook_event_name": name, "session_id": str(index), "cwd": str(home), **said}, environment, home)

            return send

        events = ("SessionStart", "UserPromptSubmit", "Stop")
        *hooks, searches = in_turn([*map(hook, events), search], 7)
        for name, times in zip(events, hooks, strict=True):
            yield Figure(f"hook {name}, {small:,}", median(times), "ms", "cold memory search", median(searches), 1.2)

        def ask(_: int) -> None:
            camer("ask", chatter.message())

        def end_helper(_: int) -> None:
            stop_helper(home)
            if await_helper(home):
                raise CamerError("The helper did not end, so the next ask would not be a cold one.")

        # The helper starts once the first ask has ended. Nothing that counts is timed beside that.
        first, _, again, _, bare = in_turn(
            [ask, lambda _: await_helper(home), ask, end_helper, importing("litellm")], 5
        )
        yield Figure(f"cold ask, {small:,}", median(first), "ms", "import litellm", median(bare), 1.3)
        yield Figure(f"the next ask, {small:,}", median(again), "ms", "import litellm", median(bare), 0.35)
        store = shutil.copy(store_of(folder, large), home / "large.db")
        peak = peak_megabytes([*CAMER, "ask", chatter.message(), "--store", str(store)], environment)
        yield Figure(f"peak memory of ask, {large:,}", peak, "MB", target=1_000)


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
            file, event = home / f"{size}.jsonl", {"session_id": str(size), "cwd": str(home)}
            file.write_text((lines := exchange()[2]) * (size // len(lines)), "utf-8")

            def send(name: str) -> None:
                _hook(event | {"hook_event_name": name, "transcript_path": str(file)}, environment, home)

            def prompt(_: int) -> None:
                event["prompt"], event["last_assistant_message"], lines = exchange()
                send("UserPromptSubmit")
                with file.open("a", encoding="utf-8") as transcript:
                    transcript.write(lines)

            return [prompt, lambda _: send("Stop")]

        _, short, _, long = map(median, in_turn([*sides(small), *sides(large)], 7))
        yield Figure(f"hook Stop, a transcript of {large:,} bytes", long, "ms", f"of {small:,}", short, 1.2)


def _hook(event: Mapping[str, str], environment: Mapping[str, str], home: Path) -> None:
    run([*CAMER, "hook", "claude-code"], environment, json.dumps(event))
    if (fault := home / "hook-fault.txt").exists():
        raise CamerError(f"A measured hook failed: {fault.read_text()}")


def cold_search(folder: Path, small: int, large: int) -> Iterator[Figure]:
    with scratch_folder() as home, instant_model(home) as environment:

        def search(size: int) -> Callable[[int], object]:
            command, chatter = [*CAMER, "memory", "search", "--store", str(store_of(folder, size))], Chatter(1)
            return lambda _: run([*command, chatter.message()], environment)

        in_large, in_small = map(median, in_turn([search(large), search(small)], _SEARCHES))
        yield Figure(f"cold memory search, {large:,}", in_large, "ms", f"at {small:,}", in_small, 1.5)


def reports(folder: Path, calls: int) -> Iterator[Figure]:
    def report(store: Path, by: str) -> None:
        run([*CAMER, "cost", "--by", by, "--store", str(store)])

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
