"""Measures speed, as ratios whose two sides run in turn in the same run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    measure: str
    value: float
    unit: str
    against: str = ""
    reference: float | None = None
    target: float | None = None
    """The most that the ratio may be, or the value if there is no reference."""

    @property
    def ratio(self) -> float | None:
        return self.value / self.reference if self.reference else None

    @property
    def met(self) -> bool | None:
        return None if self.target is None else (self.value if self.ratio is None else self.ratio) <= self.target


def in_turn(
    sides: Sequence[Callable[[int], object]], rounds: int, warm_up: int = 1, block: int = 1
) -> list[list[float]]:
    """Run the sides in turn, `block` times each at a go, and return each side's times in milliseconds."""
    times: list[list[float]] = [[] for _ in sides]
    for first in range(-warm_up, rounds, block):
        for side, taken in zip(sides, times, strict=True):
            for index in range(first, min(first + block, rounds)):
                start = time.perf_counter()
                side(index)
                taken += [(time.perf_counter() - start) * 1_000] * (index >= 0)
    return times
