import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from hohonet.data.augment import Augmentation
from hohonet.errors import HohonetError
from hohonet.inference.engines import cache, runtime
from hohonet.inference.engines.calibration import Calibration
from hohonet.inference.engines.engine import FromPixels
from hohonet.inference.engines.loading import load_engine
from hohonet.inference.engines.torch_engine import CudaEngine
from hohonet.inference.predictor import Predictor
from hohonet.inference.tuning import Tuned
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.loading import load_model
from hohonet.models.network import parse_architecture
from hohonet.parallel import cores
from hohonet.tasks.scorer import run_network
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from small import small_hohonet

CPU = torch.device("cpu")
LAYOUT = {"tasks": ["layout"], "backbone": "resnet18", "height": 64}
needs_bf16 = pytest.mark.skipif(not runtime.has_instructions("bf16"), reason="this processor has no bf16 instructions")


@pytest.fixture(scope="module")
def trained(synthetic_cache, tmp_path_factory):
    """A depth model that has learnt these pictures by heart, so that it is far from flat."""
    data, path = synthetic_cache("stanford2d3d"), tmp_path_factory.mktemp("trained") / "depth.safetensors"
    recipe = Recipe(steps=100, batch=6, learning_rate=3e-3, warmup=0.1, pretrained=False, augment=Augmentation())
    save_checkpoint(train(small_hohonet(latent=32, channels=64), recipe, data, ["all"], device="cpu")[0], path)
    records = [data.read(position, 32) for position in range(len(data))]
    images, truth = [record.image for record in records], np.stack([record.depth for record in records])
    exact = depths_of(run_network(load_model(path), images, None, CPU))
    assert error(exact, truth) < 0.8 * error(np.median(truth, axis=0), truth)
    return path, images, truth, exact


def depths_of(outputs):
    return np.stack([each["depth"][0] for each in outputs])


def error(depths, truth):
    return np.abs(depths - truth)[truth > 0].mean()


def fresh(config, path):
    torch.manual_seed(0)
    model = config.build()
    # Measured statistics keep a fresh network's activations from fading.
    for module in model.modules():
        if hasattr(module, "running_mean"):
            module.momentum = 1
        if isinstance(module, torch.nn.Linear) and not module.weight.any():
            torch.nn.init.normal_(module.weight)
    with torch.no_grad():
        model(torch.rand(8, config.input_channels, config.height, 2 * config.height))
    save_checkpoint(model.eval(), path)
    return model


@pytest.mark.parametrize(
    ("config", "engine"),
    [
        (small_hohonet(tasks=("depth", "semantic", "layout"), input="rgbd", backbone="simple"), "OpenVINO"),
        (small_hohonet(compression="hc", refinement="bilstm", height=48), "OpenVINO"),
        (parse_architecture(LAYOUT | {"name": "horizonnet", "hidden": 8}), "OpenVINO"),
        (parse_architecture(LAYOUT | {"name": "led2net", "hidden": 8}), "OpenVINO"),
        (parse_architecture({"name": "starter", "height": 64, "encoder": {"width": 64, "blocks": [1]}}), "OpenVINO"),
        (parse_architecture(LAYOUT | {"name": "layoutnet", "decoder_channels": 8}), "tuned torch"),
    ],
    ids=["every head", "lstm", "horizonnet", "led2net", "starter", "layoutnet"],
)
def test_an_engine_in_float32_gives_the_plain_networks_outputs(config, engine, tmp_path):
    model, rng = fresh(config, tmp_path / "a.safetensors"), np.random.default_rng(0)
    images = list(rng.integers(256, size=(2, config.height, 2 * config.height, 3), dtype=np.uint8))
    depths = list(5 * rng.random((2, config.height, 2 * config.height), np.float32)) if config.input == "rgbd" else None
    loaded = load_engine(tmp_path / "a.safetensors", "fp32", "cpu")
    assert (loaded.describe(), loaded.config, loaded.accuracy_cost) == (f"{engine}, fp32", config, None)
    for found, expected in zip(loaded(images, depths), run_network(model, images, depths, CPU), strict=True):
        assert found.keys() == expected.keys()
        for name, value in expected.items():
            np.testing.assert_allclose(found[name], value, atol=1e-3 * value.std(), rtol=0, strict=True)


def test_the_default_is_within_a_centimetre_and_threads_may_share_it(trained):
    path, images, _, exact = trained
    engine = load_engine(path, device="cpu")
    together = depths_of(engine(images))
    assert np.abs(together - exact).mean() < 0.01
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(depths_of(pool.map(lambda image: engine([image])[0], images)), together)


