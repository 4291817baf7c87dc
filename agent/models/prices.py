"""A model's prices, from litellm's catalogue or from the settings."""

from typing import Any

from ...memory import Rates
from ..settings.fields import Price


def catalogue_rates(info: dict[str, Any]) -> Rates | None:
    prompt, cached, completion = (
        None if info.get(name) is None else round(info[name] * 1e6, 9)
        for name in ("input_cost_per_token", "cache_read_input_token_cost", "output_cost_per_token")
    )
    if not prompt or completion is None:  # litellm gives 0 for prices that it does not have
        return None
    return Rates(prompt, prompt if cached is None else cached, completion)


def own_rates(price: Price) -> Rates:
    return Rates(price.input, price.input if price.cached is None else price.cached, price.output)
