"""camer doctor"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from typer import Option

from ....memory import CamerError
from ....memory.base.locations import is_url
from .. import output
from ..moving import advice_on_moving
from ..options import STORE_FLAGS, Failed, Options, command


@command("model", *STORE_FLAGS)
def doctor(
    options: Options,
    call: Annotated[bool, Option("--call", help="Also send the model one short message.")] = False,
) -> None:
    """Check the settings, the store and the models."""
    checks: dict[str, Callable[[Options], str]] = {
        "settings": _settings,
        "store": _store,
        "set aside": _set_aside,
        "backlog": _backlog,
        "kept copies": _copies,
        "last sync": _last_sync,
        "last hook fault": _hook_fault,
        "embedding model": _embedder,
        "chat model": _answer if call else _model,
        "helper": _helper,
    }
    results: list[dict[str, object]] = []
    for name, check in checks.items():
        try:
            if detail := check(options):
                results.append({"name": name, "ok": True, "detail": detail})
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
    if options.loaded.exposes_a_secret():
        return f"{path}\nIt holds a password or a token, and every user can read it. Run: chmod 600 {path}"
    return f"{path}" if path.exists() else f"defaults, as there is no {path}"


def _store(options: Options) -> str:
    name = options.settings.store_name
    with options.open_store() as memory:
        memory.upkeep.check(name)
        return f"{name}, {output.count(len(memory), 'memory', 'memories')}"


def _set_aside(options: Options) -> str:
    with suppress(CamerError), options.open_store() as memory:  # the check of the store reports its faults
        return "\n".join(
            f"session {session}, turn {turn} is in the transcript but no memory: {fault}"
            for session, turn, fault in memory.transcript.set_aside()
        )
    return ""


def _backlog(options: Options) -> str:
    with suppress(CamerError), options.open_store() as memory:  # opening writes all that can be written
        if files := memory.backlog.files():
            return "\n".join(
                [*map(str, files), "These are left from an outage, and could not be stored. Delete them to give up."]
            )
    return ""


def _copies(options: Options) -> str:
    """List the kept copies of the store. It is not opened, since a failed upgrade is one way to get a copy."""
    from ....memory.base.store_files import kept_copies

    copies = [] if is_url(options.settings.location) else kept_copies(options.settings.store_path)
    advice = "Forgetting does not reach these. Delete them when you no longer need them."
    return "\n".join([*map(str, copies), advice]) if copies else ""


def _last_sync(options: Options) -> str:
    with suppress(CamerError), options.open_store() as memory:
        if last := memory.replica.last_sync():
            return f"{last[1]:%Y-%m-%d %H:%M}, with {last[0]}"
    return ""


def _hook_fault(_: Options) -> str:
    from ...settings.fields import hook_fault_path

    return path.read_text("utf-8", "replace") if (path := hook_fault_path()).exists() else ""


def _embedder(options: Options) -> str:
    with options.settings.open_memory() as memory:
        dimensions = memory.embedder.embed(["ready"]).shape[1]
        return f"{memory.embedder.name}, {dimensions} dimensions\n{advice_on_moving(memory, options.settings)}".strip()


def _model(options: Options) -> str:
    from ...models.embedded.model import model_for

    (model := model_for(options.settings)).load()
    return f"{model.describe()}; not called (use --call)"


def _helper(options: Options) -> str:
    from ...helper import IS_SUPPORTED

    if not (IS_SUPPORTED and options.settings.helper_minutes):
        return f"not used: {'helper_minutes is 0' if IS_SUPPORTED else 'it needs Linux or macOS'}"
    from ...helper.client import NOT_RUNNING, OTHER_CODE, hand_over

    status = str(
        hand_over(["camer", "ask", *(["--config", str(options.config)] if options.config else [])], only_asks=True)
    )
    if status in (NOT_RUNNING, OTHER_CODE):
        return f"{status}; the next short command starts one"
    return status if status.startswith("running") else f"not used: {status}"


def _answer(options: Options) -> str:
    from ....prompts import phrase
    from ...cycle.chat import Request
    from ...session import Session
    from ..printers import PlainPrinter

    with Session(options.settings.model_copy(update={"tools": ()}), mode="no-memory") as session:
        session.run(PlainPrinter(show_text=False).follow(session.stream(Request(phrase("ping")))))
        return f"{session.model.name} answered"
