"""Line charts, written to a file."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..memory import InputError, require
from ..tools.atomic import write_atomically

_FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    x: Sequence[Any]
    lines: Mapping[str, Sequence[float]]


def check_plot(path: Path) -> None:
    """Before the work, so that none is done in vain."""
    require("plot", "matplotlib")
    if path.suffix[1:].lower() not in _FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .svg or .pdf.")


def write_plot(path: Path, panels: Sequence[Panel]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    library: Any = matplotlib
    image = io.BytesIO()
    with library.rc_context({"date.converter": "concise", "axes.spines.top": False, "axes.spines.right": False}):
        figure: Any = Figure(figsize=(5.5 * len(panels), 4.6), dpi=110, layout="constrained")
        for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for index, (name, values) in enumerate(panel.lines.items()):
                style, marker = ("-", "--", "-.", ":")[index % 4], "." if len(values) < 30 else ""
                axes.plot(panel.x, values, label=name, linestyle=style, marker=marker)
            axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label, ylim=(0, None))
            axes.yaxis.set_major_formatter("{x:,.12g}")
            axes.grid(alpha=0.3)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, fontsize="small", frameon=False)
        figure.savefig(image, format=path.suffix[1:].lower())
    write_atomically(path, image.getvalue())
