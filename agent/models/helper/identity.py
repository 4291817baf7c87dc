"""Which code a process runs. An editable install changes without a new version, so this goes by the files."""

import hashlib
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .... import memory, tools
from .confinement import confinement

_AGENT = Path(__file__).parents[2]


def installation() -> str:
    """Commands that agree in this share one helper, or replace each other's."""
    # A helper inherits these, and a background job's must not slow the user's own commands.
    pace = [os.nice(0), sorted(os.sched_getaffinity(0))]
    return _digest([sys.prefix, str(_AGENT.resolve()), *confinement(), str(pace)])[:16]


@cache
def code_version() -> str:
    litellm = find_spec("litellm")
    entry = Path(litellm.origin if litellm and litellm.origin else sys.executable)
    packages = (_AGENT, Path(memory.__file__).parent, Path(tools.__file__).parent)
    # Installing or removing any package changes the folder that holds litellm.
    files = [sys.executable, entry, entry.parents[1], *(file for each in packages for file in _sources(each))]
    stamps = sorted(f"{each.st_ino} {each.st_size} {each.st_mtime_ns}" for each in map(os.stat, files))
    return _digest([sys.version, import_path(), *stamps])


def import_path() -> str:
    """PYTHONPATH as it reads from any folder."""
    written = os.environ.get("PYTHONPATH")
    return os.pathsep.join(map(os.path.abspath, written.split(os.pathsep))) if written else ""


def _sources(package: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(package):
        inner[:] = [name for name in inner if name != "__pycache__"]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
