"""Figures that look alike, are small, and have the same bytes each time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from hohonet.files import atomic

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


@contextmanager
def canvas(path: Path, width: float = 7.0, height: float = 3.2) -> Iterator[Figure]:
    with mpl.rc_context(STYLE):
        figure, raw = Figure(figsize=(width, height), dpi=100, layout="constrained"), io.BytesIO()
        yield figure
        figure.savefig(raw, format="png")
    picture = Image.open(raw).convert("RGB")
    with atomic(path) as temporary:
        (picture.quantize(128, Image.Quantize.MAXCOVERAGE) if path.suffix == ".png" else picture).save(
            temporary, quality=85
        )
