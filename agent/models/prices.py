"""A model's prices, from litellm's catalogue or from the settings."""

import re
from dataclasses import replace
from typing import Any

from ...memory.base.usage import Rates
from ..settings.fields import Price

_PRICES = (
    "input_cost_per_token",
    "cache_read_input_token_cost",
    "output_cost_per_token",
    "cache_creation_input_token_cost",
)
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def catalogue_rates(info: dict[str, Any]) -> Rates | None:
    (_, lowest), *higher = _tiers_by_range(info) or [(0, info), *_tiers_by_suffix(info)]
    if (rates := _rates(lowest)) is None:
        return None
    return replace(
        rates,
        tiers=tuple((above, tier) for above, prices in higher if (tier := _rates(prices))),
        shortest_cached=info.get("prompt_cache_min_tokens") or rates.shortest_cached,
    )


def own_rates(price: Price) -> Rates:
    return Rates(price.input, price.input if price.cached is None else price.cached, price.output, price.cache_write)


def _tiers_by_range(info: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    """Return the price tiers that the catalogue lists with a range of tokens each."""
    tiers: list[dict[str, Any]] = info.get("tiered_pricing") or []
    return sorted(((int(tier["range"][0]), tier) for tier in tiers if "range" in tier), key=lambda each: each[0])


def _tiers_by_suffix(info: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    """Return the price tiers that the catalogue writes as suffixes. A price with no suffix holds in every tier."""
    found = sorted((int(match[2]), match[1]) for name in info if (match := _TIER.fullmatch(name)) and info[name])
    return [
        (thousands * 1_000, {name: info.get(name + suffix) or info.get(name) for name in _PRICES})
        for thousands, suffix in found
    ]


def _rates(prices: dict[str, Any]) -> Rates | None:
    prompt, cached, completion, write = (
        None if prices.get(name) is None else round(prices[name] * 1e6, 9) for name in _PRICES
    )
    if not prompt or completion is None:  # litellm gives 0 for prices that it does not have
        return None
    return Rates(prompt, prompt if cached is None else cached, completion, write or None)
