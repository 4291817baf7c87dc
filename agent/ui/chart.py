"""Numbers as the points of lines, in a square of 100 that the page stretches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Chart:
    lines: dict[str, str]
    """By name, as SVG's `points`."""
    top: float


def chart(across: Sequence[float], series: Mapping[str, Sequence[float]], top: float = 0) -> Chart:
    top = top or max(value for values in series.values() for value in values) or 1
    width = (across[-1] - across[0]) or 1

    def points(values: Sequence[float]) -> str:
        pairs = zip(across, values, strict=False)
        return " ".join(f"{100 * (x - across[0]) / width:.2f},{100 - 100 * y / top:.2f}" for x, y in pairs)

    return Chart({name: points(values) for name, values in series.items()}, top)
