"""camer as a real process."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pyte

ROOT = Path(__file__).parents[2]
CAMER = str(Path(sys.executable).with_name("camer"))
PATIENCE = 120

# A shell starts a background job with Ctrl-C ignored, and children inherit that. They do not inherit a handler.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda *_: None)


def spawn(*arguments, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([CAMER, *map(str, arguments)], text=True, **pipes | options)


def finish(process, code=0):
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == code, err
    assert "Traceback" not in err
    return out, err


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid).strip()], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Terminal:
    """A pseudo-terminal, with a screen to read."""

    def __init__(self, *arguments):
        self.screen = pyte.Screen(120, 100)
        self.raw = ""
        self._stream = pyte.Stream(self.screen)
        environment = {**os.environ, "TERM": "xterm-256color", "PYTHONUTF8": "1"}
        self.child = pexpect.spawn(CAMER, list(arguments), dimensions=(100, 120), encoding="utf-8", env=environment)
        self.screen.write_process_input = self.child.send  # answers cursor queries, which the status bar waits for

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def see(self, wanted, times=1):
        self._read_until(lambda: self.text.count(wanted) >= times)

    def send(self, line):
        """Type at the chat's next prompt."""
        self._read_until(lambda: self.screen.display[self.screen.cursor.y].rstrip() == "›")
        self.child.send(line + "\r")
        row = self.screen.cursor.y
        self._read_until(lambda: self.screen.cursor.y != row)

    def exit_code(self):
        self.child.expect(pexpect.EOF, timeout=PATIENCE)
        self.raw += self.child.before
        self.child.close()
        assert "Traceback" not in self.raw
        return self.child.exitstatus

    def _read_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                data = self.child.read_nonblocking(65536, timeout=0.1)
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                raise AssertionError(f"it exited:\n{self.text}") from None
            self.raw += data
            self._stream.feed(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
