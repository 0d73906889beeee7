"""Settings laid over one another, and the limits on the YAML that holds them."""

import time
from functools import reduce
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field
from ruamel.yaml import YAML

from hohonet.errors import HohonetError
from hohonet.settings import Settings
from hohonet.training.recipe import Recipe
from hohonet_pipeline.config.overrides import merge, parse_assignments
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.core.yaml_text import MAX_DEPTH, parse_yaml
from hohonet_pipeline.sources.settings import SOURCES, load_entries
from workspace import PROJECT, Workspace

EPOCHS, STEPS = {"recipe": {"epochs": 50}}, {"recipe": {"steps": 7}}
DEEP = "[" * 3000 + "]" * 3000
BOMB = "{a0: &a0 [x, x], " + ", ".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12)) + "}"
PAST_LIMITS = {
    "deep": (DEEP, "nested more than 50 deep"),
    "dashes": ("\n" + "- " * 3000 + "x", "nested more than 50 deep"),
    "bomb": (BOMB, "aliases written out, it is longer than 1,000,000"),
    "merges": (BOMB.replace("[x, x]", "{x: 1}").replace(" [*", " {<<: [*").replace(", ]", "]}"), "aliases written out"),
    "chain": ("[&a0 [], " + "".join(f"&a{n + 1} [*a{n}], " for n in range(3000)) + "]", "nested more than 50 deep"),
    "loop": ("&a [*a]", "inside what it names"),
    "long": ("x" * 1_000_001, "longer than 1,000,000"),
}


def study(folder, templates=None, entry=None, profile=None, parent=None):
    base = {"task": "depth", "model": {"name": "hohonet"}}
    view = {"metrics": ["mae"], "protocols": ["clip-10m"]}
    values = {
        "profile": "p",
        "datasets": {"d": {"format": "folder", "report": "r"}},
        "templates": merge({"base": base, "over": {}}, templates or {}),
        "experiments": {"e": {"like": ["base", "over"], "data": "d", "table": "t", "row": "E"} | (entry or {})},
        "tables": {"t": {"title": "T", "task": "depth", "report": "r", "views": [view]}},
        "reports": {"r": {"title": "R", "suffix": ""}},
        "profiles": {"parent": parent or {}, "p": {"like": "parent"} | (profile or {})},
    } | {"reuses": {}, "timed": [], "figures": []}
    YAML(typ="safe").dump(values, folder / "params.yaml")
    return Study(folder / "params.yaml")


@pytest.mark.parametrize(
    ("layers", "steps"),
    [
        ({"templates": {"base": STEPS}, "entry": EPOCHS}, 500),
        ({"templates": {"base": EPOCHS}, "entry": STEPS}, 7),
        ({"templates": {"base": STEPS, "over": EPOCHS}}, 500),
        ({"profile": {"templates": {"base": STEPS}}, "entry": EPOCHS}, 500),
        ({"templates": {"base": STEPS}, "profile": {"templates": {"base": EPOCHS}}}, 500),
        ({"entry": STEPS, "profile": {"experiments": {"e": EPOCHS}}}, 500),
        ({"entry": STEPS, "profile": {"every": EPOCHS}}, 500),
        ({"entry": EPOCHS, "profile": {"every": STEPS}}, 7),
        ({"parent": {"every": STEPS}, "profile": {"every": EPOCHS}}, 500),
        ({"parent": {"templates": {"base": STEPS}}, "profile": {"templates": {"over": EPOCHS}}}, 500),
        # The profile scales down, and the later template is written at full size.
        ({"templates": {"over": EPOCHS}, "profile": {"templates": {"base": STEPS}}}, 7),
        ({"entry": merge(EPOCHS, STEPS)}, 7),
    ],
)
def test_the_later_length_wins(tmp_path, layers, steps):
    assert study(tmp_path, **layers).experiments["e"].recipe.total_steps(steps_per_epoch=10) == steps


@given(st.lists(st.tuples(st.sampled_from(["epochs", "steps"]), st.integers(1, 99)), min_size=1, max_size=4))
def test_the_last_length_on_the_command_line_wins(lengths):
    changes = parse_assignments([f"recipe.{unit}={number}" for unit, number in lengths])
    unit, number = lengths[-1]
    assert Recipe(**merge(STEPS, changes)["recipe"]).total_steps(1000) == number * (1000 if unit == "epochs" else 1)


def test_the_demo_still_scales_down_the_trainings_on_zind():
    recipe = Study(PROJECT / "params.yaml", "demo").experiments["zind_hohonet"].recipe
    assert (recipe.steps, recipe.epochs) == (500, 50)


