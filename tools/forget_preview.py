"""Words the preview that the user sees before anything is erased, whether a command or the model asked for it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..memory.base.text import shorten

if TYPE_CHECKING:
    from ..memory import Plan

_LISTED = 20


def preview(plan: "Plan", verb: str) -> list[str]:
    lines = [f"{verb} {amount(plan)}:"]
    for memory, text in plan.preview:
        mark = f" (inside '{word}')" if (word := plan.longer_words.get(memory)) else ""
        lines.append(f"  {memory}{mark}: {shorten(text, 100)}")
    if (more := len(plan.selection.memories) - len(plan.preview)) > 0:
        lines.append(f"  and {more:,} more")
    if plan.pins:
        lines.append(f"Pinned, and no longer sent with every prompt after this: {_listed(plan.pins)}")
    if plan.history:
        lines.append(f"Earlier versions stay as history, and are not current: {_listed(plan.history)}")
        lines.append(f"To make one current again: camer memory edit {plan.history[0]} --undo")
    if plan.longer_words:
        lines.append(f"In {len(plan.longer_words):,} it stands only inside a longer word. --word leaves those out.")
    if plan.only_in_paths:
        lines.append(
            f"{plan.only_in_paths:,} more have it only in their source's path, and stay. --paths takes them too."
        )
    if plan.quoting:
        echoes = " (--echoes takes the assistant's)" if plan.echoes else ""
        lines.append(f"These quote it, and stay unless you forget them too{echoes}:")
    return lines + [f"  {record.id}: {shorten(record.text, 100)}" for record in plan.quoting]


def _listed(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:_LISTED])) + f" and {len(ids) - _LISTED:,} more" * (len(ids) > _LISTED)


def amount(plan: "Plan") -> str:
    """Count what a plan erases, as in "2 memories, 1 exchange"."""
    selection = plan.selection
    counts = {
        ("memory", "memories"): len(selection.memories),
        ("exchange", "exchanges"): len(selection.exchanges),
        ("turn of an exchange that stays", "turns of exchanges that stay"): len(selection.blanked),
        ("typed line", "typed lines"): len(selection.inputs),
        ("variable", "variables"): len(selection.variables),
        ("name", "names"): len(selection.labels),
    }
    return ", ".join(
        f"{count:,} {one if count == 1 else many}" for (one, many), count in counts.items() if count or one == "memory"
    )
