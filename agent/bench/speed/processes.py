"""Runs camer in other processes, against a model on loopback that answers at once."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from ....memory import CamerError
from ...helper.address import Address, checked_peer

MODEL = "openai/instant"
CAMER = [sys.executable, "-c", "from camer.agent.cli import main; main()"]

# A child's peak counts its parent's size at the fork, so a small process stands between.
_PRINT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""
_OF_THE_USERS_SETUP = re.compile(r"^CAMER_|_(API_KEY|API_BASE|BASE_URL)$")


def run(command: Sequence[str], environment: Mapping[str, str] | None = None, stdin: str = "") -> str:
    """Run a command to its end, and return what it printed."""
    done = subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CamerError(f"A measured command failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def await_helper(runtime: Path) -> int | None:
    """Wait until the helper that has this folder as XDG_RUNTIME_DIR is ready, and return its process id."""
    with closing(Address(str(runtime))) as address:
        while True:
            with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
                connection.connect(address.socket)
                return checked_peer(connection)
            with suppress(BlockingIOError):
                return os.close(address.claim())
            time.sleep(0.05)


def stop_helper(runtime: Path) -> None:
    while pid := await_helper(runtime):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        time.sleep(0.05)


def peak_megabytes(command: Sequence[str], environment: Mapping[str, str]) -> float:
    """Run a command, and return the most memory that it held."""
    return int(run([sys.executable, "-c", _PRINT_PEAK, *command], environment)) / 10**6


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choices: tuple[dict[str, object], ...] = (
            {"delta": {"role": "assistant", "content": "Noted."}},
            {"delta": {}, "finish_reason": "stop"},
        )
        chunks = (
            json.dumps({"id": "1", "object": "chat.completion.chunk", "choices": [{"index": 0} | each]})
            for each in choices
        )
        body = "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]")).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def instant_model(home: Path) -> Generator[dict[str, str]]:
    """Serve the model, and yield the environment for a camer that uses it and nothing of the user's own setup."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own = {
            "CAMER_HOME": str(home),
            "CAMER_MODEL": MODEL,
            "XDG_RUNTIME_DIR": str(home),  # so that the user's own helper is neither used nor stopped
            "CAMER_API_BASE": f"http://127.0.0.1:{server.server_port}/v1",
        }
        try:
            yield {name: value for name, value in os.environ.items() if not _OF_THE_USERS_SETUP.search(name)} | own
        finally:
            stop_helper(home)
            server.shutdown()


class Server(NamedTuple):
    url: str
    pid: int


@contextmanager
def server(environment: Mapping[str, str]) -> Generator[Server]:
    """Run `camer serve` in a process of its own."""
    with subprocess.Popen(
        [*CAMER, "serve", "--port", "0"], env=environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stderr
            if not (url := re.search(r"http://\S+/v1", said := process.stderr.readline())):
                raise CamerError(f"The server did not start: {said}")
            yield Server(url[0], process.pid)
        finally:
            process.terminate()
