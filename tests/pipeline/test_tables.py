"""Tables as pure functions of scores: published numbers, marks and verdicts."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hohonet.tasks.depth.metrics import DepthSummary
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.config.tables import View
from hohonet_pipeline.reports.canvas import add_legend, canvas
from hohonet_pipeline.reports.cells import Cell, Measured, published
from hohonet_pipeline.reports.claims import judge_claims
from hohonet_pipeline.reports.claims import tests_grid as paired_grid
from hohonet_pipeline.reports.grids import make_grids
from hohonet_pipeline.reports.pages import escape
from hohonet_pipeline.reports.rows import Row
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.stages import report
from hohonet_pipeline.stages import table as table_stage
from workspace import PROJECT

PAPER = Study(PROJECT / "params.yaml", "paper")
HOUSES = np.random.default_rng(0).uniform(0.2, 0.6, 20)


@pytest.fixture
def row(tmp_path):
    def make(label, error, seeds=1, kind="trained", data=None, seen=0, **fields):
        folder = tmp_path / label
        folder.mkdir(exist_ok=True)
        scores = [
            {"id": str(house), "house": str(house), "room": "", "protocol": "clip-10m", "fold": "", "seed": seed}
            | {metric.name: usual + error + 0.001 * seed for metric in DepthSummary.metrics}
            for house, usual in enumerate(HOUSES)
            for seed in range(seeds)
        ]
        pd.DataFrame(scores).to_parquet(folder / "scores.parquet")
        data = {"synthetic": False, "subset": None, "panoramas": 100, "damaged": 0} | (data or {})
        overlap = {"seed0": {"scored": len(HOUSES), "pictures": seen, "housemates": 0, "complete": True}}
        about = {"checkpoints": {"seed0": label}, "data": data, "overlap": overlap}
        (folder / "about.json").write_text(json.dumps(about))
        (folder / "trainings.json").write_text(json.dumps({"runs": {}, "data": None}))
        defaults = {"dataset": "Matterport3D", "network": "", "model": {}, "protocols": ["clip-10m"], "align": False}
        defaults |= {"counts": {}, "whole_dataset": 100, "all_folds": True, "guessed": "", "note": "", "not_run": None}
        defaults |= {"experiment": label, "data": "any", "trained_on": "any", "test_on": ["test"], "longer": ""}
        defaults |= {"scores": folder, "models": folder}
        return Row(key=label, label=label, kind=kind, **defaults | fields)

    return make


def table(name, rows, as_published=True):
    return Measured(name, PAPER.tables[name], rows, as_published, None)


def first_grid(measured):
    return make_grids(measured.table.views, measured.cells(), measured.metrics, networks={})[0]


def mae(measured, label):
    return next(
        cell for cell in measured.cells() if (cell.row, cell.metric, cell.dataset) == (label, "mae", "Matterport3D")
    )


def test_a_real_result_stands_beside_the_published_one_with_the_difference(row):
    measured = table("hohonet-2", [row("HoHoNet", 0.3 - HOUSES.mean())])
    assert (mae(measured, "HoHoNet").value, mae(measured, "HoHoNet").published) == pytest.approx((0.3, 0.2862))
    rival = mae(measured, "BiFuse")
    assert (rival.status, rival.published, np.isnan(rival.value)) == ("published", 0.3470, True)
    grid = first_grid(measured)
    assert "published 0.2862 (+0.0138)" in grid.markdown()
    assert "BiFuse (published)" in grid.markdown()


@pytest.mark.parametrize("data", [{"synthetic": True}, {"subset": "area 3"}, {"panoramas": 50}])
def test_synthetic_data_or_a_subset_never_meets_a_published_number(row, data):
    assert all(np.isnan(cell.published) for cell in table("hohonet-2", [row("HoHoNet", 0, data=data)]).cells())


def test_rows_are_marked(row):
    rows = [row("good", 0), row("bad", 0.2), row("blind", 0.1, kind="blind"), row("theirs", 0.2, kind="weights")]
    rows += [
        row("counted", 0, counts={"test": 2971}),
        row("right", 0, counts={"test": 20}),
        row("absent", 0, not_run="no data"),
    ]
    measured = table("hohonet-2", rows)
    assert {entry.label: mae(measured, entry.label).status for entry in rows} == {
        "good": "measured",
        "bad": "measured; undertrained",
        "blind": "measured",
        "theirs": "measured; given weights",
        "counted": "measured; other count",
        "right": "measured",
        "absent": "not run",
    }


@pytest.mark.parametrize(
    ("gains", "seeds", "verdict"),
    [
        ((0.05, 0.05, 0.05), 3, "supported"),
        ((0.05, 0.05, -0.05), 3, "contradicted"),
        ((0.05, 0.05, 0.0001), 3, "undecided"),
        ((0.05, 0.05, 0.05), 2, "undecided"),
        ((0.05, 0.05, -0.05), 1, "undecided"),
        ((0.05, 0.05), 3, "undecided"),
    ],
)
def test_a_claims_verdict(row, gains, seeds, verdict):
    pairs = zip(("", " + Bi-LSTM", " + MHSA"), gains, strict=False)
    rows = [row(name + ending, error, seeds) for ending, gain in pairs for name, error in (("HC", gain), ("EHC", 0))]
    assert judge_claims(table("hohonet-1a", rows))[0].verdict == verdict


def test_one_seed_gives_the_tally_and_no_verdict(row):
    pairs = zip(("", " + Bi-LSTM", " + MHSA"), (0.05, 0.05, -0.05), strict=True)
    rows = [row(name + ending, error) for ending, gain in pairs for name, error in (("HC", gain), ("EHC", 0))]
    reason = judge_claims(table("hohonet-1a", rows))[0].reason
    assert reason.startswith("Clearly as claimed in 2 of 3 comparisons, and clearly the other way in 1. It takes 3")


def test_a_paired_test_names_its_own_metric_and_is_listed_once(row):
    rows = [row("HC", 0.05), row("EHC", 0)]
    for ranked_by, further in (("mae", []), ("rmse", ["| HC | EHC | RMSE, clip-10m | -0.0500 m"])):
        settings = PAPER.tables["hohonet-1a"].model_copy(update={"ranked_by": ranked_by})
        measured = Measured("hohonet-1a", settings, rows, True, None)
        claimed, *others = paired_grid(measured, judge_claims(measured)[0].tests).splitlines()[2:]
        assert claimed == "| EHC | HC | MAE, clip-10m | +0.0500 m | +0.0500 to +0.0500 | under 0.001 |"
        assert [line.partition(" m |")[0] + " m" for line in others] == further


@pytest.mark.parametrize(
    ("view", "header"),
    [
        ({"strata": ["fold1"]}, "| Method | n | fold1<br><sub>MAE (m) ↓</sub> |"),
        (
            {"strata": ["fold1", "fold2"], "across": "protocols"},
            "| Method | median<br><sub>fold1</sub><br><sub>MAE (m) ↓</sub><br><sub>n = 5–7</sub> | median",
        ),
    ],
)
def test_a_column_says_which_samples_it_holds(view, header):
    cells = [
        Cell("t", name, "d", "median", fold, "mae", "m", 0.1, n=n, status="measured")
        for name, n in (("a", 5), ("b", 7))
        for fold in ("fold1", "fold2")
    ]
    metrics = {metric.name: metric for metric in DepthSummary.metrics}
    (grid,) = make_grids([View(metrics=["mae"], protocols=["median"], **view)], cells, metrics, networks={})
    assert grid.markdown().startswith(header)


def test_a_legend_names_every_line_and_tells_them_apart(row, tmp_path):
    rows = [row("HoHoNet", 0), row("HoHoNet", 0, dataset="Stanford2D3D", not_run="absent")]
    names = [*map(table("hohonet-2", rows).name_of, rows), *(f"_{number}" for number in range(12))]
    assert names[:2] == ["HoHoNet on Matterport3D", "HoHoNet on Stanford2D3D"]
    with canvas(tmp_path / "plot.png") as figure:
        axes = figure.subplots()
        lines = [axes.plot([0, 1], label=name)[0] for name in names]
        add_legend(figure)
    assert [text.get_text() for text in figure.legends[0].texts] == names
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == len(names)


def test_a_report_with_only_a_real_datasets_pictures_is_marked_real_and_keeps_its_links(tmp_path):
    for part in ("figures", "data"):
        (tmp_path / part).mkdir()
        (tmp_path / part / "README.md").write_text(f"## T\n\n![{escape('[a](b) ' + chr(92))}](plot.png)")
    parts = {"tables": {}, "figures": [tmp_path / "figures"], "datasets": {"ZInD": tmp_path / "data"}}
    out = tmp_path / "report"
    report.run(
        report.Plan(title="T", profile="p", real_parts=[tmp_path / "data"], lists_published=False, out=out, **parts)
    )
    assert "Made from real data" in (out / "README.md").read_text()
    assert r"![\[a\](b) \\](figures/plot.png)" in (out / "README.md").read_text()


def test_a_name_stays_text_in_latex(row):
    measured = table("hohonet-1c", [row(r"50% & \input{x}_1", 0)], as_published=False)
    latex = first_grid(measured).latex("δ₁")
    assert r"50\% \& \textbackslash{}input\{x\}\_1 & 20 & " in latex
    assert latex.isascii()


def test_each_published_row_of_ours_and_each_claim_names_a_planned_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planned = {(entry.table, entry.row.label) for entry in Planner(PAPER).rows.values()}
    quoted = {(name, label) for name, label, *_ in published()} - planned
    assert {name for name, _ in quoted} == {"hohonet-2", "hohonet-3a", "hohonet-3b"}
    assert not [label for _, label in quoted if "HoHoNet" in label]
    for name in PAPER.tables:
        sides = {side for verdict in judge_claims(table(name, [])) for test in verdict.tests for side in test.sides}
        assert {(name, side.row) for side in sides} <= planned


def test_the_published_numbers_are_exactly_those_of_the_papers_tables(reference):
    for prefix, file in (("hohonet", "hohonet.txt"), ("psmnet", "psmnet-supplement.txt")):
        lines = [line for line in Path(reference, "papers", file).read_text().splitlines() if line.count("\t") >= 3]
        cells = [cell for line in lines for cell in re.split(r"[\t/]", line.partition("\t")[2])]
        theirs = [float(cell) for cell in cells if re.fullmatch(r" ?[\d.]+ ?", cell)]
        ours = [
            round(value * (100 if name[0] == "hohonet-4" else 1), 4)
            for name, value in published().items()
            if name[0].startswith(prefix)
        ]
        repeated = [28.35, 30.92] if prefix == "hohonet" else []  # Table 4 prints the upright camera twice
        assert sorted(ours + repeated) == sorted(theirs)


def test_a_row_that_was_trained_on_test_data_is_marked_and_never_ranked_or_set_beside_the_paper(row):
    rows = [
        row("HC", 0.05, 3),
        row("EHC", 0, 3, seen=2),
        row("HC + MHSA", 0.04),
        row("blind", -0.1, kind="blind", seen=1),
    ]
    measured = table("hohonet-1a", rows)
    assert mae(measured, "EHC").status == "measured; trained on test data"
    assert (np.isnan(mae(measured, "EHC").published), np.isnan(mae(measured, "HC").published)) == (True, False)
    assert mae(measured, "HC").status == "measured"
    assert measured.name_of(rows[1]) == "EHC (trained on test data)"  # as in every plot's legend
    verdict = judge_claims(measured)[0]
    assert (verdict.verdict, verdict.reason) == ("undecided", "A row that it compares was trained on test data")
    (tested,) = paired_grid(measured, verdict.tests).splitlines()[2:]
    assert tested.startswith("| HC | HC + MHSA |")


def test_the_page_of_published_numbers_has_every_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plans = Planner(PAPER).plans()
    for name in {name for name, *_ in published()}:
        plan = table_stage.Plan(**plans[Path(f"data/paper/plan/table/{name}.json")]["plan"] | {"speed": None})
        table_stage.run(plan)
        grids = "\n".join(json.loads((plan.out / "about.json").read_text())["published"])
        shown = Counter(map(float, re.findall(r"(?<=\| )[\d.]+(?= \|)", grids)))
        assert not Counter(value for cell, value in published().items() if cell[0] == name) - shown, name
