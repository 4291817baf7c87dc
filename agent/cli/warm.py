"""What the helper loads ahead of any command, and which commands it then takes. This is its program."""

import gc
import importlib
import os
import pkgutil
import sys
import warnings
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..helper.address import Address
from ..helper.client import READ_NATIVELY, launch
from ..helper.server import serve, watching_reads
from . import helper_minutes, run_here

_PACKAGES = ("agent", "memory", "prompts", "tools")
_LEFT_OUT = (".bench", ".adapters", ".ui", ".proxy", ".mcp", ".embedded.", ".postgres", ".chat.", ".plots", ".warm")
_FOR_A_FIRST_CALL = (
    *("openai.resources", "litellm.integrations.shadow_eval_logger", "litellm.litellm_core_utils.default_encoding"),
    *("httpcore", "h11", "anyio._backends._asyncio", "prompt_toolkit", "rich.markdown", "typer._adapters"),
    *("litellm._service_logger", "litellm.caching.llm_caching_handler", "litellm.proxy.spend_tracking.savings"),
    *("litellm.litellm_core_utils.logging_callback_manager", "litellm.llms.litellm_proxy.chat.transformation"),
    *("litellm.llms.github_copilot.per_user_auth", "litellm.llms.github_copilot.authenticator"),
    *("litellm.llms.openai_like.dynamic_config", "litellm.types.litellm_core_utils.streaming_chunk_builder_utils"),
)
# They change what the linker, the resolver or macOS lets a process reach.
_REDIRECTING = ("LD_PRELOAD", "RES_OPTIONS", "LOCALDOMAIN", "HOSTALIASES", "__CFBundleIdentifier")
# Libraries read these as they load, but what they make of them changes nothing for a command.
_HARMLESS = {"PATH", "TERM", "COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "LANG", "LANGUAGE", "TMPDIR", "TEMP", "TMP"}
_NEEDS_NO_MODEL = ("hook", "memory", "sessions", "cost")


class Warm:
    def __init__(self, model: str) -> None:
        from ...memory.base.offline import keep_offline

        self._code = _code_version()  # first, so that a file that changes while loading counts as changed
        keep_offline()
        self._hub = importlib.import_module("huggingface_hub.constants")
        self._variables = dict(os.environ)
        with watching_reads() as self._for_all:
            _load_camer(model)
        with watching_reads() as self._for_models:
            _load_litellm()
        self._for_all |= {*READ_NATIVELY, *_REDIRECTING}
        self._set_while_loading = dict(os.environ.items() - self._variables.items())

    def is_outdated(self) -> bool:
        return _code_version() != self._code

    def minutes_or_obstacle(self) -> float | str:
        from ...memory.base.offline import keep_offline

        keep_offline()
        read = (self._for_all if sys.argv[1] in _NEEDS_NO_MODEL else self._for_all | self._for_models) - _HARMLESS
        for name in sorted(each for each in read if not each.startswith(("LC_", "OPENBLAS_"))):
            if os.environ.get(name) != self._variables.get(name):
                return f"it was started with another {name}"
        os.environ.update(self._set_while_loading)
        importlib.reload(self._hub)  # it holds nothing but what the HF_* variables say
        return helper_minutes() or "helper_minutes is 0"

    def run(self) -> int:
        gc.enable()
        return run_here()


def _load_camer(model: str) -> None:
    from ...memory import warm_up
    from ...prompts import compile_all
    from .app import command

    for package in (importlib.import_module(f"camer.{each}") for each in _PACKAGES):
        for name in _modules(package.__path__[0], package.__name__):
            importlib.import_module(name)
    compile_all()
    command()
    with suppress(ImportError):  # it is an extra
        importlib.import_module("camer.memory.store.postgres.database")
    warm_up(model)
    _build_schemas("camer.")


def _modules(folder: str, package: str) -> list[str]:
    found: list[str] = []
    for each in pkgutil.iter_modules([folder]):
        if not any(part in f"{package}.{each.name}" for part in _LEFT_OUT):
            name = f"{package}.{each.name}"
            found += [name, *(_modules(str(Path(folder, each.name)), name) if each.ispkg else ())]
    return found


def _load_litellm() -> None:
    from ..models.model import load_litellm

    load_litellm()
    for name in _FOR_A_FIRST_CALL:
        with suppress(Exception):  # a call that needs it will meet the fault itself
            importlib.import_module(name)
    _build_schemas("litellm.types.utils", "openai.types.chat.chat_completion_chunk", "openai.types.completion_usage")


def _build_schemas(*modules: str) -> None:
    """pydantic puts this off until a class is first used, which would be once in every command."""
    from pydantic import BaseModel

    waiting = [BaseModel]
    while waiting:
        waiting += (kind := waiting.pop()).__subclasses__()
        if kind.__module__.startswith(modules):
            kind.model_rebuild(raise_errors=False)


def _code_version() -> list[tuple[int, int]]:
    """Return the sizes and times of the code's files. An editable install changes without a new version number."""
    litellm = Path((spec.origin or "") if (spec := find_spec("litellm")) else sys.executable)
    # Installing or removing any package changes the folder that holds litellm.
    files = [sys.executable, str(litellm), str(litellm.parents[1])]
    for package in _PACKAGES:
        for folder, inner, names in os.walk(importlib.import_module(f"camer.{package}").__path__[0]):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            files += (f"{folder}/{name}" for name in sorted(names))
    return [(each.st_size, each.st_mtime_ns) for each in map(os.stat, files)]


if __name__ == "__main__":
    runtime, minutes, embedder = sys.argv[1:]
    inherited = dict(os.environ) | {"XDG_RUNTIME_DIR": runtime}
    os.environ.update(inherited, OPENBLAS_NUM_THREADS="1")  # numpy would start threads as it is imported
    gc.disable()
    warnings.simplefilter("ignore")
    serve(Address(runtime), float(minutes), Warm(embedder), lambda: launch(inherited, float(minutes), embedder))
