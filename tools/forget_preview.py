"""What the user is shown before anything is erased, whether a command or the model asked for it."""

from typing import TYPE_CHECKING

from ..memory import shorten

if TYPE_CHECKING:
    from ..memory import Plan


def preview(plan: "Plan", verb: str) -> list[str]:
    lines = [f"{verb} {amount(plan)}:", *(f"  {memory}: {shorten(text, 100)}" for memory, text in plan.preview)]
    if (more := len(plan.selection.memories) - len(plan.preview)) > 0:
        lines.append(f"  and {more:,} more")
    if plan.quoting:
        lines.append("These quote it, and stay unless you forget them too:")
    return lines + [f"  {record.id}: {shorten(record.text, 100)}" for record in plan.quoting]


def amount(plan: "Plan") -> str:
    selection = plan.selection
    counts = {
        ("memory", "memories"): len(selection.memories),
        ("exchange", "exchanges"): len(selection.exchanges),
        ("typed line", "typed lines"): len(selection.inputs),
        ("variable", "variables"): len(selection.variables),
        ("name", "names"): len(selection.labels),
    }
    return ", ".join(
        f"{count:,} {one if count == 1 else many}" for (one, many), count in counts.items() if count or one == "memory"
    )
