"""A `Replica` on another machine. The user's own ssh runs camer there, and each call is a line of JSON."""

import json
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from ...base.errors import CamerError, InputError
from ...base.text import clean, shorten
from .replica import Replica

SERVE = "--serve-on-stdio"

_GREETING = b"camer sync\n"
_CALLS = (
    *("greet", "erased", "would_erase", "begin", "offer", "page", "take", "count"),
    *("settle", "pauses", "moved", "finish"),
)
_SSH_FAILED, _NOT_FOUND, _USAGE = 255, 127, 2


def serve_sync(open_replica: Callable[[], Replica], requests: IO[bytes], answers: IO[bytes]) -> None:
    answers.write(b"\n" + _GREETING)
    answers.flush()
    replica = None
    for name, arguments in map(json.loads, requests):
        try:
            if name not in _CALLS:
                raise CamerError("It has an older version of camer. Upgrade it there.")
            replica = replica or open_replica()
            answer = {"result": getattr(replica, name)(*arguments)}
        except (CamerError, OSError) as error:
            answer = {"error": str(error)}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


class _Remote:
    def __init__(self, process: "subprocess.Popen[bytes]", errors: IO[bytes], host: str, program: str) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._answers = process, process.stdin, process.stdout
        self._errors, self._host, self._program = errors, host, program
        if _GREETING not in iter(self._answers.readline, b""):  # a login script may print before it
            raise self._ended("Nothing was changed.")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            self._requests.write(json.dumps([name, arguments]).encode() + b"\n")
            self._requests.flush()
            answer = json.loads(self._answers.readline())
        except (OSError, ValueError):
            raise self._ended("Both stores are whole. Run it again to finish.") from None
        if "error" in answer:
            raise CamerError(f"On {self._host}: {answer['error']}")
        return answer["result"]

    def _ended(self, outcome: str) -> CamerError:
        with suppress(OSError):
            self._requests.close()
        code, host = self._process.wait(), self._host
        self._errors.seek(0)
        said = shorten(clean(self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]), 300)
        cause = {
            _SSH_FAILED: f"ssh could not reach {host} or log in ({said}). Try: ssh {host}",
            _NOT_FOUND: f"{host} has no program {self._program}. Install camer there, or name it with --remote-camer.",
            _USAGE: f"The camer on {host} cannot sync ({said}). Upgrade it there.",
        }.get(code, f"camer on {host} ended early ({said or code}).")
        return CamerError(f"{cause}\n{outcome}")


@contextmanager
def over_ssh(url: str, program: str, flags: Sequence[str]) -> Generator[Any]:
    """Reach the store of ssh://[USER@]HOST[:PORT][/PATH]. With no path, it is the one that camer uses there."""
    try:
        parts = urlsplit(url)
        host, port = "@".join(filter(None, (parts.username, parts.hostname))), parts.port
    except ValueError as error:
        raise InputError(
            f"That is no ssh address ({error}). Write ssh://HOST or ssh://HOST/path/to/memory.db."
        ) from None
    if not parts.hostname or parts.password or host.startswith("-"):
        raise InputError("Write the address as ssh://HOST or ssh://USER@HOST:PORT. ssh asks for a password itself.")
    path = unquote(parts.path[1:] if parts.path.startswith("/~") else parts.path)
    arguments = ["sync", SERVE, *flags, *([f"--store={path}"] if path.strip("/") else [])]
    home = "~/" if program.startswith("~/") else ""
    command = f"{home}{shlex.join([program.removeprefix(home), *arguments])}"
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                ["ssh", "-T", *(["-p", str(port)] if port else []), "--", host, command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except FileNotFoundError:
            raise CamerError("There is no ssh on this machine. Install OpenSSH's client.") from None
        with suppress(BrokenPipeError), process:
            yield _Remote(process, errors, host, program)
