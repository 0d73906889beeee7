from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from hohonet.errors import HohonetError
from hohonet_pipeline.checks.bench.arena import Arena, Contender
from hohonet_pipeline.checks.bench.catalogue import MODELS
from hohonet_pipeline.checks.bench.report import END, START, check_page, markdown, require_room
from hohonet_pipeline.checks.bench.results import BASELINE, Results
from hohonet_pipeline.cli import app

ROOT = Path(__file__).parents[2]


def bench(folder, *options):
    result = CliRunner().invoke(app, ["bench", "--out", str(folder), "--rounds", "1", *options], catch_exceptions=False)
    assert result.exit_code == 0
    return Results.model_validate_json((folder / "speed.json").read_bytes())


def test_a_small_run_writes_its_files_and_only_its_part_of_a_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"Before\n{START}\nold\n{END}\nAfter\n")
    options = ["--model", "layout", "--precision", "fp32", "--height", "64", "--device", "cpu"]
    results = bench(tmp_path, *options, "--page", str(page))
    assert [(row.way.split(",")[0], row.batch) for row in results.rows] == [
        (way, batch) for batch in (1, 4) for way in (BASELINE, "OpenVINO")
    ]
    assert {row.times_authors for row in results.rows} == {None}
    assert results.command == "hohonet bench --model layout --precision fp32 --rounds 1 --height 64 --device cpu"
    assert page.read_text() == f"Before\n{START}\n{(tmp_path / 'speed.md').read_text()}{END}\nAfter\n"
    require_room(tmp_path)  # the next benchmark may replace them


def test_ratios_follow_from_the_seconds():
    arena, work = Arena(torch.device("cpu"), "wall", 32), MODELS["depth"]
    arena.height = None
    contenders = [Contender(work, BASELINE, lambda: 8.0, 4, 4), Contender(work, "quick", lambda: 2.0, 4, 4, ("int8",))]
    _, row = arena.race("models", contenders, rounds=1)
    assert (row.seconds, row.times_baseline, row.target) == (0.5, 4, 6.5)
    assert row.times_authors == pytest.approx(1.71 * arena.yardstick_seconds[0] / 0.5)


@pytest.mark.slow
def test_every_part_and_model_runs(tmp_path):
    results = bench(tmp_path, "--height", "64", "--batch", "1", "--precision", "auto")
    assert [row.part for row in results.rows] == ["models"] * 2 * len(MODELS) + ["training"] * 2 + ["data"] * 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "dept"], "did you mean 'depth'"),
        (["--part", "all"], "bench.part"),
        (["--batch", "0"], "bench.batch"),
    ],
)
def test_mistakes_are_named_before_any_timing(options, cause, tmp_path):
    with pytest.raises(HohonetError, match=cause):
        bench(tmp_path, *options)


@pytest.mark.parametrize("name", ["speed.md", "speed.json"])
def test_a_file_of_the_users_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("Mine")
    with pytest.raises(HohonetError, match=f"{name} was not written by"):
        bench(tmp_path)
    assert (tmp_path / name).read_text() == "Mine"


def test_a_page_needs_a_place_for_the_figures():
    assert check_page(ROOT / "docs/speed.md")
    with pytest.raises(HohonetError, match="no place"):
        check_page(ROOT / "LICENSE")


def test_stored_results_open_and_a_missed_target_shows():
    text = markdown(Results.model_validate_json((ROOT / "tests/stored/bench-1.json").read_bytes()))
    assert "| 4.72 | 3.5, met |" in text
    assert "| 9.94 | 10, **missed** |" in text
