"""camer backup, camer restore, camer memory tidy and camer memory reindex"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ....memory import CamerError
from ....memory.base.locations import is_url
from .. import output
from ..keyboard import require_yes
from ..moving import move_store
from ..options import STORE_FLAGS, Options, command

if TYPE_CHECKING:
    from ....memory import Memory


@command("store", "config", "json")
def backup(options: Options, file: Annotated[Path, Argument(help="camer restore puts it back.")]) -> None:
    """Copy the whole store, also while it is in use."""
    if not (is_url(options.settings.location) or options.settings.store_path.exists()):
        raise CamerError(f"There is no store at {options.settings.store_path} yet.")
    with options.open_store() as memory:
        memory.upkeep.back_up(file)
    options.emit({"file": file, "bytes": file.stat().st_size}, lambda: output.say(f"Copied the store to {file}."))


@command("store", "config", "json")
def restore(
    options: Options,
    file: Annotated[Path, Argument(help="A file that camer backup wrote. It is not changed.")],
    agreed: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Put a backup in the store's place, for every user. What was forgotten since stays forgotten."""
    from ....memory import restore

    if is_url(options.settings.location):
        raise CamerError("camer restores only a store that is a file. For PostgreSQL, use pg_restore: docs/postgres.md")
    store = options.settings.store_path

    def agree() -> None:
        if not agreed:
            question = "The present store is kept beside it. Go on?" if store.exists() else "Go on?"
            checked = f"{file} is sound. It will take the place of {store}, for every user."
            require_yes(question, "Nothing was restored", introduction=checked)

    done = restore(file, store, agree)
    if done.still_forgotten is None:
        output.error(
            "Warning: there was no readable store to tell what was forgotten since this backup. "
            "Any such text is back: forget it again."
        )

    def show() -> None:
        output.say(f"Restored {store} from {file}.")
        if done.still_forgotten:
            output.say(f"Left out {output.count(done.still_forgotten, 'memory', 'memories')} forgotten since.")
        if done.kept:
            output.say(
                f"The replaced store is kept as {done.kept}. Forgetting does not reach it, so delete it when done."
            )

    options.emit({"file": file, "store": store, **vars(done)}, show)


@command("model", "max_cost", *STORE_FLAGS)
def tidy(
    options: Options, dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would do.")] = False
) -> None:
    """Run upkeep now: update the keyword registry, and archive past the limit. It deletes no memory."""
    with options.settings.open_memory() as memory:
        reviewed = _review(memory, options) if options.settings.model_upkeep and not dry_run else 0
        tidied = memory.upkeep.tidy(dry_run=dry_run)
        if not dry_run:
            memory.upkeep.scrub(thorough=False)
    rows = [
        ("archived", len(tidied.archived)),
        ("summarised", tidied.summarised),
        ("keywords added", tidied.keywords_added),
        ("keywords pruned", tidied.keywords_pruned),
        *[("reviewed by the model", reviewed)] * bool(reviewed),
    ]
    options.emit(vars(tidied) | {"reviewed": reviewed, "dry_run": dry_run}, lambda: output.table((), rows))
    if dry_run:
        output.note("That was a dry run: nothing was changed.")


@command("store", "config", "json")
def reindex(
    options: Options,
    model: Annotated[str | None, Argument(help="An embedding model. Else the configured one, or the default.")] = None,
) -> None:
    """Embed every user's memories again, and rebuild the indexes. If it is interrupted, run it again to go on."""
    from ....memory import embedder_for

    configured = options.settings.memory
    if model and Path(model).is_dir():
        model = str(Path(model).resolve())  # commands and servers in other folders must find it too
    embedder = embedder_for(configured.with_model(model) if model else configured)
    with options.open_store() as memory:
        is_a_move = memory.upkeep.embedding_model() != embedder.name
        move_store(memory, embedder)
    if embedder.name != configured.wanted_model and (is_a_move or configured.insists_on_model):
        _save_model(options, embedder.name)
    options.emit({"embedding_model": embedder.name}, lambda: output.say(f"The store now uses {embedder.name}."))


def _save_model(options: Options, model: str) -> None:
    """Make the config agree with the store, so that a later reindex keeps the model. The default needs no line."""
    from ...settings.loading import save_settings

    name, configured = "memory.embedding_model", options.settings.memory
    sources, path = options.loaded.sources, options.loaded.path
    if any(sources.get(each, "").startswith(("--", "CAMER_")) for each in ("store", name)):
        if configured.insists_on_model:
            output.note(f"To use this store, unset {name}, or set it to {model}.")
    elif model != configured.with_model(None).wanted_model or options.settings.preset == "paper":
        save_settings(path, {name: model})
        output.note(f"Saved {name} in {path}.")
    else:
        save_settings(path, {name: None})
        output.note(f"Removed {name} from {path}.")


def _review(memory: "Memory", options: Options) -> int:
    import asyncio

    from ....memory.base.usage import Account
    from ...cycle.review import review_batch
    from ...models.budget import Budget
    from ...models.embedded.model import model_for
    from ...models.metering import MeteredModel

    settings = options.settings
    (model := model_for(settings)).load()
    metered = MeteredModel(model, memory.ledger, Account("upkeep"), Budget(settings.max_cost, settings.monthly_budget))

    async def review_all() -> int:
        total = 0
        with output.progress(f"Reviewing with {model.name}", None) as advance:
            while count := await review_batch(memory, settings, metered, least=1):
                total += count
                advance(count)
        return total

    return asyncio.run(review_all())
