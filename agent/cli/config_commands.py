"""camer config ..."""

import json
from typing import Annotated

import typer
from typer import Argument

from ...memory.base.locations import without_password
from . import output
from .options import STORE_FLAGS, Options, command

app = typer.Typer(help="Show or change settings.")

Name = Annotated[str, Argument(help="Such as model or memory.top_k.")]


@app.callback(invoke_without_command=True)
@app.command()
@command("model", "system", "max_steps", "max_cost", *STORE_FLAGS)
def show(options: Options) -> None:
    """Show every setting, and where its value came from."""
    from ..settings.loading import NAMES

    config = options.loaded
    values = config.values()
    sources = {name: config.sources.get(name, "default") for name in NAMES}
    shown = {name: {"value": values.get(name), "source": sources[name]} for name in NAMES}
    rows = [
        (name, sources[name].replace(str(config.path), config.path.name), _written(values.get(name))) for name in NAMES
    ]
    output.note(f"Config file: {config.path}{'' if config.path.exists() else ' (not there yet)'}")
    options.emit(shown, lambda: output.table(("setting", "from", "value"), rows))


@app.command("set")
@command("config", "json")
def set_value(options: Options, name: Name, value: Annotated[str, Argument(help="A list takes commas.")]) -> None:
    """Save a setting in the config file."""
    _save(options, name, value)


@app.command()
@command("config", "json")
def unset(options: Options, name: Name) -> None:
    """Return a setting to its default."""
    _save(options, name, None)


def _save(options: Options, name: str, value: str | None) -> None:
    from ..settings.fields import default_config_path
    from ..settings.loading import save_settings

    path = options.config or default_config_path()
    save_settings(path, {name: value})
    done = f"Removed {name} from {path}." if value is None else f"Saved {name} in {path}."
    shown = without_password(value) if value and name in ("store", "api_base") else value
    options.emit({"name": name, "value": shown, "file": path}, lambda: output.say(done))


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
