"""The paper's Figures 2 and 5, which need no trained network."""

from pathlib import Path

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import distance_transform_edt

from hohonet.data.cache import Cache, evenly
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.models.columns import Basis, basis_matrix
from hohonet_pipeline.reports.canvas import canvas
from hohonet_pipeline.reports.pages import write_page
from hohonet_pipeline.stages.plan import StagePlan

MAPS = 100
KEPT_TERMS = 16
ANGLES = (0, 10, 20, 30, 45, 60, 90)
SHOWN_COMPONENTS, SHOWN_ROWS = 8, 128


class Plan(StagePlan):
    cache: Path | None
    out: Path


def run(plan: Plan) -> None:
    _draw_bases(plan.out / "bases.png")
    about: dict[str, object] = {"data": None}
    if plan.cache:
        cache = Cache(plan.cache)
        positions, height = cache.select(["all"], having=["depth"]), min(512, max(cache.heights))
        positions = evenly(positions, MAPS)
        errors = [compression_errors(cache.read(position, height, ["depth"]).depth) for position in positions]  # type: ignore[arg-type]
        _draw_compression(plan.out / "compression.png", np.array(errors))
        data = "synthetic homes" if cache.description["synthetic"] else cache.description["title"]
        about = {"data": data, "count": len(positions), "height": height, "kept": KEPT_TERMS}
    write_page(plan.out / "README.md", "figures.md.jinja", components=SHOWN_COMPONENTS, **about)


def compression_errors(depth: np.ndarray) -> np.ndarray:
    """(pitch and roll, angles): the mean error in metres of keeping each column's first terms."""
    # A hole would be an edge that the room does not have, so it takes the nearest depth and is not scored.
    filled = depth[tuple(distance_transform_edt(depth <= 0, return_distances=False, return_indices=True))]
    errors = np.empty((2, len(ANGLES)))
    for axis, number in np.ndindex(errors.shape):
        axes = orientation(0.0, *np.roll([np.radians(ANGLES[number]), 0.0], axis))
        turned, known = rotate_panorama(np.dstack([filled, depth]), axes, nearest=True).transpose(2, 0, 1)
        restored = idct(dct(turned, axis=0)[:KEPT_TERMS], n=len(depth), axis=0)
        errors[axis, number] = np.abs(restored - turned)[known > 0].mean() if known.any() else np.nan
    return errors


def _draw_compression(path: Path, errors: np.ndarray) -> None:
    with canvas(path) as figure:
        axes = figure.subplots()
        for name, values in zip(("pitch", "roll"), 100 * errors.transpose(1, 0, 2), strict=True):
            axes.plot(ANGLES, np.nanmean(values, axis=0), label=name)
            axes.fill_between(ANGLES, *np.nanquantile(values, [0.25, 0.75], axis=0), alpha=0.15)
        axes.set(xlabel="rotation (°)", ylabel="mean absolute error (cm)", xticks=ANGLES)
        axes.legend()


def _draw_bases(path: Path) -> None:
    titles: dict[Basis, str] = {"interpolation": "Interpolation", "idct": "IDCT"}
    with canvas(path, 7, 2.8) as figure:
        for axes, (basis, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
            matrix = basis_matrix(basis, SHOWN_COMPONENTS, SHOWN_ROWS)
            colours = axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
            axes.set(title=title, xlabel="component")
            axes.grid(False)
        figure.axes[0].set_ylabel("row")
        figure.colorbar(colours, ax=figure.axes)
