"""Formats money, savings and counts, the same in a terminal and in a browser."""

from decimal import Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..memory.base.usage import Usage


def dollars(amount: Decimal | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.{4 if amount >= Decimal('0.001') else 6}f}"


def saving(sent: float | Decimal, baseline: float | Decimal) -> str:
    return f"{1 - float(sent) / float(baseline):.0%}".replace("-0%", "0%") if baseline else "0%"


def spent(usage: "Usage") -> str:
    """Format a cost. A ~ marks estimated tokens, and a + calls of unknown price on top."""
    if usage.unpriced_calls == usage.calls:
        return "unknown"
    return f"{'~' * bool(usage.estimated_calls)}{dollars(usage.priced_usd)}{'+' * bool(usage.unpriced_calls)}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun: "1 memory", "1,200 memories"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
