import json

import numpy as np
import pytest
import torch
from PIL import Image

import hohonet
from hohonet import plugins
from hohonet.data.images import read_values, resize_image, write_image
from hohonet.data.record import UNLABELLED
from hohonet.errors import HohonetError
from hohonet.geometry.polygons import iou
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.inference.batch import Batch
from hohonet.inference.outputs import ENDINGS
from hohonet.inference.predictor import Prediction
from hohonet.inference.tuning import Tuned
from hohonet.inference.views import SensorDepth, make_view
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.network import ARCHITECTURES, parse_architecture
from hohonet.tasks.saved import SavedPredictions
from hohonet_pipeline.cli.pictures import predict
from photo_forms import gpano
from small import small_hohonet
from sources import degrees_between, load, synthetic


def predictor_for(config, folder):
    torch.manual_seed(0)
    save_checkpoint(config.build(), folder / "model.safetensors")
    return hohonet.Predictor(folder / "model.safetensors", precision="fp32")


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    return predictor_for(small_hohonet(tasks=("depth", "semantic", "layout")), tmp_path_factory.mktemp("all"))


@pytest.fixture(scope="module")
def layout_only(tmp_path_factory):
    return predictor_for(small_hohonet("layout", height=128), tmp_path_factory.mktemp("layout"))


@pytest.fixture(scope="module")
def rgbd(tmp_path_factory):
    return predictor_for(small_hohonet("semantic", input="rgbd"), tmp_path_factory.mktemp("rgbd"))


@pytest.fixture(scope="module")
def record():
    return load("zind", synthetic("zind", 128), height=128)[0]


@pytest.fixture(scope="module")
def room(record):
    """Exactly level, whatever the synthetic camera was."""
    return rotate_panorama(record.image, hohonet.estimate_alignment(record.image))


@pytest.mark.parametrize("name", sorted(set(plugins.names(ARCHITECTURES)) - {"blind", "psmnet"}))
def test_the_tuned_path_gives_what_the_plain_one_gives(name):
    torch.manual_seed(0)
    backbone = {} if name == "starter" else {"backbone": "resnet18"}
    model = parse_architecture({"name": name, "tasks": ["layout"], "height": 64} | backbone).build()
    x = torch.rand(2, 3, 64, 128)
    with torch.no_grad():
        model(x)  # moves the normalisations' statistics off their defaults
        plain = model.eval()(x)
        for dtype, tolerance in ((torch.float32, 1e-4), (torch.bfloat16, 0.1)):
            for key, value in Tuned(model, torch.device("cpu"), dtype)(x).items():
                assert (value - plain[key]).abs().max() <= tolerance * plain[key].abs().max()


def test_a_tilted_picture_is_levelled_and_its_results_come_back_in_its_own_frame(predictor, room):
    tilt = orientation(0, np.radians(20))
    upright, tilted = predictor(room), predictor(rotate_panorama(room, tilt))
    assert upright.levelling is None
    np.testing.assert_allclose(tilted.levelling @ tilt, np.eye(3), atol=0.03)
    expected = rotate_panorama(upright.depth, tilt)
    assert np.abs(tilted.depth - expected).mean() < 0.3 * np.abs(upright.depth - expected).mean()
    assert make_view(rotate_panorama(room, tilt), 32, align=False).levelling is None


def test_a_picture_at_the_models_size_reaches_it_untouched(predictor, room):
    image = resize_image(room, 32)
    assert np.array_equal(predictor.inputs(make_view(image, 32, align=False))[0][0], image)


def test_a_layout_network_faces_a_wall_and_its_room_is_turned_back(layout_only, room):
    view = make_view(np.roll(room, 20, axis=1), 128, align=True)
    ((facing,), _) = layout_only.inputs(view)
    assert degrees_between(hohonet.estimate_alignment(facing), np.eye(3)) < 2

    box = hohonet.Layout([(-2, -1.5), (-2, 2.5), (3, 2.5), (3, -1.5)], 2.7)
    outputs = {"boundary": box.boundary(256), "corner": np.full((1, 256), -9.0)}
    found = layout_only.interpret(Prediction(view), outputs, ["layout"]).layout
    assert np.abs(found.boundary(256) - np.roll(outputs["boundary"], 20, axis=1)).mean() < 0.01
    assert iou(found.polygon, box.polygon) < 0.8
    assert found.to_corners()[:, 0].argmin() == 0


def test_what_a_partial_panorama_lacks_is_unknown(predictor, room, tmp_path):
    Image.fromarray(room[32:96, 64:]).save(tmp_path / "a.jpg", xmp=gpano(64, 32, 192, 64, 256))
    result, seen = predictor(str(tmp_path / "a.jpg")), np.zeros((32, 64), bool)
    seen[8:24, 16:] = True
    assert np.array_equal(result.depth > 0, seen)
    assert np.array_equal(result.semantic != UNLABELLED, seen)


def test_bad_arguments_are_named(predictor, room):
    for image, cause in ((room / 255, "uint8 RGB"), (room[..., 0], "uint8 RGB"), (room[:, :200], "200x128")):
        with pytest.raises(HohonetError, match=cause):
            predictor(image)
    with pytest.raises(HohonetError, match="give it in metres"):
        predictor(room, camera_height=145)
    with pytest.raises(HohonetError, match="unknown align 'on'"):
        hohonet.Predictor(predictor.path, align="on")


