"""The work that each call would otherwise repeat. It contacts nothing and starts no thread, so a fork is safe."""

import importlib
import sys
from collections.abc import Iterable
from contextlib import suppress


def preload(modules: Iterable[str]) -> None:
    """`modules` are those of a process that has made a call: litellm and openai import much only then."""
    importlib.import_module("litellm")
    packages = {name.partition(".")[0] for name in sys.modules} - {__name__.partition(".")[0]}
    for name in modules:
        if name not in sys.modules and name.partition(".")[0] in packages:
            with suppress(Exception):  # a call that needs it will meet the fault itself
                importlib.import_module(name)
