"""camer as a process of its own, forked from one that has imported the slow libraries. That saves seconds each time.

A test of how the command starts, or of what it imports, uses `processes.spawn` instead.
"""

import gc
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

from camer.memory import settings

CAMER = str(Path(sys.executable).with_name("camer"))


@cache
def _context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["preloaded"])
    # The server looks for that module on PYTHONPATH alone.
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent)]))
    with mock.patch.dict(os.environ, PYTHONPATH=path):
        forkserver.ensure_running()
    return context


def start(arguments, descriptors, cold=False):
    """Start camer with these three descriptors, which are closed here, as its standard streams."""
    streams = [Connection(each) for each in descriptors]  # multiprocessing can hand these to a child
    models = settings.DEFAULT_EMBEDDER, settings.DOWNLOAD_MEGABYTES  # which a test may have patched
    given = list(map(str, arguments)), dict(os.environ), models, streams, cold
    process = _context().Process(target=_run, args=given)
    process.daemon = True
    process.start()
    for stream in streams:
        stream.close()
    return process


def _run(arguments, environment, models, streams, cold):
    from huggingface_hub import constants

    from camer.agent.cli import main

    sys.stdin.close()  # multiprocessing's stand-in, which may have descriptor 0
    if os.isatty(streams[0].fileno()):
        os.login_tty(os.dup(streams[0].fileno()))
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    if cold:
        os.execve(CAMER, [CAMER, *arguments], environment)
    os.environ.clear()
    os.environ.update(environment)
    settings.DEFAULT_EMBEDDER, sizes = models
    settings.DOWNLOAD_MEGABYTES.update(sizes)
    constants.HF_ASSETS_CACHE = environment.get("HF_ASSETS_CACHE", constants.HF_ASSETS_CACHE)  # read before the fork
    sys.argv = [CAMER, *arguments]
    sys.stdin = sys.__stdin__ = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, encoding="utf-8", closefd=False)
    gc.enable()
    main()


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, *arguments, stdin=None):
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        self._process = start(arguments, [stdin or os.open(os.devnull, os.O_RDONLY), their_out, their_err])
        self.stdout, self.stderr = os.fdopen(out), os.fdopen(err)
        self.terminate, self.kill = self._process.terminate, self._process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self._process.is_alive():
            os.kill(self._process.pid, number)

    def communicate(self, timeout=None):
        with self.stdout, self.stderr, ThreadPoolExecutor() as pool:
            out, err = pool.submit(self.stdout.read), pool.submit(self.stderr.read)
            self._process.join(timeout)
            self.kill()
            return out.result(), err.result()
