"""Installs a clone for `make`: python -I agent/install.py [EXTRA]

It runs in the new environment before anything is there, so it uses only the standard library.
"""

import platform
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

_CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
_SECONDS_BETWEEN_LINES = 4
# Compiling every installed file takes minutes, and few are ever imported. So only those that start-up needs are.
_FIRST_IMPORTS = "import camer.memory.base.offline as o; o.keep_offline(); import camer.agent.cli.chat.state, litellm"


def obstacle(system: str, machine: str, release: str, libc: str) -> str | None:
    """Return why camer cannot run on a system. The limits are those of onnxruntime's and torch's wheels."""
    if system == "Darwin" and (machine != "arm64" or int(release.partition(".")[0] or 14) < 14):
        return "On a Mac, camer needs Apple silicon, a Python that is built for it, and macOS 14 or later."
    if system == "Linux" and (libc != "glibc" or machine not in ("x86_64", "aarch64")):
        return "On Linux, camer needs glibc and a 64-bit x86 or ARM processor. Alpine cannot run it: use Debian."
    return None


def run(what: str, *command: str) -> bool:
    """Run a step, with a line every few seconds. If it fails, show what it said."""
    print(f"{what}...", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as file:
        started, child = time.monotonic(), subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)
        while child.poll() is None:
            try:
                child.wait(_SECONDS_BETWEEN_LINES)
            except subprocess.TimeoutExpired:
                said = reversed(log.read_text(errors="replace").splitlines())
                latest = next((line for line in said if line and not line.startswith(("WARNING", " "))), "")
                print(f"  {time.monotonic() - started:3.0f} s  {latest[:68]}".rstrip(), file=sys.stderr, flush=True)
        if child.returncode:
            print(log.read_text(errors="replace")[-4_000:], file=sys.stderr)
    return not child.returncode


def _reaches_cpu_builds() -> bool:
    with suppress(OSError), urllib.request.urlopen(f"{_CPU_BUILDS}/torch/", timeout=4):
        return True
    return False


def install(target: str) -> bool:
    if not (find_spec("pip") or run("Making a Python environment in .venv", sys.executable, "-m", "ensurepip")):
        return False
    pinned = ("--constraint", "constraints.txt")
    pip = (sys.executable, "-m", "pip", "install", "--no-compile", "--progress-bar", "off", *pinned)
    has_card = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))
    if sys.platform == "linux" and not has_card:
        torch = (*pip, "--no-deps", "torch")
        if not (
            _reaches_cpu_builds() and run("Installing torch for the CPU (200 MB)", *torch, "--index-url", _CPU_BUILDS)
        ):
            # pip also looks where its own settings say, which may have a CPU build. uv does not read them.
            run("Installing torch from your usual index. If that has only the CUDA build, it takes 5 GB", *torch)
    what, uv = "Installing camer and its libraries", shutil.which("uv")
    with_uv = uv and run(
        f"{what} with uv", uv, "pip", "install", "--python", sys.executable, *pinned, "--editable", target
    )
    is_installed = with_uv or run(f"{what}, which takes a few minutes", *pip, "--editable", target)
    return is_installed and run("Getting ready for a quick start", sys.executable, "-c", _FIRST_IMPORTS)


if __name__ == "__main__":
    here = platform.system(), platform.machine(), platform.mac_ver()[0], platform.libc_ver()[0]
    fault = obstacle(*here)
    sys.exit(fault or (0 if install(f".[{sys.argv[1]}]" if sys.argv[1:] else ".") else "camer could not be installed."))