@pytest.mark.parametrize(("precision", "trunk"), [("fp32", "f32"), pytest.param("bf16", "bf16", marks=needs_bf16)])
def test_the_trunk_is_in_the_precision_asked_for_and_the_rest_in_float32_even_after_the_cache(
    precision, trunk, trained
):
    def precisions(compiled, part):
        layers = {layer.get_friendly_name(): layer.get_rt_info() for layer in compiled.get_runtime_model().get_ops()}
        weighted = (info for name, info in layers.items() if part in name and "convolution" in name)
        return {info["runtimePrecision"].astype(str) for info in weighted if info["layerType"] == "Convolution"}

    for _ in range(2):
        engine = load_engine(trained[0], precision, "cpu")
        assert precisions(engine.trunk, "backbone") == {trunk}
        assert precisions(engine.rest, "heads") == {"f32"}
        assert not precisions(engine.rest, "backbone")


def test_int8_reports_its_cost_on_other_pictures_and_is_kept_by_its_calibration(trained):
    path, images, truth, exact = trained
    engine = load_engine(path, "int8")
    engine.calibrate(images[:16])
    found, cost = depths_of(engine(images)), engine.accuracy_cost
    assert error(found, truth) < 1.02 * error(exact, truth)
    assert 0.001 < cost.depth == pytest.approx(np.abs(found - exact)[3:16:4].mean(), rel=1e-3)
    assert str(cost).endswith("(mean of 4 pictures not used to calibrate)")
    entries = set(cache.folder().iterdir())
    again = load_engine(path, "int8")
    again.calibrate(images[:16])
    assert again.accuracy_cost == cost
    assert set(cache.folder().iterdir()) == entries

    unprepared = load_engine(path, "int8")
    unprepared([np.zeros_like(images[0])])
    assert unprepared.accuracy_cost is None
    unprepared(images[:1])
    assert not unprepared.accuracy_cost.held_out
    assert 0.001 < np.abs(depths_of(unprepared(images)) - exact).mean() < 0.05
    assert len(set(cache.folder().iterdir()) - entries) >= 1
    unprepared.calibrate(images[:16])
    np.testing.assert_array_equal(depths_of(unprepared(images)), found)


def test_few_pictures_are_varied_with_their_depth_and_many_are_thinned():
    columns = np.arange(64, dtype=np.uint8)[None].repeat(32, 0)
    image = np.stack([255 * (columns < 10).astype(np.uint8)] * 3, axis=-1)
    views = Calibration.of([image], [columns.astype(np.float32)]).views()
    assert len({view.tobytes() for view, _ in views}) == 8
    assert all(np.array_equal(view[..., 0] == 255, depth < 10) for view, depth in views)
    many = Calibration.of([np.roll(image, shift, axis=1) for shift in range(60)], None)
    assert (len(many.views()), len(many.held_out)) == (18, 6)


SCRIPT = """
import json, sys
import numpy as np
import torch

reached, built = [], []

def stay_offline(event, _):
    if event in ("urllib.Request", "socket.getaddrinfo", "socket.connect"):
        reached.append(event)
        raise OSError("this test has no network")

sys.addaudithook(stay_offline)
torch.nn.modules.module.register_module_module_registration_hook(lambda *_: built.append(1))
from hohonet.inference.engines.loading import load_engine

picture = np.random.default_rng(0).integers(256, size=(32, 64, 3), dtype=np.uint8)
load_engine(sys.argv[1], "fp32", "cpu")([picture])
modules = len(built)
import nncf, openvino_telemetry

print(json.dumps([modules, openvino_telemetry.Telemetry().consent, reached]))
"""


def test_a_second_process_builds_no_network_and_sends_and_writes_no_telemetry(trained, tmp_path):
    load_engine(trained[0], "fp32", "cpu")
    # These would switch telemetry off by themselves.
    hidden = ("CI", "TF_BUILD", "JENKINS_URL", "OPENVINO_TELEMETRY_OPTOUT")
    environment = {name: value for name, value in os.environ.items() if name not in hidden} | {"HOME": str(tmp_path)}
    output = subprocess.run([sys.executable, "-c", SCRIPT, trained[0]], env=environment, capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    assert json.loads(output.stdout.splitlines()[-1]) == [0, False, []]
    assert not (tmp_path / "intel").exists()


def test_a_damaged_or_unwritable_cache_and_new_weights_give_right_answers(trained, tmp_path, monkeypatch):
    images, path = trained[1][:2], tmp_path / "a.safetensors"
    monkeypatch.setenv("HOHONET_CACHE_DIR", str(tmp_path))

    def check():
        expected = depths_of(run_network(load_model(path), images, None, CPU))
        np.testing.assert_allclose(depths_of(load_engine(path, "fp32", "cpu")(images)), expected, atol=1e-4)

    path.write_bytes(trained[0].read_bytes())
    check()
    (entry,) = cache.folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:1000])
    check()
    assert cache.read(entry)
    fresh(small_hohonet(latent=32), path)
    check()
    monkeypatch.setenv("HOHONET_CACHE_DIR", str(path / "not a folder"))
    check()


