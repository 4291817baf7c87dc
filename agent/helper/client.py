"""The command's side: it hands itself to the helper, passes signals on, and starts a helper where there is none.

The helper greets, gets the request, and answers with its copy's process id or with why it will not serve. Only then
does it get the streams, without which it runs nothing. So until they are sent, the command can still run by itself.
"""

import os
import signal
import socket
import sys
from contextlib import closing, suppress

from .address import Address, checked_peer, receive, send

NOT_RUNNING, OTHER_CODE = "none is running", "it runs other code"

# By the interpreter, the linker and OpenSSL, where Python cannot watch.
READ_NATIVELY = (
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONWARNINGS", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "OPENSSL_CONF", "OPENSSL_MODULES"),
)
_INHERITED = (
    *READ_NATIVELY,
    *("HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE", "XDG_CACHE_HOME", "TIKTOKEN_CACHE_DIR", "REQUESTS_CA_BUNDLE"),
    *("OPENAI_API_TYPE", "OPENAI_API_VERSION", "AZURE_OPENAI_ENDPOINT", "__CFBundleIdentifier"),
)
"""The only variables that the helper gets from the command that starts it. None is a secret."""

_SECONDS_TO_ANSWER = 2
_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGWINCH, signal.SIGTSTP)


def hand_over(arguments: list[str], *, only_asks: bool = False) -> int | str | None:
    """Return the exit code, or why the command has not run, or None if the helper died while running it."""
    try:
        with closing(Address()) as address, socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_SECONDS_TO_ANSWER)
            try:
                connection.connect(address.socket)
            except (FileNotFoundError, ConnectionRefusedError):
                return NOT_RUNNING
            helper = checked_peer(connection)
            try:
                receive(connection)
            except TimeoutError:
                address.withdraw()
                os.kill(helper, signal.SIGKILL)  # it is stuck. The commands that it has started go on
                return NOT_RUNNING
            send(connection, _request(arguments))
            if not isinstance(copy := receive(connection), int):
                return str(copy)
            return f"running as process {helper}" if only_asks else _follow(connection, copy)
    except OSError as error:
        return str(error)


def _request(arguments: list[str]) -> dict[str, object]:
    os.umask(umask := os.umask(0o077))
    return {
        "arguments": arguments,
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "path": sys.path,
        "umask": umask,
        "encodings": [sys.getfilesystemencoding(), sys.stdout.encoding],
        "ignored": [int(each) for each in _PASSED_ON if signal.getsignal(each) == signal.SIG_IGN],
    }


def _follow(connection: socket.socket, copy: int) -> int | None:
    def pass_on(number: int, _: object) -> None:
        with suppress(OSError):
            os.killpg(copy, signal.SIGSTOP if number == signal.SIGTSTP else number)
            if number == signal.SIGTSTP:
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)  # returns when the shell continues this job
                signal.signal(number, pass_on)
                os.killpg(copy, signal.SIGCONT)

    lifeline, _held = os.pipe()  # the copy ends when this process no longer holds the other end
    connection.settimeout(None)
    socket.send_fds(connection, [b"\0"], [0, 1, 2, lifeline])
    for number in (each for each in _PASSED_ON if signal.getsignal(each) != signal.SIG_IGN):
        signal.signal(number, pass_on)
    with suppress(OSError):
        while not isinstance(code := receive(connection), int):
            import termios

            with suppress(termios.error):
                termios.tcdrain(0)  # the system stops a job that does this in the background
            send(connection, "")
        return code
    return None


def launch(environment: dict[str, str], minutes: float, model: str) -> None:
    """Start a helper that loads this embedding model, and return at once. Of many who try, one does."""
    import subprocess

    with suppress(OSError), closing(Address()) as address, open(address.claim()) as lock:
        if os.nice(0) <= 0:  # or its copies could never be as quick as a command in the foreground
            subprocess.Popen(
                [sys.executable, "-P", "-m", "camer.agent.cli.warm", address.base, str(minutes), model],
                stdin=lock,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={name: environment[name] for name in _INHERITED if name in environment},
                cwd="/",
                umask=0o077,
                start_new_session=True,
            )
