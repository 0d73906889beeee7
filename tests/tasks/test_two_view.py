import math

import numpy as np
import pytest
import shapely
import torch

from hohonet.architectures.blind import BlindConfig
from hohonet.data.augment import Augmentation
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.polygons import edge_facings, iou, off_axis, room_yaw
from hohonet.geometry.pose import Pose
from hohonet.tasks.gallery import make_gallery
from hohonet.tasks.objective import make_objective
from hohonet.tasks.summary import make_summary
from hohonet.tasks.two_view.decoding import make_pair_decoder, vanishing_angle
from hohonet.tasks.two_view.metrics import pose_errors, score_floor
from hohonet.tasks.two_view.pairs import add_noise, list_pairs
from hohonet.training.batches import Batches
from hohonet.training.evaluator import evaluate
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from small import small_hohonet, small_psmnet

ELL = np.array([(-2, -1.5), (-2, 5), (0.8, 5), (0.8, 1.5), (3, 1.5), (3, -1.5)])
EVERY_AUGMENTATION = Augmentation(roll="any", flip=True, stretch=1.4)


@pytest.fixture
def cache(synthetic_cache):
    return synthetic_cache("zind")


@pytest.fixture
def blind(cache):
    return train(BlindConfig(tasks=("layout",), height=64), Recipe(), cache)[0]


def augmented(cache, augmentation):
    objective = make_objective(small_psmnet(height=64, view_size=128, field_of_view=150), augmentation)
    return objective.config.view, next(Batches(objective, cache, ["all"], 12, 0).stream(range(1), torch.device("cpu")))


def test_noise_gives_the_papers_initial_errors():
    rng = np.random.default_rng(0)
    errors = np.mean([pose_errors(add_noise(Pose(1, 2, 3), rng), Pose(1, 2, 3)) for _ in range(4000)], axis=0)
    assert errors == pytest.approx((19.88, 0.42), rel=0.03)


def test_pairs_stay_within_their_split(cache):
    items = list_pairs(cache, ["test"], ["layout"])
    assert set(cache.index["split"].iloc[[*items.a, *items.b]]) == {"test"}
    assert len(items) == (cache.table("pairs")["split"] == "test").sum()


def test_augmented_targets_and_pictures_agree_under_the_augmented_pose(cache):
    view, batch = augmented(cache, EVERY_AUGMENTATION)
    poses = torch.cat([torch.zeros_like(batch["pose"]), batch["pose"]])
    own = torch.arange(64)[:, None] > torch.cat(batch["floor_row"].unbind(1))[:, None, None]
    first, second = (view.project(own.float(), poses) > 0.5).chunk(2)
    joint = batch["joint"] > 0.5
    assert ((first | second) & joint).sum() / (first | second | joint).sum() > 0.92

    def likeness(pose):
        views = view.project(batch["input"], torch.cat([0 * pose, pose])).mean(dim=1, keepdim=True).chunk(2)
        return np.mean([np.corrcoef(a[both], b[both])[0, 1] for a, b, both in zip(*views, first & second, strict=True)])

    assert likeness(batch["pose"]) > likeness(batch["rough"]) + 0.15


def test_a_perfect_mask_decodes_to_its_room():
    config, room = small_psmnet(view_size=128), Pose(angle=0.4).apply(ELL)
    logits = 10 * (config.view.mask(room / 1.4) - 0.5)
    decode, still = make_pair_decoder(config).decode, {"pose": np.zeros(3)}
    floor = decode(still | {"joint": logits[None]}, Pose(), 1.4, yaw=-0.4).floor
    assert len(floor) == 6
    assert iou(shapely.Polygon(floor), shapely.Polygon(room)) > 0.96
    empty = decode(still | {"joint": logits[None] - 100}, Pose(), 1.4, None).floor
    assert 0 < shapely.Polygon(empty).area < 1


def test_the_vanishing_angle_comes_from_the_picture(cache):
    records = [cache.read(position) for position in cache.select(["train"], ["layout"])[:8]]
    found = [(yaw, record.layout) for record in records if (yaw := vanishing_angle(record.image)) is not None]
    errors = [off_axis(yaw, room_yaw(*edge_facings(layout.floor))) for yaw, layout in found]
    assert np.degrees(np.median(np.abs(errors))) < 2
    assert vanishing_angle(np.zeros((64, 128, 3), np.uint8)) is None


def test_scores_of_known_errors():
    truth, pose = Layout(ELL, 2.7), Pose(0.5, 0.5, 1.0)
    assert score_floor(ELL, pose, truth, pose) == pytest.approx((1, 1))
    assert score_floor(ELL / 2, pose, truth, pose)[0] == pytest.approx(0.25)
    assert 0.5 < score_floor(ELL, Pose(0.5, 0.5, 2.0), truth, pose)[1] < 0.95
    assert pose_errors(Pose(3, 4, math.radians(179)), Pose(0, 0, math.radians(-179))) == pytest.approx((2, 5))


def test_methods_share_their_noise_and_only_some_refine_it(cache, blind):
    psmnet, _ = train(small_psmnet(), Recipe(steps=2, batch=2, pretrained=False, augment=EVERY_AUGMENTATION), cache)
    gallery, protocols = make_gallery("two_view"), ["noisy-pose", "true-pose"]
    joint = evaluate(psmnet, cache, "two_view", protocols=protocols, on_example=gallery.add).set_index("protocol")
    merged = evaluate(blind, cache, "two_view", protocols=[*protocols, "registered"]).set_index("protocol")
    initial, final = ["rotation_initial", "translation_initial"], ["rotation", "translation"]

    noise = merged.loc["noisy-pose", initial].to_numpy()
    assert (noise > 0).all()
    assert (merged.loc["noisy-pose", final].to_numpy() == noise).all()
    for refined in (joint.loc["noisy-pose"], merged.loc["registered"]):
        assert (refined[initial].to_numpy() == noise).all()
        assert (refined[final].to_numpy() != noise).any()
    for scores in (joint, merged):
        assert (scores.loc["true-pose", final].to_numpy() == 0).all()
    assert gallery.picture().shape[2] == 3
    with pytest.raises(HohonetError, match="single-view"):
        evaluate(psmnet, cache, "two_view", protocols=["registered"])


def test_the_manhattan_protocol_turns_rooms_back_onto_their_walls(cache, blind):
    offsets = []

    def note(pair, merged):
        if (yaw := vanishing_angle(pair.anchor.image)) is not None:
            offsets.append(abs(off_axis(edge_facings(merged.floor)[0], yaw)).min())

    evaluate(blind, cache, "two_view", ["all"], ["noisy-pose-manhattan"], on_example=note)
    assert max(offsets) < 1e-3


def test_strata_part_the_pairs(cache, blind):
    scores = evaluate(blind, cache, "two_view", ["all"], ["true-pose"])
    scores.loc[:3, ["covisibility", "overlap"]] = [[0.1, 0.1], [0.5, 0.5], [0.9, 0.9], [1, 1]]
    counts = {estimate.stratum: estimate.n for estimate in make_summary("two_view").estimates(scores)}
    for name in ("covis", "overlap"):
        assert sum(counts[f"{name}-{level}"] for level in ("high", "medium", "low")) == len(scores)


def test_a_depth_model_is_refused(cache):
    with pytest.raises(HohonetError, match="predicts depth"):
        evaluate(small_hohonet().build(), cache, "two_view")
