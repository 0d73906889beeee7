"""No score on training data passes as a plain one, and nothing made from real data is offered to git."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from hohonet.errors import HohonetError
from hohonet.files import write_json
from hohonet.models.checkpoints import load_checkpoint, save_checkpoint
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.resolve.planning import Planner
from hohonet_pipeline.stages import report
from hohonet_pipeline.stages.foresight import refuse_overlapping_scores
from hohonet_pipeline.stages.runner import run_stage
from workspace import PROJECT

SHIPPED = (PROJECT / "params.yaml").read_text()
ROOT = Path("data/demo")
MODEL = ROOT / "models/one/seed0.safetensors"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("row", "old", "new"),
    [
        ("depth_stanford2d3d", "depth_stanford2d3d: {like", "depth_stanford2d3d: {train_on: [all], like"),
        ("depth_matterport3d", "depth_matterport3d: {like", "depth_matterport3d: {train_on: [train, val], like"),
        ("zind_blind", "zind_blind: {like", "zind_blind: {test_on: [standard/train], like"),
        ("subset_adam", "subset_adam: {like", "subset_adam: {train_on: [fold2/train], like"),
        ("semantic_rgb", "semantic_rgb: {like", "semantic_rgb: {train_on: [train, test], like"),
        ("idct_64", "64: {experiment: ehc_mhsa", "64: {test_on: [ablation/test], experiment: depth_matterport3d"),
        ("quick_depth", "quick_depth: {", "quick_depth: {test_on: [fold3/test], "),
    ],
)
def test_splits_that_overlap_are_refused_when_they_are_planned(row, old, new):
    Path("params.yaml").write_text(SHIPPED.replace(old, new))
    with pytest.raises(HohonetError, match=f"^{row} would be scored on .* `allow_overlap: true`"):
        Planner(Study(profile="paper"))


@pytest.mark.parametrize("profile", Study(PROJECT / "params.yaml").parameters.profiles)
def test_no_shipped_row_overlaps_or_asks_to(profile):
    planner = Planner(Study(PROJECT / "params.yaml", profile))
    assert not any(entry.allow_overlap for entry in planner.study.rows.values())


def test_the_official_splits_keep_houses_apart(reference):
    for pattern in ("matterport_layout/mp3d_*.txt", "matterport3d/splits/scenes_*.txt"):
        lists = [file.read_text().splitlines() for file in (reference / "data").glob(pattern)]
        houses = [{line.split()[0] for line in lines if line.strip()} for lines in lists]
        assert len(houses) == 3
        assert sum(map(len, houses)) == len(set.union(*houses))


@pytest.mark.parametrize("label", ["1.10", "007", "1e3", "2024-01-02"])
def test_a_label_stays_as_typed_or_is_refused(label):
    Path("params.yaml").write_text(SHIPPED.replace("row: HC,", f"row: {label},"))
    with pytest.raises(HohonetError, match=r"experiments\.hc\.row: .* put it in quotes"):
        Study()
    Path("params.yaml").write_text(SHIPPED.replace("row: HC,", f'row: "{label}",'))
    assert Study().experiments["hc"].row == label


class SmallStudy:
    """Image-blind rows on a prepared cache, run stage by stage in this process, in a repository with a demo report."""

    def __init__(self, cache):
        dataset = {"format": "stanford2d3d", "report": "main", "origin": "synthetic", "heights": [32]}
        dataset["homes"] = {"homes": 7, "panoramas": 3, "height": 64}
        row = {"task": "depth", "model": {"name": "blind", "height": 32}, "data": "homes"}
        shipped = YAML(typ="safe").load(SHIPPED)
        self.params = {"profile": "demo", "profiles": {"demo": {}}, "templates": {}, "reuses": {}, "timed": []}
        self.params |= {"figures": [], "reports": {"main": shipped["reports"]["main"]}}
        self.params["datasets"] = {"homes": dataset}
        self.params["tables"] = {name: shipped["tables"]["quick-depth"] | {"report": "main"} for name in ("a", "b")}
        self.params["experiments"] = {
            "one": row | {"table": "a", "row": "One"},
            "two": row | {"table": "b", "row": "Two"},
        }
        self.one, self.two, self.cache = *self.params["experiments"].values(), cache
        self.prepare("homes")
        write_json(ROOT / "parts/main/data-homes/counts.json", {})
        Path(".gitignore").write_text("/data/\n/local/\n/params.yaml\n/reports/*\n!/reports/demo/\n")
        subprocess.run(["git", "init", "--quiet"], check=True)

    def prepare(self, key, houses=None, **description):
        folder = shutil.copytree(self.cache.folder, ROOT / "cache" / key, dirs_exist_ok=True)
        write_json(folder / "cache.json", self.cache.description | {"source_sha256": ""} | description)
        if houses:
            self.cache.index.assign(house=houses).to_parquet(folder / "panoramas.parquet")

    def run(self, *stages):
        YAML().dump(json.loads(json.dumps(self.params)), Path("params.yaml"))
        for path, plan in Planner(Study()).plans().items():
            write_json(path, plan)
        for stage in stages:
            run_stage(ROOT / f"plan/{stage}.json")

    def report(self):
        for folder in Path("reports").glob("demo"):  # as DVC does
            shutil.rmtree(folder)
        self.run("train/one", "train/two", "score/one", "score/two", "table/a", "table/b", "report/main")


@pytest.fixture
def study(synthetic_cache):
    return SmallStudy(synthetic_cache("stanford2d3d"))


def offered_to_git():
    listed = subprocess.check_output(["git", "ls-files", "--others", "--cached", "--exclude-standard"], text=True)
    return {name: Path(name).read_bytes() for name in listed.splitlines() if Path(name).exists()}


def test_houses_that_only_the_cache_shows_to_be_shared_are_refused_before_and_after_training(study):
    study.run("train/one")
    refuse_overlapping_scores(ROOT / "plan/train/one.json")
    study.prepare("homes", houses="the house")
    with pytest.raises(HohonetError, match=r"one would be scored on test.* Both hold the house the house"):
        refuse_overlapping_scores(ROOT / "plan/train/one.json")
    with pytest.raises(HohonetError, match=r"6 of the 6 panoramas \(6 from a house that was trained on\)"):
        study.run("score/one")
    assert not (ROOT / "scores").exists()


def test_no_fold_is_scored_on_its_training_data_under_another_datasets_name(study):
    study.one["folds"] = ["fold1", "fold2"]
    study.params["datasets"]["copy"] = study.params["datasets"]["homes"]
    study.params["reuses"]["again"] = {"experiment": "one", "data": "copy", "table": "b"}
    with pytest.raises(HohonetError, match="again would be scored on test, and its model is trained on fold2/train"):
        study.run()
    study.params["datasets"]["copy"] = study.params["datasets"]["homes"] | {
        "homes": {"homes": 8, "panoramas": 3, "height": 64}
    }
    study.prepare("copy")
    study.run("train/one", "score/one")
    with pytest.raises(HohonetError, match=r"fold2-seed0 has seen 6 of the 6 panoramas \(6 trained on\)"):
        study.run("score/again")


def test_a_kept_training_with_no_record_saw_what_its_plan_says(study):
    study.run("train/one")
    model = load_checkpoint(MODEL)
    model.seen = None
    save_checkpoint(model, MODEL)
    study.run("score/one")
    about = json.loads((ROOT / "scores/a/one/about.json").read_text())
    assert about["overlap"]["seed0"] == {"scored": 6, "pictures": 0, "housemates": 0, "complete": True, "example": None}
    assert about["synthetic_models"]
    study.prepare("homes", houses="the house")
    with pytest.raises(HohonetError, match="6 of the 6"):
        study.run("score/one")


def test_given_weights_keep_their_record_and_an_overlap_that_is_asked_for_is_marked(study):
    study.one |= {"train_on": ["all"], "allow_overlap": True}
    study.run("train/one")
    Path("local").mkdir()
    study.two["weights"] = str(shutil.copy(MODEL, "local/given.safetensors"))
    with pytest.raises(HohonetError, match=r"two is not scored on test .* \(6 trained on\)"):
        study.run("train/two", "score/two")

    del study.two["weights"]
    study.report()
    statuses = pd.read_csv("reports/demo/results.csv").groupby("row")["status"].agg(set)
    assert dict(statuses) == {"One": {"measured; trained on test data"}, "Two": {"measured"}}
    markdown, latex = (Path("reports/demo", name).read_text() for name in ("README.md", "a/table.tex"))
    for text, sign in ((markdown, "†"), (latex, r"$^\dagger$")):
        assert "One (trained on test data)" in text
        assert "6 of the 6 panoramas (6 trained on)" in text
        assert text.count(sign) == 5  # four cells and the note
    assert list(json.loads((ROOT / "metrics/a.json").read_text())) == [
        "Synthetic Stanford2D3D: One (trained on test data)"
    ]


@pytest.mark.parametrize("real", ["scored on", "trained on", "unknown weights"])
def test_the_demo_report_gets_nothing_from_real_data_and_a_whole_one_is_written_beside_it(study, real, capsys):
    Path("local").mkdir()
    if real == "scored on":
        study.params["datasets"]["photos"] = study.params["datasets"]["homes"] | {"report": "other"}
        study.params["reports"]["other"] = {"title": "Other", "suffix": "-other"}
        study.prepare("photos", synthetic=False)
        study.two["data"] = "photos"
    else:
        study.prepare("homes", synthetic=False)
        study.run("train/one")
        study.prepare("homes")
        model = load_checkpoint(MODEL)
        model.seen = model.seen if real == "trained on" else None
        save_checkpoint(model, Path("local/given.safetensors"))
        shutil.rmtree(ROOT / "store")
        study.two["weights"] = "local/given.safetensors"
    study.report()
    assert "The report is reports/demo.private/README.md" in capsys.readouterr().out
    assert set(pd.read_csv("reports/demo.private/results.csv")["row"]) == {"One", "Two"}
    offered = offered_to_git()
    assert "reports/demo/a/table.tex" in offered
    assert not [name for name, content in offered.items() if b"Two" in content or "/b/" in name or "private" in name]

    study.two.pop("weights", None)
    study.two["data"] = "homes"
    shutil.rmtree(ROOT / "store")
    study.report()
    assert "reports/demo/b/table.tex" in offered_to_git()
    assert not Path("reports/demo.private").exists()


@pytest.mark.parametrize("tracked", [False, True])
def test_a_real_datasets_figures_and_data_report_are_kept_from_git_in_any_report(tracked):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Path(".gitignore").write_text("/data/\n")
    parts = Path("data/figures"), Path("data/photos")
    for part in parts:
        part.mkdir(parents=True)
        (part / "README.md").write_text("## secret")
        (part / "picture.jpg").write_text("secret")
    out = Path("reports/mine")
    if tracked:
        write_json(out / "README.md", "synthetic")
        subprocess.run(["git", "add", "reports"], check=True)
    settings = {"tables": {}, "figures": parts[:1], "datasets": {"Photos": parts[1]}, "real_parts": parts}
    report.run(report.Plan(title="T", profile="mine", lists_published=True, out=out, **settings))
    assert not any(b"secret" in content for content in offered_to_git().values())
    assert Path("reports/mine.private" if tracked else out, "photos/picture.jpg").is_file()


def test_a_real_dataset_in_the_main_report_is_planned_as_private():
    Path("local").mkdir()
    Path("copy").mkdir()
    Path("local/sources.yaml").write_text(f"matterport3d: {Path('copy').resolve()}\n")
    Path("params.yaml").write_text(SHIPPED)
    plan = Planner(Study(profile="paper")).plans()[Path("data/paper/plan/report/main.json")]["plan"]
    assert {Path(part).name for part in plan["real_parts"]} == {"figures-matterport3d", "data-matterport3d"}
