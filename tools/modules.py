"""The user's own tools: the public functions of a Python module."""

import importlib
import importlib.util
import inspect
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from ..memory import SettingsError
from ..memory.base.errors import first_line
from .tool import Tool, tool


def module_tools(name: str) -> list[Tool]:
    """`name` is a file's path or an importable name. With `__all__`, only the functions that it lists count."""
    try:
        module = _load(name)
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        functions = [getattr(module, key) for key in getattr(module, "__all__", own) if not key.startswith("_")]
        return [replace(tool(each), asks_first=True) for each in functions if inspect.isfunction(each)]
    except (Exception, SystemExit) as error:  # the user's code can raise anything
        raise SettingsError(
            f"Cannot load the tools in {name}: {type(error).__name__}: {first_line(error)}.\n"
            "Fix it, or take it out of 'tool_modules'."
        ) from error


def _load(name: str) -> ModuleType:
    if not name.endswith(".py"):
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"camer_tools_{Path(name).stem}", name)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
