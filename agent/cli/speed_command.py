"""camer bench speed"""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ...memory import InputError
from . import output
from .options import Options, command

if TYPE_CHECKING:
    from ..bench.speed import Figure

_USUAL = ("start", "mem0", "recall", "import", "growth", "serve")
_SLOW = ("million", "ledger", "embedded")


@command("json")
def speed(
    options: Options,
    names: Annotated[
        list[str] | None,
        Option("--part", help=f"Only this. Usual: {', '.join(_USUAL)}. On request: {', '.join(_SLOW)}."),
    ] = None,
    keep: Annotated[Path | None, Option(metavar="FOLDER", help="Keep the stores here, for the next run.")] = None,
    postgres: Annotated[
        str | None, Option(metavar="URL", help="A scratch database for 'serve', in place of SQLite.")
    ] = None,
    scale: Annotated[float, Option(min=0.002, max=1, help="Shrink the sizes and the time, for a trial.")] = 1,
) -> None:
    """Measure start-up, recall, import and the proxy, each against a reference in the same run."""
    from ...memory.base.errors import MissingExtra, require
    from ..bench.scratch import scratch_folder
    from ..bench.speed import cold, first_token, growth, load, spending, warm

    if unknown := set(names or ()) - {*_USUAL, *_SLOW}:
        raise InputError(f"There is no part '{min(unknown)}'. The parts are: {', '.join((*_USUAL, *_SLOW))}.")
    small, large = round(10_000 * scale), round(100_000 * scale)
    figures: list[Figure] = []
    with scratch_folder() as scratch:
        (folder := keep or scratch).mkdir(parents=True, exist_ok=True)
        parts: dict[str, Callable[[], Iterator[Figure]]] = {
            "start": lambda: cold.cold_starts(folder, small, large),
            "mem0": lambda: require("mem0", "mem0") or warm.against_mem0(folder, small),
            "recall": lambda: warm.recall_at(folder, large, with_targets=True),
            "import": lambda: warm.importing(small // 2),
            "growth": lambda: growth.served(folder, small // 10, large),
            "serve": lambda: load.under_load(postgres, 60 * scale),
            "million": lambda: chain(
                growth.cold_search(folder, small // 10, 10 * large),
                warm.recall_at(folder, 10 * large, with_targets=False),
            ),
            "ledger": lambda: spending.reports(folder, 10 * large),
            "embedded": first_token.first_token,
        }
        for name in names or _USUAL:
            output.note(f"Measuring: {name}")
            try:
                figures += parts[name]()
            except MissingExtra as error:
                output.note(f"Left out. {error}")
    options.emit([vars(each) | {"ratio": each.ratio, "met": each.met} for each in figures], lambda: _show(figures))


def _show(figures: list["Figure"]) -> None:
    def amount(value: float | None, unit: str) -> str:
        return "" if value is None else f"{value:,.{0 if value >= 100 or not unit else 1}f} {unit}".strip()

    rows = [
        (
            each.measure,
            amount(each.value, each.unit),
            "" if each.ratio is None else f"{each.ratio:.2f}",
            "" if each.target is None else f"{'met' if each.met else 'MISSED'}: ≤ {each.target:,g}",
            each.against and f"{each.against}, {amount(each.reference, each.unit)}",
        )
        for each in figures
    ]
    output.table(("measure", "camer", "ratio", "target", "against"), rows, right=("camer", "ratio"))
