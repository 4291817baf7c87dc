"""Puts money, savings and counts into words, the same in a terminal and in a browser."""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import accumulate
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..memory.base.usage import Spending, Usage

Curves = dict[str, list[float]]

PLAIN_CLIENT = "a chat with no memory"
ALL_MEMORY = "sending all that camer remembers"
BASELINES = (
    "A chat with no memory resends its own session, and knows no other. Its cost is an estimate, with the provider's "
    "cache used on both sides. Sending all that camer remembers is cut to the model's window."
)
MARKS = "~ has calls whose tokens we estimated. + has calls of unknown price on top, which are not compared."
SUPPLIED = "Your agents' own models pay for these tokens, so they are not in the cost. Counts for hooks are estimates."


def dollars(amount: Decimal | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.{4 if amount >= Decimal('0.001') else 6}f}"


def about(amount: Decimal) -> str:
    """Format an estimate: in cents, or below a dime with two digits."""
    return f"about ${amount:,.2f}" if amount >= Decimal("0.1") else f"about ${Decimal(f'{amount:.1e}').normalize():f}"


def spent(usage: "Usage") -> str:
    """Format a cost. A ~ marks estimated tokens, and a + calls of unknown price on top."""
    if usage.unpriced_calls == usage.calls:
        return "unknown"
    return f"{'~' * bool(usage.estimated_calls)}{dollars(usage.priced_usd)}{'+' * bool(usage.unpriced_calls)}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun: "1 memory", "1,200 memories"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def token_difference(sent: int, baseline: int) -> str:
    """Say how many tokens more or fewer camer sent: "410 more"."""
    return f"{abs(sent - baseline):,} {'more' if sent > baseline else 'fewer'}" if sent != baseline else "the same"


def money_difference(usage: "Usage", plain_usd: Decimal) -> str:
    """Say what camer cost beside a chat with no memory: "about $0.02 less". Empty if nothing has a price."""
    if not (usage.priced_usd or plain_usd):
        return ""
    added = round(usage.priced_usd - plain_usd, 6)
    return f"{about(abs(added))} {'more' if added > 0 else 'less'}" if added else "about the same"


def against_a_plain_client(usage: "Usage", plain_usd: Decimal) -> str:
    """Compare tokens and money in one phrase, so that neither can hide the other."""
    sent, baseline, money = usage.sent_tokens, usage.session_context_tokens, money_difference(usage, plain_usd)
    if money.endswith(("more", "less")):
        link = "and" if (sent > baseline) == money.endswith("more") else "but"
        return f"{_tokens(sent, baseline)} {link} " * (sent != baseline) + f"{money} than {PLAIN_CLIENT}"
    return f"{_tokens(sent, baseline)} {'as' if sent == baseline else 'than'} {PLAIN_CLIENT}"


def against_all_memory(usage: "Usage") -> str:
    sent, baseline = usage.sent_tokens, usage.windowed_context_tokens
    other = "filling the model's window from memory" if baseline < usage.full_context_tokens else ALL_MEMORY
    share = f" ({min(1 - sent / baseline, 0.99):.0%})" if sent < 0.99 * baseline else ""
    return f"{_tokens(sent, baseline)}{share} {'as' if sent == baseline else 'than'} {other}"


def _tokens(sent: int, baseline: int) -> str:
    if sent == baseline:
        return "as many tokens"
    return f"{count(abs(sent - baseline), 'token')} {'more' if sent > baseline else 'fewer'}"


def running_totals(timeline: Sequence[tuple[datetime, "Spending"]]) -> tuple[Curves, Curves]:
    """Return the curves of tokens, and of money if any was spent."""
    totals = list(accumulate(line for _, line in timeline))
    tokens: Curves = {
        "camer": [each.usage.sent_tokens for each in totals],
        PLAIN_CLIENT: [each.usage.session_context_tokens for each in totals],
        ALL_MEMORY: [each.usage.windowed_context_tokens for each in totals],
    }
    money: Curves = {
        "camer": [float(each.usage.priced_usd) for each in totals],
        PLAIN_CLIENT: [float(each.session_context_cached_usd) for each in totals],
    }
    return tokens, money if money["camer"][-1] else {}


def told_apart(path: str, others: Collection[str | None] = ()) -> str:
    """Return a folder's name, with as many of the folders above it as it takes to tell it from the others."""
    parts, rivals = PurePath(path).parts, [PurePath(each).parts for each in others if each and each != path]
    size = next((size for size in range(1, len(parts)) if all(each[-size:] != parts[-size:] for each in rivals)), 0)
    return str(PurePath(*parts[-size:])) if size else path