def test_an_engine_from_the_cache_takes_the_threads_of_its_new_process(trained):
    threads = torch.get_num_threads()
    try:
        for count in (min(cores(), 2), 1):
            torch.set_num_threads(count)
            assert 1 <= load_engine(trained[0], "fp32", "cpu").trunk.get_property("INFERENCE_NUM_THREADS") <= count
    finally:
        torch.set_num_threads(threads)


def test_a_callers_autocast_and_inference_mode_do_not_reach_the_engine(trained, tmp_path, monkeypatch):
    path, images, _, exact = trained
    monkeypatch.setenv("HOHONET_CACHE_DIR", str(tmp_path))
    with torch.inference_mode(), torch.autocast("cpu"):
        engine = load_engine(path, "fp32", "cpu")
    np.testing.assert_allclose(depths_of(engine(images)), exact, atol=1e-4)


def test_mistakes_are_named(trained, tmp_path):
    path, images, *_ = trained
    save_checkpoint(parse_architecture({"name": "blind", "tasks": ["depth"]}).build(), tmp_path / "blind.safetensors")
    mistakes = {
        "did you mean 'int8'": lambda: load_engine(path, "INT8"),
        "no checkpoint file": lambda: load_engine(tmp_path / "absent.pth"),
        "not blind": lambda: load_engine(tmp_path / "blind.safetensors", "int8"),
        r"uint8 pictures of \(32, 64, 3\)": lambda: load_engine(path, "fp32")([images[0][:16]]),
    }
    for cause, mistake in mistakes.items():
        with pytest.raises(HohonetError, match=cause):
            mistake()


@pytest.mark.slow
def test_hohonet_compiles_as_one_graph():
    network = FromPixels(Tuned(small_hohonet().build(), CPU, torch.bfloat16))
    images = torch.randint(256, (1, 32, 64, 3), dtype=torch.uint8)
    with torch.no_grad():
        found = torch.compile(network, fullgraph=True, backend="eager")(images)
        torch.testing.assert_close(found, network(images), atol=0.01, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_cuda_graphs_follow_their_inputs_before_and_after_compiling(trained):
    path, images, _, exact = trained
    engine = CudaEngine(load_model(path), torch.device("cuda"), "fp32", compile_after=8)
    found = [outputs for start in range(0, len(images), 4) for outputs in engine(images[start : start + 4])]
    np.testing.assert_allclose(depths_of(found), exact, atol=1e-3)


def test_weights_that_are_replaced_before_the_first_picture_are_refused(tmp_path):
    save_checkpoint(small_hohonet("depth").build(), tmp_path / "model.safetensors")
    load_engine(tmp_path / "model.safetensors", "int8")
    engine = load_engine(tmp_path / "model.safetensors", "int8")
    save_checkpoint(small_hohonet("depth").build(), tmp_path / "model.safetensors")
    height = engine.config.height
    with pytest.raises(HohonetError, match="was replaced"):
        engine([np.zeros((height, 2 * height, 3), np.uint8)], None)


def test_a_network_that_resamples_inside_runs_in_float32_by_default(tmp_path):
    settings = {"name": "dulanet", "tasks": ["layout"], "backbone": "resnet18", "height": 64, "decoder_channels": 32}
    save_checkpoint(parse_architecture(settings).build(), tmp_path / "model.safetensors")
    assert load_engine(tmp_path / "model.safetensors").describe() == "tuned torch, fp32"


def test_outputs_that_are_not_finite_never_become_a_room(tmp_path):
    model = parse_architecture({"name": "blind", "tasks": ["layout"], "height": 32}).build()
    model.answer.fill_(np.nan)
    save_checkpoint(model, tmp_path / "model.safetensors")
    with pytest.raises(HohonetError, match="gave NaN"):
        Predictor(tmp_path / "model.safetensors", align="off")(np.zeros((32, 64, 3), np.uint8))
