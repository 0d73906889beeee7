"""One table as a page of its own: grids, verdicts, pictures, and how each row was made."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from hohonet.files import write_text
from hohonet_pipeline.reports import pages
from hohonet_pipeline.reports.cells import LEAKED, Cell, Measured
from hohonet_pipeline.reports.claims import Verdict, tests_grid
from hohonet_pipeline.reports.grids import LEAK_SIGN, make_grids
from hohonet_pipeline.reports.pages import Markdown, write_page
from hohonet_pipeline.reports.plots import draw_plots
from hohonet_pipeline.reports.rows import Result

_ROOM_DEPTH = "the depth of the empty room"

MEANINGS = {
    "depth": {
        "mre": "the mean error as a share of the true depth",
        "mae": "the mean absolute error",
        "rmse": "the root mean square error",
        "rmse_log": "the RMSE of the depths' base-10 logarithms",
        "log10": "the MAE of the depths' base-10 logarithms",
        "delta_1": "the share of pixels within a factor of 1.25 of the truth",
        "delta_2": "the share within 1.25²",
        "delta_3": "the share within 1.25³",
    },
    "semantic": {
        "miou": "each class's intersection over union with the truth, averaged over the classes",
        "macc": "the share of each class's pixels that are labelled right, averaged over the classes",
    },
    "layout": {
        "iou_3d": "the intersection over union of the predicted and the true room",
        "iou_2d": "the intersection over union of the predicted and the true floor",
        "rmse": f"the root mean square error in {_ROOM_DEPTH}",
        "delta_1": f"the share of pixels at which {_ROOM_DEPTH} is within a factor of 1.25 of the truth",
    },
    "two_view": {
        "iou_2d": "the intersection over union of the merged and the true floor",
        "delta": f"the share of pixels at which {_ROOM_DEPTH} is within a factor of 1.25 of the truth",
    },
}


def write_section(table: Measured, cells: Sequence[Cell], verdicts: Sequence[Verdict], out: Path) -> None:
    settings, results = table.table, table.results.values()
    networks = {(r.row.dataset, r.row.label): _network(r) for r in results if r.row.kind != "blind"}
    grids = make_grids(settings.views, cells, table.metrics, networks)
    leaks = (_leak_note(result) for result in results if result.is_leaked)
    data = " ".join([*dict.fromkeys(map(_data_note, results)), *leaks])
    captions = (". ".join(filter(None, [settings.title, grid.title, data])) for grid in grids)
    write_text(out / "table.tex", "\n".join(grid.latex(caption) for grid, caption in zip(grids, captions, strict=True)))
    write_page(
        out / "README.md",
        "section.md.jinja",
        name=table.name,
        table=settings,
        data=data,
        grids=grids,
        differs=settings.differs if table.as_published else "",
        not_run=list(dict.fromkeys(row.not_run for row in table.rows if row.not_run)),
        protocols={name: table.summary.protocols[name] for name in settings.protocols},
        metrics=_meanings(table),
        speed=table.speed,
        unequal=not table.as_published and len({result.steps for result in results if result.steps}) > 1,
        undertrained=[
            (table.name_of(result.row), _code(result.row.longer))
            for result in results
            if result.row.key in table.undertrained
        ],
        pictures=[*_galleries(table, out), *draw_plots(table, out)],
        verdicts=verdicts,
        synthetic=any(result.data["synthetic"] for result in results),
        rows=pages.table(("Method", "Dataset", "Remarks", "MLflow run"), map(_made, results)) if results else "",
        tests=tests_grid(table, [test for verdict in verdicts for test in verdict.tests]),
    )


def _meanings(table: Measured) -> dict[str, str]:
    known = MEANINGS.get(table.table.task, {})
    shown = (name for view in table.table.views for name in view.metrics)
    return {table.metrics[name].title: known[name] for name in shown if name in known}


def _code(text: str) -> Markdown:
    """For text made of checked names only."""
    return Markdown(f"`{text}`")


def _network(result: Result) -> str:
    """What really ran."""
    return f"{result.row.network}, {result.steps:,} steps" if result.steps else result.row.network


def _data_note(result: Result) -> str:
    data, name = result.data, result.data["title"]
    note = f"Synthetic homes in {name}'s format" if data["synthetic"] else name
    note += f", a subset: {result.subset}" if result.subset else ""
    note += ", with pairs that we built, not PSMNet's official ones" if result.has_rebuilt_pairs else ""
    return note + (f"; {data['damaged']} damaged panoramas were left out." if data["damaged"] else ".")


def _leak_note(result: Result) -> str:
    assert result.overlap
    return f"{LEAK_SIGN} {result.row.label} on {result.row.dataset} was {LEAKED}: {result.overlap.describe()}."


def _galleries(table: Measured, out: Path) -> Iterator[tuple[str, str]]:
    networks = [result for result in reversed(table.results.values()) if result.row.kind != "blind"]
    chosen = [table.results[key] for key in table.table.galleries or () if key in table.results]
    firsts = list({result.row.dataset: result for result in networks}.values())[::-1]
    for result in firsts if table.table.galleries is None else chosen:
        name, row = f"gallery-{result.row.key}.jpg", result.row
        shutil.copyfile(row.scores / "gallery.jpg", out / name)
        yield name, f"{table.marked(row.label, row)} on {row.dataset}, {row.protocols[0]}. {result.about['caption']}"


def _made(result: Result) -> list[object]:
    row, seeds = result.row, result.seeds
    counts = dict.fromkeys(text for protocol in row.protocols for text in result.count_differences(protocol))
    remarks = [row.note, row.guessed and f"Guessed: {row.guessed}", *counts, f"{seeds} seeds" if seeds > 1 else ""]
    if not result.overlap or not result.overlap.complete or result.is_leaked:
        remarks.append(f"Overlap with training: {result.overlap.describe() if result.overlap else 'unknown'}")
    return [row.label, row.dataset, "; ".join(filter(None, remarks)), _code(result.run_id)]