def test_the_command_writes_the_authors_formats_and_goes_on_past_a_bad_picture(predictor, room, tmp_path, capsys):
    write_image(tmp_path / "in/a.jpg", room[:, :200])
    write_image(tmp_path / "in/b.jpg", room[:, ::-1])
    write_image(tmp_path / "in/b.png", room)
    out = tmp_path / "out"
    with pytest.raises(HohonetError, match="1 of 3 pictures were not predicted"):
        predict([tmp_path / "in"], out, [predictor.path], camera_height=1.2, precision="fp32")
    assert "a.jpg is 200x128" in capsys.readouterr().err
    assert {path.name for path in out.glob("[!.]*")} == {stem + ending for stem in ("b", "b-2") for ending in ENDINGS}

    expected = predictor(room, camera_height=1.2)
    saved = {task: SavedPredictions(out, task, 32).read("b-2", "") for task in predictor.tasks}
    np.testing.assert_allclose(saved["depth"], expected.depth, atol=6e-4)
    assert np.array_equal(saved["semantic"], expected.semantic)
    assert saved["layout"].at_camera_height(1.2).height == pytest.approx(expected.layout.height, rel=0.01)
    measures = json.loads((out / "b-2.layout.json").read_bytes())
    assert (measures["picture"], measures["camera_height"], measures["scale_assumed"]) == ("b.png", 1.2, False)


def test_each_task_comes_from_the_first_weights_that_have_it(predictor, layout_only, rgbd):
    assert Batch([layout_only, predictor]).tasks == {predictor: ["depth", "semantic"], layout_only: ["layout"]}
    assert Batch([layout_only, predictor], ["SVG, glb"]).tasks == {layout_only: ["layout"]}
    for arguments, cause in (
        (([predictor, rgbd],), "would go unused"),
        (([layout_only], ["ply"]), "needs weights that predict depth"),
        (([predictor], ["previews"]), "did you mean 'preview'"),
    ):
        with pytest.raises(HohonetError, match=cause):
            Batch(*arguments)


def test_reading_stays_only_a_few_pictures_ahead(predictor, room, tmp_path):
    pictures = [tmp_path / f"{number}.png" for number in range(40)]
    for picture in pictures:
        write_image(picture, np.zeros((8, 16, 3), np.uint8))
    outcomes = Batch([predictor], ["depth"]).run(pictures, tmp_path / "out")
    assert next(outcomes).done
    for picture in pictures[20:]:
        picture.unlink()
    assert [outcome.done for outcome in outcomes] == [True] * 19 + [False] * 20


@pytest.mark.slow
def test_int8_calibrates_on_the_users_readable_pictures_and_says_what_it_cost(predictor, room, tmp_path, capsys):
    (tmp_path / "0.png").write_text("not a picture")
    for number in range(1, 33):
        write_image(tmp_path / f"{number}.png", np.roll(room, 7 * number, axis=1))
    with pytest.raises(HohonetError, match="1 of 33"):
        predict([tmp_path], tmp_path / "out", [predictor.path], ["depth"], precision="int8", align="off")
    assert "mean of 4 pictures not used to calibrate" in capsys.readouterr().err
    for calibration in ([], [tmp_path / "1.png", room]):
        quantised = hohonet.Predictor(predictor.path, precision="int8", calibration=calibration)
        assert np.abs(quantised(room).depth - predictor(room).depth).mean() < 0.05
        assert quantised.engine.accuracy_cost.pictures == max(len(calibration), 1)


def test_an_rgbd_model_gets_depth_that_lines_up_with_its_picture(rgbd, room, tmp_path):
    depth = np.linspace(0.5, 4, 128 * 256).reshape(128, 256)
    tilt = orientation(0, np.radians(20))
    view = make_view(rotate_panorama(room, tilt), 32, align=True)
    assert np.abs(rgbd.inputs(view, rotate_panorama(depth, tilt))[1][0] - depth[2::4, 2::4]).mean() < 0.05

    Image.fromarray(room[32:96, 64:]).save(tmp_path / "a.jpg", xmp=gpano(64, 32, 192, 64, 256))
    (placed,) = rgbd.inputs(make_view(tmp_path / "a.jpg", 32, align=False), depth[32:96, 64:])[1]
    np.testing.assert_allclose(placed, np.pad(depth[34:96:4, 66::4], ((8, 8), (16, 0))), atol=0.03)
    for wrong, cause in ((None, "needs the picture's depth"), (depth.astype(np.uint16), "float metres")):
        with pytest.raises(HohonetError, match=cause):
            rgbd(room, wrong)


def test_depth_files_are_found_and_never_replaced(predictor, rgbd, room, tmp_path):
    pictures = [tmp_path / "a.png", tmp_path / "b.png"]
    for picture in pictures:
        write_image(picture, room)
    write_image(tmp_path / "a.depth.png", np.full((16, 32), 2000, np.uint16))
    write_image(tmp_path / "sensor/b.png", np.full((16, 32), 1024, np.uint16))
    first, second = Batch([rgbd, predictor], ["depth", "semantic"]).run(pictures, tmp_path)
    assert (first.done, second.done, "b.depth.png beside it" in second.message) == (True, False, True)
    assert (read_values(tmp_path / "a.depth.png") == 2000).all()
    assert np.array_equal(read_values(tmp_path / "a-2.semantic.png"), rgbd(room, np.full((16, 32), 2.0)).semantic)

    sensor = SensorDepth(tmp_path / "sensor", 512)
    assert (sensor.read(pictures[1], make_view(room, 32, align=False).photo.window) == 2).all()
    with pytest.raises(HohonetError, match="none of the weights"):
        Batch([predictor], depth=sensor)
    with pytest.raises(HohonetError, match="name a folder"):
        list(Batch([rgbd], depth=SensorDepth(tmp_path / "a.depth.png")).run(pictures, tmp_path))
