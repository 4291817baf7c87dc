"""camer as a real process."""

import os
import signal
import socket
import subprocess
import termios
import time
from pathlib import Path
from unittest import mock

import pexpect
import pyte
from forking import CAMER, start
from pexpect.fdpexpect import fdspawn

ROOT = Path(__file__).parents[2]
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


class _Keyboard(fdspawn):
    def send(self, keys):
        time.sleep(0.05)  # as pexpect does for its own children, which may still be setting the terminal's mode
        return super().send(keys)


class Terminal:
    """A pseudo-terminal, with a screen to read. With `cold`, camer starts with nothing imported, as for a user."""

    def __init__(self, *arguments, cold=False, size=(120, 100)):
        self.screen = pyte.Screen(*size)
        self.raw = ""
        self._stream = pyte.Stream(self.screen)
        self._lines = [""] * self.screen.lines
        ours, theirs = os.openpty()
        termios.tcsetwinsize(ours, (self.screen.lines, self.screen.columns))
        with mock.patch.dict(os.environ, TERM="xterm-256color", PYTHONUTF8="1"):
            self._process = start(arguments, [theirs, os.dup(theirs), os.dup(theirs)], cold)
        self.child = _Keyboard(ours, encoding="utf-8", use_poll=True)
        self.screen.write_process_input = self.child.send  # answers cursor queries, which the status bar waits for

    @property
    def text(self):
        return "\n".join(self._lines).rstrip()

    def see(self, wanted, times=1):
        self._read_until(lambda: self.text.count(wanted) >= times)

    def send(self, line):
        """Type at the chat's next prompt."""
        self._read_until(lambda: self._lines[self.screen.cursor.y] == "›")
        self.child.send(line + "\r")
        row = self.screen.cursor.y
        self._read_until(lambda: self.screen.cursor.y != row)

    def exit_code(self):
        self.child.expect(pexpect.EOF, timeout=PATIENCE)
        self.raw += self.child.before
        self._process.join(PATIENCE)
        assert "Traceback" not in self.raw
        return self._process.exitcode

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
            while self.screen.dirty:  # `screen.display` would draw every line again
                row = self.screen.buffer[number := self.screen.dirty.pop()]
                self._lines[number] = "".join(row[column].data for column in range(self.screen.columns)).rstrip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close()  # which hangs up on it
        self._process.join(0.1)
        self._process.kill()
        self._process.join()
