"""`camer serve`, in a process of its own."""

import re
import subprocess
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ....memory import CamerError
from .instant_model import CAMER


class Server(NamedTuple):
    url: str
    pid: int


@contextmanager
def server(environment: Mapping[str, str]) -> Generator[Server]:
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
