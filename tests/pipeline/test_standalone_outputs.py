"""What `train` and `evaluate` say of an overlap, and what they do to the files around their `--out`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.models.checkpoints import load_checkpoint, save_checkpoint
from hohonet_pipeline.cli import training
from hohonet_pipeline.cli.own_data import evaluate, train
from small import small_hohonet
from workspace import PROJECT

MODEL = Path("model.safetensors")


@pytest.fixture
def homes(synthetic_cache, tmp_path, monkeypatch):
    """A cache, with an empty repository as the current folder, and no MLflow: it would take most of the time."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    subprocess.run(["git", "init", "--quiet"], check=True)
    monkeypatch.setattr(training, "publish_or_keep", lambda run, out: None)
    return synthetic_cache("stanford2d3d").folder


@pytest.fixture
def photographs(homes, tmp_path):
    folder = shutil.copytree(homes, tmp_path / "photographs")
    (folder / "cache.json").write_text(
        json.dumps(json.loads((homes / "cache.json").read_text()) | {"synthetic": False})
    )
    return folder


def fit(data, out=MODEL, split="train"):
    train(data, out, "depth_stanford2d3d_blind", split=[split], profile="smoke", params=PROJECT / "params.yaml")


def offered_to_git():
    return set(subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split())


@pytest.mark.parametrize(
    ("split", "said"),
    [("all", "6 of the 6 panoramas (6 trained on), such as area_5a/"), ("train", "none of the 6 panoramas")],
)
def test_evaluate_states_the_overlap_with_the_score(homes, capsys, split, said):
    fit(homes, split=split)
    evaluate(homes, MODEL, out=Path("scores"))
    assert f"\n  Overlap with training: {said}" in capsys.readouterr().out
    assert pd.read_parquet("scores/scores.parquet").attrs["overlap"]["pictures"] == 6 * (split == "all")


def test_weights_with_no_record_have_an_unknown_overlap_and_a_fine_tuning_adds_what_it_saw(homes, capsys):
    save_checkpoint(small_hohonet(backbone="simple").build(), MODEL)
    evaluate(homes, MODEL)
    assert "Overlap with training: unknown" in capsys.readouterr().out
    train(homes, Path("a.safetensors"), init=MODEL, split=["test"], change=["recipe.steps=1", "task=depth"])
    train(homes, Path("b.safetensors"), init=Path("a.safetensors"), change=["recipe.steps=1", "task=depth"])
    evaluate(homes, Path("b.safetensors"))
    assert "Overlap with training: at least 6 of the 6 panoramas" in capsys.readouterr().out


def test_a_checkpoint_that_train_replaces_is_kept_and_named(homes, capsys):
    fit(homes)
    first = MODEL.read_bytes()
    fit(homes)
    assert offered_to_git() == {"model.safetensors"}
    capsys.readouterr()
    fit(homes, split="all")
    assert "it is kept as model.1.safetensors" in capsys.readouterr().out
    fit(homes, split="test")
    assert Path("model.1.safetensors").read_bytes() == first
    assert [len(load_checkpoint(path).seen.pictures) for path in (Path("model.2.safetensors"), MODEL)] == [21, 6]


def test_train_refuses_before_it_trains_what_it_could_not_write(homes):
    MODEL.write_text("another program's")
    with pytest.raises(HohonetError, match="not a checkpoint of ours"):
        fit(Path("never read"))
    with pytest.raises(HohonetError, match=r"cannot write in model\.safetensors/below: Not a directory"):
        fit(Path("never read"), MODEL / "below/new.safetensors")
    assert MODEL.read_text() == "another program's"


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write in any folder")
def test_a_read_only_folder_is_found_before_training(homes):
    Path("locked").mkdir(mode=0o555)
    with pytest.raises(HohonetError, match="cannot write in locked: Permission denied"):
        fit(Path("never read"), "locked" / MODEL)


@pytest.mark.parametrize("name", ["scores.parquet", "gallery.jpg"])
@pytest.mark.parametrize("after_ours", [False, True])
def test_evaluate_replaces_its_own_files_and_no_others(homes, name, after_ours, capsys):
    fit(homes)
    out = Path("out")
    for _ in range(2 * after_ours):
        evaluate(homes, MODEL, out=out)
    write_text(out / name, "mine")
    capsys.readouterr()
    with pytest.raises(HohonetError, match=f"would overwrite out/{name}"):
        evaluate(homes, MODEL, out=out)
    assert ((out / name).read_text(), capsys.readouterr().out) == ("mine", "")


def test_the_first_releases_scores_are_replaced(homes):
    fit(homes)
    write_text(Path("out/gallery.jpg"), "of the first release")
    scores = pd.DataFrame({"id": ["a"]})
    scores.attrs = {"format_version": 1, "task": "depth"}
    scores.to_parquet("out/scores.parquet")
    evaluate(homes, MODEL, out=Path("out"))
    assert len(pd.read_parquet("out/scores.parquet")) == 6


def test_only_what_owes_nothing_to_real_data_is_offered_to_git(homes, photographs):
    fit(homes)
    evaluate(homes, MODEL, out=Path("plain"))
    synthetic = {"model.safetensors", "plain/scores.parquet", "plain/gallery.jpg"}
    assert offered_to_git() == synthetic
    evaluate(photographs, MODEL, out=Path("on real"))
    for split in ("all", "train"):
        fit(photographs, Path("real.safetensors"), split)
    evaluate(homes, Path("real.safetensors"), out=Path("of real"))
    assert Path("real.1.safetensors").is_file()
    assert offered_to_git() == synthetic


def test_the_snapshot_and_the_tracking_store_of_a_real_training_are_kept_from_git(photographs, monkeypatch):
    def stop(self, point):
        raise KeyboardInterrupt

    save_checkpoint(small_hohonet(backbone="simple").build(), start := photographs / "start.safetensors")
    arguments = {"init": start, "change": ["recipe.steps=2", "task=depth"]}
    monkeypatch.undo()
    monkeypatch.chdir(photographs.parent / "work")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("HOHONET_SNAPSHOT_SECONDS", "0")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("hohonet_pipeline.tracking.publishing.LiveRun.__call__", stop)
        train(photographs, MODEL, **arguments)
    assert (len(list(Path().glob("*.resume"))), offered_to_git()) == (1, set())
    train(photographs, MODEL, **arguments)
    assert (Path("tracking/mlflow.db").is_file(), offered_to_git()) == (True, set())
