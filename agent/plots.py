"""Line charts, written to a file."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..memory import InputError
from ..memory.base.errors import require
from ..tools.atomic import require_replaceable, write_atomically

# Each format's field for the program that made the file.
_MAKER_FIELDS = {"png": "Software", "svg": "Creator", "pdf": "Creator"}
_PANEL_INCHES, _HEIGHT_INCHES, _DPI = 5.5, 4.6, 110
_POINTS_IN_AN_INCH = 72
_SVG_START = re.compile(
    r'<svg [^>]*width="([\d.]+)pt" height="([\d.]+)pt".*?<dc:creator>\s*<cc:Agent>\s*<dc:title>([^<]*)', re.DOTALL
)


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    x: Sequence[Any]
    lines: Mapping[str, Sequence[float]]


def check_plot(path: Path, maker: str) -> None:
    """Refuse a path that cannot take the plot, before any work is done. `maker` names the command and its store."""
    require("plot", "matplotlib")
    if path.suffix[1:].lower() not in _MAKER_FIELDS:
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .svg or .pdf.")
    require_replaceable(path, lambda _: _is_earlier(path, maker), "plot of this command and store")


def write_plot(path: Path, maker: str, panels: Sequence[Panel]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    library: Any = matplotlib
    image, form = io.BytesIO(), path.suffix[1:].lower()
    with library.rc_context({"date.converter": "concise", "axes.spines.top": False, "axes.spines.right": False}):
        figure: Any = Figure(figsize=(_PANEL_INCHES * len(panels), _HEIGHT_INCHES), dpi=_DPI, layout="constrained")
        for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for index, (name, values) in enumerate(panel.lines.items()):
                style, marker = ("-", "--", "-.", ":")[index % 4], "." if len(values) < 30 else ""
                axes.plot(panel.x, values, label=name, linestyle=style, marker=marker)
            axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label, ylim=(0, None))
            axes.yaxis.set_major_formatter("{x:,.12g}")
            axes.grid(alpha=0.3)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3, fontsize="small", frameon=False)
        figure.savefig(image, format=form, metadata={_MAKER_FIELDS[form]: maker})
    check_plot(path, maker)  # a benchmark may have run for hours since
    write_atomically(path, image.getvalue())


def _is_earlier(path: Path, maker: str) -> bool:
    """Whether camer drew this plot. An older release's names matplotlib, and is known by its exact size."""
    try:
        made_by, width, height = _maker_and_inches(path)
    except Exception:  # the libraries raise errors of all kinds for a file that is not in their format
        return False
    panels = round(width / _PANEL_INCHES)
    has_our_size = abs(width - panels * _PANEL_INCHES) + abs(height - _HEIGHT_INCHES) < 0.015
    return has_our_size and (made_by == maker or made_by.startswith("Matplotlib "))


def _maker_and_inches(path: Path) -> tuple[str, float, float]:
    if path.suffix.lower() == ".png":
        from PIL import Image

        with Image.open(path, formats=["PNG"]) as image:
            return str(image.info["Software"]), image.width / _DPI, image.height / _DPI
    if path.suffix.lower() == ".pdf":
        from pypdf import PdfReader

        with path.open("rb") as file:
            pdf: Any = PdfReader(file, strict=True)
            (page,) = pdf.pages
            width, height, made_by = page.mediabox.width, page.mediabox.height, pdf.metadata.creator
    else:
        with path.open(encoding="utf-8") as file:
            ((width, height, made_by),) = _SVG_START.findall(file.read(2_000))
    return str(made_by), float(width) / _POINTS_IN_AN_INCH, float(height) / _POINTS_IN_AN_INCH
