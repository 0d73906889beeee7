"""Every method that is found, built in or a plugin, goes the whole way; and no general code knows one by name."""

import pkgutil
import re
import shutil
import sys
from contextlib import suppress
from importlib import invalidate_caches
from pathlib import Path

import numpy as np
import pytest
import torch

import hohonet
from hohonet import plugins
from hohonet.data.augment import Augmentation
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.geometry.pose import Pose
from hohonet.inference.engines import cache as engine_cache
from hohonet.inference.merge import merge_panoramas
from hohonet.models.checkpoints import save_checkpoint
from hohonet.models.loading import loading_modules
from hohonet.models.network import ARCHITECTURES, OWN_ARCHITECTURES, architecture_class, parse_architecture
from hohonet.tasks import TASKS
from hohonet.tasks.objective import make_objective, objective_module
from hohonet.tasks.scorer import scorer_class
from hohonet.tasks.summary import make_summary
from hohonet.training.evaluator import evaluate
from hohonet.training.recipe import Recipe
from hohonet.training.trainer import train
from hohonet_pipeline.core.fingerprints import fingerprints, forget

ROOT, PLUGINS = Path(__file__).parents[1], Path(__file__).parent / "plugins"
FOUND = plugins.names(ARCHITECTURES)
OWN = [module.name for module in pkgutil.iter_modules([str(PLUGINS / "hohonet_plugins/architectures")])]
# Each applies to the methods that have such a setting.
TINY = {"height": 64, "backbone": "resnet18", "view_size": 64, "encoder": {"width": 64, "blocks": [1]}, "width": 16}
TINY |= dict.fromkeys(("channels", "feed_forward", "hidden", "latent"), 32)
TINY |= {"attention_layers": 1, "components": 8, "decoder_channels": 128}
DATA = {"depth": "stanford2d3d", "semantic": "stanford2d3d", "layout": "matterport_layout", "two_view": "zind"}
RECIPE = Recipe(steps=2, batch=2, pretrained=False, augment={"roll": "any", "flip": True, "gamma": 2, "stretch": 1.4})
GENERAL = ["hohonet/plugins.py", *(f"hohonet/{name}/**/*.py" for name in ("training", "tasks", "models", "inference"))]
GENERAL += [f"pipeline/hohonet_pipeline/{name}/**/*.py" for name in ("flows", "logbook")]


@pytest.fixture
def own(tmp_path, monkeypatch):
    """The folder of a user's methods, holding a copy of those in tests/plugins."""
    shutil.copytree(PLUGINS, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    forget()
    yield tmp_path / "hohonet_plugins/architectures"
    for name in [name for name in sys.modules if name.startswith(plugins.OWN)]:
        del sys.modules[name]
    engine_cache._circumstances.cache_clear()
    forget()


def add(file, source):
    write_text(file, source)
    invalidate_caches()


def tiny(name):
    """One small config for each task that the method takes."""
    sizes, configs = {key: value for key, value in TINY.items() if key in architecture_class(name).model_fields}, []
    for task in plugins.names(TASKS, packages=True):
        with suppress(HohonetError):
            configs.append(parse_architecture({"name": name, "tasks": [task]} | sizes))
    assert configs, f"{name} takes no task at the sizes of TINY"
    return configs


def go_the_whole_way(config, synthetic_cache, path):
    (task,) = config.tasks
    cache = synthetic_cache(DATA[task])
    model, curve = train(config, RECIPE, cache)
    assert len(curve) == (0 if config.is_baseline else 2)
    torch.manual_seed(RECIPE.seed)
    fresh = config.build().state_dict()
    # A bias just before a normalisation has no gradient; every kernel must have one.
    learnt = [key for key, weight in model.named_parameters() if weight.ndim > 1 and weight.requires_grad]
    assert not [key for key in learnt or fresh if torch.equal(model.state_dict()[key], fresh[key])]

    save_checkpoint(model, path)
    loaded = hohonet.load_model(path)
    assert (loaded.config, loaded.seen) == (config, model.seen)
    assert all(map(torch.equal, loaded.state_dict().values(), model.state_dict().values()))

    summary, protocols = make_summary(task), []
    for protocol in summary.protocols:
        with suppress(HohonetError):
            scorer_class(task).check(config, [protocol], align=False)
            protocols.append(protocol)
    scores = evaluate(loaded, cache, task, ["test"], protocols[:3])
    assert list(scores["protocol"].unique()) == protocols[:3]
    estimates = list(summary.estimates(scores[scores["protocol"] == protocols[0]]))
    assert estimates
    assert np.isfinite([estimate.value for estimate in estimates]).all()

    first, second = (cache.read(position).image for position in range(2))
    if task == "two_view":
        room = merge_panoramas(loaded, first, second, Pose(0.5, 0.2, 1))
        assert room.layout.polygon.area > 0
        assert room.pose != room.rough
    else:
        predictor = hohonet.Predictor(path, precision="fp32", align="off", device="cpu")
        assert ("OpenVINO" in predictor.engine.describe()) == config.is_compilable
        result = getattr(predictor(first), task)
        assert result.polygon.area > 0 if task == "layout" else result.shape == (64, 128)
    path.unlink()


@pytest.mark.parametrize("name", FOUND + OWN)
def test_a_method_is_trained_saved_loaded_scored_and_used(name, own, synthetic_cache, tmp_path):
    go_the_whole_way(tiny(name)[0], synthetic_cache, tmp_path / "model.safetensors")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FOUND if len(tiny(name)) > 1])
