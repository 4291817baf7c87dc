"""camer models"""

from typing import Annotated

from typer import Argument

from . import output
from .options import Options, command


@command("config", "json")
def models(options: Options, text: Annotated[str, Argument(help="Only those with this in their name.")] = "") -> None:
    """List the models that your keys and local servers offer."""
    from ..models.catalog import offered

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
