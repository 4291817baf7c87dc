"""camer doctor"""

from collections.abc import Callable
from typing import Annotated

from typer import Option

from ...memory import CamerError, StoreError
from . import output
from .options import STORE_FLAGS, Failed, Options, command


@command("model", *STORE_FLAGS)
def doctor(
    options: Options,
    call: Annotated[bool, Option("--call", help="Also send the model one short message.")] = False,
) -> None:
    """Check the settings, the store and the models."""
    checks: dict[str, Callable[[Options], str]] = {
        "settings": _settings,
        "store": _store,
        "embedding model": _embedder,
        "chat model": _answer if call else _model,
    }
    results: list[dict[str, object]] = []
    for name, check in checks.items():
        try:
            results.append({"name": name, "ok": True, "detail": check(options)})
        except CamerError as error:
            results.append({"name": name, "ok": False, "detail": str(error)})
            if check is _settings:
                break  # the rest depend on them
    healthy = all(result["ok"] for result in results)
    rows = [("ok" if result["ok"] else "FAILED", result["name"], result["detail"]) for result in results]
    options.emit({"ok": healthy, "checks": results}, lambda: output.table(("", "check", "detail"), rows))
    if not healthy:
        raise Failed


def _settings(options: Options) -> str:
    path = options.loaded.path
    return f"{path}" if path.exists() else f"defaults, as there is no {path}"


def _store(options: Options) -> str:
    from ...memory.store.indexes import index_faults

    path = options.settings.store_name
    with options.open_store() as store:
        if faults := store.database.faults():
            raise StoreError(f"{path} is damaged: {faults[0]}. Restore it from a backup.")
        if faults := index_faults(store.database):
            raise StoreError(f"{path} has a faulty index: {faults[0]}. Rebuild it with: camer memory reindex")
        return f"{path}, {output.count(store.memories.count(), 'memory', 'memories')}"


def _embedder(options: Options) -> str:
    from ...memory.embedding import embedder_for

    embedder = embedder_for(options.settings.memory)
    dimensions = embedder.embed(["ready"]).shape[1]
    options.open_memory().close()
    return f"{embedder.name}, {dimensions} dimensions"


def _model(options: Options) -> str:
    from ..models.gateway import Model
    from ..models.local import is_on_disk

    model = Model(options.settings)
    model.load()
    if model.is_embedded:
        return f"embedded {model.repository}, {'on disk' if is_on_disk(model.repository) else 'downloads on first use'}"
    window = f"{model.window:,} tokens" if model.window else "unknown"
    return f"{model.name}, window {window}, price {'known' if model.rates else 'unknown'}; not called (use --call)"


def _answer(options: Options) -> str:
    from ...prompts import phrase
    from ..cycle import Request
    from ..engine import Engine
    from .printers import PlainPrinter

    with Engine(options.settings.model_copy(update={"tools": ()}), mode="no-memory") as engine:
        engine.run(PlainPrinter(show_text=False).follow(engine.stream(Request(phrase("ping")))))
        return f"{engine.model.name} answered"