def test_so_it_is_on_its_other_tasks(name, synthetic_cache, tmp_path):
    for config in tiny(name)[1:]:
        go_the_whole_way(config, synthetic_cache, tmp_path / "model.safetensors")


def test_a_methods_own_loss_is_trained_beside_what_the_recipe_adds(own, synthetic_cache):
    (config,) = tiny("logged")
    _, curve = train(config, RECIPE.model_copy(update={"gradient_loss": 1}), synthetic_cache("stanford2d3d"))
    assert {name for name in curve[0] if name.endswith("_loss")} == {"log_loss", "depth_gradient_loss"}


def test_only_scoring_depends_on_a_folders_decoding(own):
    (config,) = tiny("ring")
    training, scoring = (
        {Path(file).name for file in fingerprints([*config.modules_used(), *modules]) if "/ring/" in file}
        for modules in ([objective_module(config)], scorer_class("layout").modules_used(config))
    )
    assert training == {"__init__.py", "network.py", "objective.py"}
    assert scoring == {"__init__.py", "network.py", "decoding.py"}
    make_objective(config, Augmentation())
    assert f"{OWN_ARCHITECTURES}.ring.decoding" not in sys.modules


def test_a_method_that_extends_another_has_its_loss_but_not_its_title_or_engines(own):
    source = "from hohonet.architectures.led2net import network\nclass WiderConfig(network.LED2NetConfig): pass"
    add(own / "wider.py", source)
    config = parse_architecture({"name": "wider"})
    assert objective_module(config) == f"{ARCHITECTURES}.led2net.objective"
    assert (config.title, config.is_compilable) == ("Wider", False)


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("logged.py", '["depth"]] = ("depth",)', '["depth", "layout"], ...] = ("depth", "layout")', "not train layout"),
        ("logged.py", "    tasks:", '    objective: __import__("typing").ClassVar = "a"\n    tasks:', "by `objective`"),
        ("square.py", "(TwoViewObjective)", "", "must define its own Objective"),
        ("ring/objective.py", "(LayoutObjective)", "", "exactly one Objective"),
    ],
)
def test_a_loss_that_would_be_passed_over_is_refused(own, file, old, new, cause):
    add(own / file, (own / file).read_text().replace(old, new))
    with pytest.raises(HohonetError, match=cause):
        make_objective(parse_architecture({"name": re.split(r"\W", file)[0]}), Augmentation())


def test_a_folder_that_is_no_package_is_pointed_out(own):
    (own / "ring/__init__.py").unlink()
    with pytest.raises(HohonetError, match=r"empty __init__\.py"):
        parse_architecture({"name": "ring"})


def test_released_files_open_through_their_method_past_a_broken_plugin(own, tmp_path):
    add(own / "broken.py", "import a_library_that_is_absent")
    torch.save({"to_log_depth.weight": torch.ones(1, 3, 1, 1), "to_log_depth.bias": torch.ones(1)}, tmp_path / "a.pth")
    model = hohonet.load_model(tmp_path / "a.pth")
    assert (model.config.name, model.layer.weight.sum()) == ("logged", 3)
    asked = loading_modules(model.config)
    assert f"{ARCHITECTURES}.hohonet.released" in asked
    assert f"{OWN_ARCHITECTURES}.broken" not in asked
    torch.save({"weight": torch.ones(1)}, tmp_path / "b.pth")
    with pytest.raises(HohonetError, match=r"or logged network.*broken could not be asked.*a_library_that_is_absent"):
        hohonet.load_model(tmp_path / "b.pth")


def test_a_compiled_engine_is_retired_by_any_code_that_its_network_imports():
    watched = {path.relative_to(ROOT).as_posix() for name in engine_cache.CODE for path in ROOT.glob(f"hohonet/{name}")}
    imported = fingerprints(architecture_class(name).__module__ for name in FOUND)
    layers = ("hohonet/architectures/", "hohonet/models/", "hohonet/geometry/")
    assert {file for file in imported if file.startswith(layers)} <= watched


def test_general_code_names_no_method():
    spellings = {r"[\W_]?".join(name) for name in FOUND if name != hohonet.__name__}
    titles = {re.escape(architecture_class(name).title) for name in FOUND}
    # One method has the package's name, so only its title, its folder and a comparison with it count.
    namesake = rf"""(==|!=|\bin\b) [(\[{{]?["']{hohonet.__name__}["']|{ARCHITECTURES}\.\w"""
    named = re.compile("|".join([f"(?i:{'|'.join(spellings)})(?!work)", *titles, namesake]))
    files = [path for pattern in GENERAL for path in ROOT.glob(pattern)]
    assert len(files) > len(GENERAL)
    lines = ((path, line) for path in files for line in path.read_text().splitlines())
    assert [f"{path.relative_to(ROOT)}: {line}" for path, line in lines if named.search(line)] == []
