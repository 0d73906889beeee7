import resource

import numpy as np
import pytest
import torch

from hohonet.architectures.blind import BlindConfig
from hohonet.data.augment import Augmentation
from hohonet.data.record import CLASSES, UNLABELLED
from hohonet.errors import HohonetError
from hohonet.tasks.depth.objective import gradient_loss
from hohonet.tasks.objective import make_objective
from hohonet.training.batches import Batches
from hohonet.training.evaluator import evaluate
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from small import small_hohonet

AUGMENT = Augmentation(roll="any", flip=True, gamma=1.2)


def recipe(**changes):
    return Recipe(**{"steps": 4, "batch": 2, "pretrained": False, "augment": AUGMENT} | changes)


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.fixture(scope="module")
def stanford(synthetic_cache):
    return synthetic_cache("stanford2d3d")


def test_a_seed_decides_the_weights_and_a_stopped_training_ends_with_the_same(stanford, tmp_path, monkeypatch):
    settings = recipe(optimiser="adamw", weight_decay=0.1, schedule="cosine", average=1)
    undisturbed, curve = train(small_hohonet(), settings, stanford)
    assert not same_weights(undisturbed, train(small_hohonet(), settings.model_copy(update={"seed": 1}), stanford)[0])

    def stop_halfway(point):
        if point["step"] == 2:
            raise KeyboardInterrupt

    monkeypatch.setenv("HOHONET_SNAPSHOT_SECONDS", "0")
    with pytest.raises(KeyboardInterrupt):
        train(small_hohonet(), settings, stanford, snapshot=tmp_path / "state", on_point=stop_halfway)
    points = []
    resumed, whole_curve = train(
        small_hohonet(), settings, stanford, snapshot=tmp_path / "state", on_point=points.append
    )
    assert [point["step"] for point in points] == [3, 4]
    assert whole_curve == curve
    assert same_weights(resumed, undisturbed)


def test_a_training_neither_reads_nor_changes_the_state_of_its_process(stanford):
    first, _ = train(small_hohonet(), recipe(steps=2), stanford)
    torch.manual_seed(5)
    state, benchmark = torch.get_rng_state(), torch.backends.cudnn.benchmark
    assert same_weights(first, train(small_hohonet(), recipe(steps=2), stanford)[0])
    assert torch.equal(state, torch.get_rng_state())
    assert benchmark == torch.backends.cudnn.benchmark


