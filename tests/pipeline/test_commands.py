"""The commands, as a user types them."""

import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest
from mlflow import MlflowClient

from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import save_checkpoint
from hohonet_pipeline.cli.own_data import evaluate
from small import small_hohonet
from workspace import Workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("commands"), "smoke")


def test_prepare_train_evaluate_and_predict(workspace):
    generate("zind", workspace.folder / "homes", Homes(homes=3, panoramas=3, height=64), workers=1)
    run = workspace.run
    assert (
        "Prepared"
        in run(
            "hohonet", "prepare", "ZInD", "--source", "homes", "--out", "cache", "--height", 64, "--workers", 1
        ).stdout
    )
    assert {"home", "pano_a", "pano_b", "covisibility", "overlap"} <= set(
        pd.read_parquet(workspace.folder / "cache/pairs.parquet")
    )

    trained = run("hohonet", "train", "layout", "--data", "cache", "--out", "room.safetensors", "-S", "recipe.steps=3")
    client = MlflowClient(f"sqlite:///{workspace.folder}/tracking/mlflow.db")
    assert client.get_run(trained.stdout.split()[-1]).data.metrics["step"] == 3

    scored = run(
        "hohonet", "evaluate", "--weights", "room.safetensors", "--data", "cache", "--split", "all", "--out", "scores"
    )
    assert (
        f"2D IoU: {100 * pd.read_parquet(workspace.folder / 'scores/scores.parquet')['iou_2d'].mean():.2f}%"
        in scored.stdout
    )

    picture = min(workspace.folder.glob("homes/*/panos/*.jpg"))
    predicted = run(
        "hohonet", "predict", "absent.jpg", picture, "--weights", "room.safetensors", "--out", "out", check=False
    )
    assert (predicted.returncode, "Traceback" in predicted.stdout) == (1, False)
    assert "absent.jpg cannot be read" in predicted.stdout
    assert (workspace.folder / f"out/{picture.stem}.layout.txt").is_file()


def test_evaluate_refuses_what_it_could_not_do_before_it_scores(tmp_path):
    weights = tmp_path / "model.safetensors"
    save_checkpoint(small_hohonet().build(), weights)
    with pytest.raises(HohonetError, match="--height is for saved predictions"):
        evaluate(tmp_path, weights, height=1024)
    with pytest.raises(HohonetError, match="--out must be a folder"):
        evaluate(tmp_path, weights, out=weights)


def test_the_doctor_names_what_the_paper_profile_lacks(workspace):
    with workspace.params() as params:
        params["profiles"]["paper"]["templates"] = params["profiles"]["demo"]["templates"]  # a quick step to time
    result = workspace.run("hohonet", "doctor", "--profile", "paper", check=False)
    assert result.returncode == 1
    assert "MISSING zind: ZInD is not in local/sources.yaml" in result.stdout
    assert "GB are free" in result.stdout
    assert "time: 49 trainings, roughly" in result.stdout


def test_help_gives_whole_summaries_and_the_version(workspace):
    assert "..." not in workspace.run("hohonet", "--help").stdout.partition("Commands:")[2]
    assert workspace.run("hohonet", "--version").stdout == f"hohonet {version('hohonet')}\n"


def test_help_and_the_package_import_nothing_heavy():
    program = "import sys, hohonet, hohonet_pipeline.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"torch", "numpy", "pandas", "mlflow", "dvc", "pydantic"}