def test_naming_a_network_loses_only_another_networks_settings(tmp_path):
    assert parse_assignments(["model.latent=8", "model.name=hohonet"]) == {"model": {"latent": 8, "name": "hohonet"}}
    wide = study(tmp_path, {"over": {"model": {"latent": 8}}}, {"like": ["over", "base"]})
    assert wide.experiments["e"].model == {"latent": 8, "name": "hohonet"}
    parent = {"templates": {"base": {"model": {"latent": 8, "height": 64}}}}
    for name, kept in (("hohonet", {"latent": 8}), ("blind", {})):
        named = study(tmp_path, parent=parent, profile={"templates": {"base": {"model": {"name": name}}}})
        assert named.experiments["e"].model == {"name": name, "height": 64} | kept


def test_a_long_or_forking_chain_of_templates_takes_no_time(tmp_path):
    def chain(length):
        return {f"t{n}": {"like": [f"t{n + 1}"] * 2} for n in range(length)} | {f"t{length}": {"like": "base"} | STEPS}

    assert study(tmp_path, chain(40), {"like": "t0"}).experiments["e"].recipe.steps == 7
    with pytest.raises(HohonetError, match="chain of more than 50"):
        study(tmp_path, chain(60), {"like": "t0"})


@pytest.mark.parametrize("kind", PAST_LIMITS)
def test_yaml_past_a_limit_is_refused_at_once_wherever_it_is_written(tmp_path, kind):
    (text, cause), began = PAST_LIMITS[kind], time.process_time()
    for name in ("params.yaml", SOURCES):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"zind: {text}")
    for read in (
        lambda: Study(tmp_path / "params.yaml"),
        lambda: load_entries(tmp_path, YAML(typ="base", pure=True)),
        lambda: load_entries(tmp_path, YAML()),
        lambda: parse_assignments([f"recipe.steps={text}"]),
    ):
        with pytest.raises(HohonetError, match=cause) as refusal:
            read()
        assert len(str(refusal.value)) < 400
    assert time.process_time() - began < 10


def test_yaml_within_the_limits_is_read():
    nested = reduce(lambda inner, _: [inner], range(MAX_DEPTH), 1)
    assert parse_yaml(str(nested), "text") == nested
    assert parse_yaml("{a: &a {x: 1}, b: {<<: *a, y: *a}}", "text")["b"] == {"x": 1, "y": {"x": 1}}


@pytest.mark.parametrize("text", ["a." * 3000 + "b=1", "a={[[1]]: 2}", "a=!!bool maybe"], ids=["dots", "key", "tag"])
def test_other_odd_assignments_get_a_message(text):
    with pytest.raises(HohonetError, match=r"nested more than|plain text"):
        parse_assignments([text])


def test_a_run_refuses_such_parameters_before_dvc_reads_them(tmp_path):
    workspace = Workspace(tmp_path, "demo")
    (tmp_path / "params.yaml").write_text(f"profile: demo\nseeds: {DEEP}")
    output = workspace.run("hohonet", "run", check=False).stdout
    assert output == "Error: params.yaml, line 2: it is nested more than 50 deep\n"


class Foreign(BaseModel):
    size: int = 1


class Plugin(Settings):
    recipe: Recipe = Recipe()
    widths: tuple[int, ...] = ()
    levels: frozenset[int] = frozenset()
    weights: dict[str, list[float]] = Field(default_factory=dict)
    foreign: Foreign = Foreign()
    either: int | bool = 0
    anything: Any = None


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ({"recipe": {"steps": True}}, "recipe.steps"),
        ({"recipe": {"weight_decay": False}}, "recipe.weight_decay"),
        ({"recipe": {"augment": {"flip": True, "tilt": True}}}, "recipe.augment.tilt"),
        ({"widths": [8, True]}, "widths.1"),
        ({"levels": [True, 1, 2]}, "levels.0"),
        ({"weights": {"depth": [True]}}, "weights.depth.0"),
        ({"foreign": {"size": True}}, "foreign.size"),
    ],
)
def test_no_boolean_is_a_number(values, place):
    with pytest.raises(HohonetError, match=f"^mine.{place}: Input should be a number, not true or false$"):
        Plugin.parse(values, "mine")


def test_booleans_stay_where_they_may():
    plugin = Plugin(either=True, anything={"a": [True]}, recipe={"pretrained": False, "learning_rate": 1})
    assert plugin.either is plugin.anything["a"][0] is True
    assert plugin.recipe == Recipe(pretrained=False, learning_rate=1.0)