def test_no_room_for_a_snapshot_is_a_clear_error_and_keeps_the_one_before(stanford, tmp_path, monkeypatch):
    monkeypatch.setenv("HOHONET_SNAPSHOT_SECONDS", "0")
    config, limits, points = small_hohonet(backbone="simple"), resource.getrlimit(resource.RLIMIT_FSIZE), []

    def leave_no_room(point):
        resource.setrlimit(resource.RLIMIT_FSIZE, ((tmp_path / "state").stat().st_size // 2, limits[1]))

    try:
        with pytest.raises(HohonetError, match=r"could not save the training's state, \d+ MB"):
            train(config, recipe(), stanford, snapshot=tmp_path / "state", on_point=leave_no_room)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["state"]
    train(config, recipe(), stanford, snapshot=tmp_path / "state", on_point=points.append)
    assert [point["step"] for point in points] == [2, 3, 4]

    (tmp_path / "state").write_bytes((tmp_path / "state").read_bytes()[:5000])
    train(config, recipe(), stanford, snapshot=tmp_path / "state", on_point=points.append)
    assert points[3]["step"] == 1


def test_averaged_weights_are_the_mean_of_the_last_steps_and_have_their_own_statistics(stanford):
    config, steady = small_hohonet(backbone="simple"), {"decay_power": 0, "learning_rate": 1e-2, "precision": "fp32"}
    third, fourth = (train(config, recipe(steps=steps, **steady), stanford)[0] for steps in (3, 4))
    averaged, _ = train(config, recipe(average=0.5, **steady), stanford)
    for mean, one, other in zip(averaged.parameters(), third.parameters(), fourth.parameters(), strict=True):
        torch.testing.assert_close(mean, (one + other) / 2)

    norm, inputs = averaged.to_latent[2], []
    norm.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    stored = norm.running_mean.clone()
    (batch,) = Batches(make_objective(config, AUGMENT), stanford, ["train"], 2, 0).stream(
        range(4, 5), torch.device("cpu")
    )
    averaged.train().refinement.eval()
    averaged(batch["input"])
    torch.testing.assert_close(stored, inputs[0].mean(dim=(0, 2)), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("task", "dataset"), [("depth", "stanford2d3d"), ("semantic", "stanford2d3d"), ("layout", "zind")]
)
def test_each_task_learns(task, dataset, synthetic_cache):
    settings = recipe(steps=25, batch=4, learning_rate=3e-3)
    losses = [point["loss"] for point in train(small_hohonet(task), settings, synthetic_cache(dataset))[1]]
    assert np.mean(losses[-5:]) < 0.8 * np.mean(losses[:2])


def test_a_loss_that_is_not_finite_stops_the_training(stanford):
    with pytest.raises(HohonetError, match=r"the depth loss is (nan|inf)"):
        train(small_hohonet(), recipe(optimiser="sgd", learning_rate=1e30), stanford)


def test_the_papers_rate_falls_once_an_epoch():
    rates = [Recipe(epochs=2, learning_rate=1).rate(step, steps_per_epoch=2) for step in range(4)]
    assert rates == pytest.approx([1, 1, 0.5**0.9, 0.5**0.9])


def test_fine_tuning_goes_part_of_the_way_back_unless_a_part_is_fresh_and_that_learns_faster(stanford):
    config = small_hohonet(backbone="simple")
    whole = config.build().state_dict()
    headless = {name: value for name, value in whole.items() if not name.startswith("heads")}

    def moved(initial, **changes):
        model, _ = train(config, recipe(steps=1, learning_rate=1e-3, **changes), stanford, initial=initial)
        state = model.state_dict()
        return [(state[name] - whole[name]).abs().max().item() for name in ("to_latent.2.bias", "heads.depth.bias")]

    # Adam's first step is as long as its rate.
    assert moved(whole, keep_initial=0.25, fresh_rate=10) == pytest.approx([0.75e-3, 0.75e-3], rel=0.01)
    assert moved(headless, keep_initial=0.25, fresh_rate=10) == pytest.approx([1e-3, 1e-2], rel=0.01)


def test_the_cosine_schedule():
    rates = [Recipe(steps=3, learning_rate=1, schedule="cosine").rate(step, steps_per_epoch=1) for step in range(3)]
    assert rates == pytest.approx([1, 0.75, 0.25])


def test_the_gradient_loss_sees_edges_across_the_seam_but_no_offset_and_no_hole():
    truth = torch.full((1, 1, 8, 16), 2.0)
    step = truth + (torch.arange(16) < 8)
    assert gradient_loss(step, truth) == pytest.approx((2 / 16 + 8 / 16) / 2)
    truth[..., 3, 3] = 0
    assert gradient_loss(torch.full_like(truth, 5), truth) == 0
    assert gradient_loss(step[..., ::2, ::2], step) == 0


def test_sharpening_starts_as_the_plain_network_and_learns_with_the_gradient_loss(stanford):
    config, x = small_hohonet(tasks=("depth", "semantic"), backbone="simple", sharpening=8), torch.rand(1, 3, 32, 64)
    plain = config.model_copy(update={"sharpening": 0}).build().eval()
    trained, curve = train(config, recipe(gradient_loss=1), stanford)
    assert curve[0]["depth_gradient_loss"] > 0
    for model, is_plain in ((config.build().eval(), True), (trained, False)):
        plain.load_state_dict(model.state_dict(), strict=False)
        assert [torch.equal(model(x)[task], plain(x)[task]) for task in config.tasks] == [is_plain] * 2


def test_losses_leave_out_missing_unlabelled_and_blank_pixels():
    depth = make_objective(small_hohonet("depth"), AUGMENT)
    assert depth.losses({"depth": torch.tensor([9.0, 3, 1])}, {"depth": torch.tensor([0.0, 2, 4])})["depth"] == 2
    assert depth.losses({"depth": torch.ones(3)}, {"depth": torch.zeros(3)})["depth"] == 0

    semantic, wall = make_objective(small_hohonet("semantic"), AUGMENT), CLASSES.index("wall")
    batch = {"semantic": torch.tensor([[[wall, UNLABELLED, 0]]]), "input": torch.tensor([[[[1.0, 1, 0]]]])}
    loss = semantic.losses({"semantic": torch.zeros(1, 13, 1, 3)}, batch)["semantic"]
    assert loss.item() == pytest.approx(0.19112 * np.log(13), rel=1e-4)  # the authors' checkpoints hold this weight


def test_the_blind_model_is_the_median_of_the_depth_that_is_there(stanford):
    model, _ = train(BlindConfig(tasks=("depth",), height=32), Recipe(), stanford)
    depths = np.stack([stanford.read(position, 32).depth[16] for position in stanford.select(["train"])])
    expected = [np.quantile(column[column > 0], 0.5, method="lower") for column in depths.T]
    np.testing.assert_allclose(model(torch.rand(1, 3, 32, 64))["depth"][0, 0, 16], expected)


def test_evaluation_gives_one_row_per_sample_and_protocol(stanford):
    model = small_hohonet().build()
    scores = evaluate(model, stanford, "depth", ["fold2/test"], ["clip-10m", "median"])
    assert len(scores) == 2 * len(stanford.select(["fold2/test"]))
    assert set(scores["house"]) == {"area_2", "area_4"}
    with pytest.raises(HohonetError, match="predicts depth, not semantic"):
        evaluate(model, stanford, "semantic")
    with pytest.raises(HohonetError, match="did you mean 'clip-10m'"):
        evaluate(model, stanford, "depth", protocols=["clip10m"])
