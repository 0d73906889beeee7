import numpy as np
import pytest

from hohonet.data.images import read_values, write_image
from hohonet.data.label_files import write_corners
from hohonet.errors import HohonetError
from hohonet.models.network import Network
from hohonet.tasks.gallery import make_gallery
from hohonet.tasks.saved import SavedPredictions
from hohonet.training.evaluator import evaluate
from small import small_hohonet


class CopiesItsDepthInput(Network):
    def forward(self, x):
        return {"depth": x[:, 3:]}


def test_a_prediction_for_a_tilted_camera_is_turned_back_before_it_is_scored(synthetic_cache):
    model, protocols = CopiesItsDepthInput(small_hohonet(input="rgbd", height=64)), ["clip-10m", "pitch-30", "roll-20"]
    scores = evaluate(model, synthetic_cache("stanford2d3d"), "depth", ["test"], protocols)
    upright, pitched, rolled = scores.groupby("protocol")["delta_1"].mean()[protocols]
    assert upright - 0.06 < min(pitched, rolled) <= max(pitched, rolled) < upright


def test_saved_truth_scores_perfectly_under_any_usual_name(synthetic_cache, tmp_path):
    stanford, zind = synthetic_cache("stanford2d3d"), synthetic_cache("zind")
    for position in stanford.select(["test"]):
        record = stanford.read(position)
        authors_name = f"camera_{record.id.split('/')[1]}_office_1_frame_equirectangular_domain_rgb"
        write_image(tmp_path / f"{authors_name}.depth.png", np.rint(1000 * record.depth).astype(np.uint16))
        write_image(tmp_path / f"{record.id}.SEMANTIC.png", record.semantic % 255)
    for position in zind.select(["test"]):
        record = zind.read(position)
        write_corners(tmp_path / f"{record.id.replace('/', '_')}.layout.txt", record.layout)

    assert evaluate(SavedPredictions(tmp_path, "depth", 64), stanford, "depth")["mae"].max() < 5e-4
    assert evaluate(SavedPredictions(tmp_path, "layout", 64), zind, "layout")["iou_3d"].min() > 0.998
    confusion = evaluate(SavedPredictions(tmp_path, "semantic", 64), stanford, "semantic")["confusion"].sum()
    assert 0 < confusion.reshape(13, 13).trace() == confusion.sum()
    with pytest.raises(HohonetError, match=r"has no area_1/\w+\.depth\.png"):
        evaluate(SavedPredictions(tmp_path, "depth", 64), stanford, "depth", ["all"])
    for file in tmp_path.glob("*.depth.png"):
        write_image(file, read_values(file) // 2)
    with pytest.raises(HohonetError, match="implausible"):
        evaluate(SavedPredictions(tmp_path, "depth", 64), stanford, "depth")
    with pytest.raises(HohonetError, match="name the task"):
        SavedPredictions(tmp_path, None, 64)


def test_panoramas_that_share_a_uuid_each_need_their_own_prediction(tmp_path):
    house = "0123456789abcdef" * 2

    def saved_with(name, millimetres):
        write_image(tmp_path / f"{house}_{name}.depth.png", np.full((32, 64), millimetres, np.uint16))
        saved = SavedPredictions(tmp_path, "depth", 32)
        saved.restrict_to([f"{house}/a", f"{house}/b"])
        return saved

    one = saved_with("a", 1000)
    with pytest.raises(HohonetError, match=f"has no {house}/b"):
        one.read(f"{house}/b", "")
    assert one.read(f"{house}/a", "").mean() == 1
    both = saved_with("b", 2000)
    assert [both.read(f"{house}/{name}", "").mean() for name in "ab"] == [1, 2]


def test_a_sample_that_cannot_be_scored_is_named(synthetic_cache):
    model, cache = small_hohonet().build(), synthetic_cache("stanford2d3d")
    model.heads["depth"].bias.data.fill_(np.nan)
    with pytest.raises(HohonetError, match=r"area_\w+/\w+: a depth prediction is not finite"):
        evaluate(model, cache, "depth")


def test_the_gallerys_key_has_the_datas_own_classes():
    assert "floor green, sofa light green" in make_gallery("semantic").caption
    assert "with rug purple, lamp cyan, and unlabelled" in make_gallery("semantic", ["rug", "lamp"]).caption
    assert "m blue, later classes in other colours" in make_gallery("semantic", "abcdefghijklmn").caption
