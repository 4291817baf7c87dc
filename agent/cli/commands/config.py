"""camer config ..., and camer models"""

import json
from typing import Annotated

import typer
from typer import Argument

from ....memory.base.locations import without_password
from .. import output
from ..options import STORE_FLAGS, Options, command

app = typer.Typer(help="Show or change settings.")

Name = Annotated[str, Argument(help="Such as model or memory.top_k.")]


@app.callback(invoke_without_command=True)
@app.command()
@command("model", "system", "max_steps", "max_cost", *STORE_FLAGS)
def show(options: Options) -> None:
    """Show every setting, and where its value came from."""
    from ...settings.loading import NAMES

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


@command("config", "json")
def models(options: Options, text: Annotated[str, Argument(help="Only those with this in their name.")] = "") -> None:
    """List the models that your keys and local servers offer."""
    from ...models.catalog import offered

    offers = [each for each in offered(options.settings, output.note) if text.lower() in each.name.lower()]
    listed = [
        {
            "name": each.name,
            "window": each.window,
            "input_price": each.rates and each.rates.input_price,
            "output_price": each.rates and each.rates.output_price,
        }
        for each in offers
    ]
    rows = [
        (
            each.name + " (in use)" * (each.name == options.settings.model),
            f"{each.window:,}" if each.window else "unknown",
            *(
                (f"${each.rates.input_price:g}", f"${each.rates.output_price:g}")
                if each.rates
                else ("unknown", "unknown")
            ),
        )
        for each in offers
    ]
    options.emit(listed, lambda: output.table(("model", "window", "in, a million", "out, a million"), rows))
    if len(offers) <= 1 and not (options.json or text):
        output.note("For more, set a provider's key, such as OPENAI_API_KEY, or start Ollama, or set api_base.")


def _save(options: Options, name: str, value: str | None) -> None:
    from ...settings.fields import default_config_path
    from ...settings.loading import save_settings

    path = options.config or default_config_path()
    save_settings(path, {name: value})
    done = f"Removed {name} from {path}." if value is None else f"Saved {name} in {path}."
    shown = without_password(value) if value and name in ("store", "api_base") else value
    options.emit({"name": name, "value": shown, "file": path}, lambda: output.say(done))


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
