import numpy as np
import pytest
import torch

import hohonet
from hohonet import plugins
from hohonet.data.corner_files import read_corners
from hohonet.data.images import read_panorama, read_values, write_image
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.errors import HohonetError
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.batch import predict_files
from hohonet.inference.tuning import Tuned
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import ARCHITECTURES, parse_architecture
from small import small_hohonet


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    torch.manual_seed(0)
    save_checkpoint(small_hohonet(tasks=("depth", "semantic", "layout")).build(), path)
    return path


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room") / "homes"
    generate("zind", folder, Homes(homes=1, panoramas=1, height=256), workers=1)
    return read_panorama(min(folder.rglob("panos/*.jpg")))


@pytest.mark.parametrize("name", sorted(set(plugins.names(ARCHITECTURES)) - {"blind", "psmnet"}))
def test_the_tuned_path_gives_what_the_plain_one_gives(name):
    torch.manual_seed(0)
    model = parse_architecture({"name": name, "tasks": ["layout"], "backbone": "resnet18", "height": 64}).build()
    x = torch.rand(2, 3, 64, 128)
    with torch.no_grad():
        model(x)  # moves the normalisations' statistics off their defaults
        plain = model.eval()(x)
        for dtype, tolerance in ((torch.float32, 1e-4), (torch.bfloat16, 0.1)):
            for key, value in Tuned(model, torch.device("cpu"), dtype)(x).items():
                assert (value - plain[key]).abs().max() <= tolerance * plain[key].abs().max()


def test_a_tilted_picture_is_levelled_and_its_results_come_back_in_its_own_frame(weights, room):
    predictor, tilt = hohonet.Predictor(weights, precision="fp32"), orientation(0, np.radians(20))
    upright, tilted = predictor(room), predictor(rotate_panorama(room, tilt))
    assert upright.levelling is None
    np.testing.assert_allclose(tilted.levelling @ tilt, np.eye(3), atol=0.03)
    expected = rotate_panorama(upright.depth, tilt)
    assert np.abs(tilted.depth - expected).mean() < 0.3 * np.abs(upright.depth - expected).mean()
    assert hohonet.Predictor(weights, align="off")(rotate_panorama(room, tilt)).levelling is None


def test_a_batch_writes_the_authors_formats_and_goes_on_past_a_bad_picture(weights, room, tmp_path):
    write_image(tmp_path / "in/a.jpg", room[:, :300])
    write_image(tmp_path / "in/b.jpg", room)
    write_image(tmp_path / "in/b.png", room)
    predictor = hohonet.Predictor(weights)
    outcomes = list(predict_files([predictor], [tmp_path / "in"], tmp_path / "out", camera_height=1.2))
    assert [outcome.done for outcome in outcomes] == [False, True, True]
    assert "a.jpg is 300x256" in outcomes[0].message

    expected = predictor(tmp_path / "in/b.png", camera_height=1.2)
    np.testing.assert_allclose(read_values(tmp_path / "out/b-2.depth.png") / 1000, expected.depth, atol=6e-4)
    assert np.array_equal(read_values(tmp_path / "out/b-2.semantic.png"), expected.semantic)
    assert read_corners(tmp_path / "out/b-2.layout.txt", 1.2).height == pytest.approx(expected.layout.height, rel=0.01)
    assert (expected.layout.camera_height, expected.layout.scale_assumed) == (1.2, False)


def test_predicting_into_the_inputs_folder_keeps_the_labels_that_lie_there(weights, room, tmp_path):
    write_image(tmp_path / "a.jpg", room)
    (tmp_path / "a.layout.txt").write_text("my label")
    assert all(outcome.done for outcome in predict_files([hohonet.Predictor(weights)], [tmp_path], tmp_path))
    assert (tmp_path / "a.layout.txt").read_text() == "my label"


def test_an_rgbd_model_asks_for_depth(room, tmp_path):
    save_checkpoint(small_hohonet("semantic", input="rgbd").build(), tmp_path / "rgbd.safetensors")
    predictor = hohonet.Predictor(tmp_path / "rgbd.safetensors")
    assert predictor(room, np.ones(room.shape[:2])).semantic.shape == (32, 64)
    with pytest.raises(HohonetError, match="needs the picture's depth"):
        predictor(room)
