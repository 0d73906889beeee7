import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet_pipeline.checks.bench.results import BASELINE, END, START, Results, check_page, markdown, require_room
from hohonet_pipeline.checks.bench.running import Bench, Timing, Way, models
from hohonet_pipeline.cli import app

ROOT = Path(__file__).parents[3]
PLUGIN = """
from hohonet.models.network import Architecture

class MineConfig(Architecture):
    title = "My network"

    def build(self): ...
"""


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
    work = models(["depth"])["depth"]
    seconds = {Way(work, BASELINE, 4, 4): 8.0, Way(work, "quick", 4, 4, ("int8",)): 2.0}
    _, row = Timing(Bench(device="cpu")).rows("models", seconds, 0.25)
    assert (row.seconds, row.yardsticks, row.times_baseline, row.target) == (0.5, 2, 4, 6.5)
    assert row.times_authors == pytest.approx(1.71 / 2)


def test_the_documented_models_and_a_plugin_are_found(tmp_path, monkeypatch):
    write_text(tmp_path / "hohonet_plugins/architectures/mine.py", PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        found = models()
    finally:
        for name in [name for name in sys.modules if name.startswith("hohonet_plugins")]:
            del sys.modules[name]
    documented = "depth layout semantic semantic-simple horizonnet led2net layoutnet dulanet atlantanet psmnet"
    assert set(found) - {"starter"} == {*documented.split(), "mine"}
    assert (found["mine"].title, found["mine"].settings["tasks"]) == ("My network", ("depth",))


@pytest.mark.slow
def test_every_part_and_model_runs(tmp_path):
    results = bench(tmp_path, "--height", "64", "--batch", "1", "--precision", "auto")
    assert [row.part for row in results.rows] == ["models"] * 2 * len(models()) + ["training"] * 2 + ["data"] * 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "dept"], "did you mean 'depth'"),
        (["--model", "blind"], "has no speed"),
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
