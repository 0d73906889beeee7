"""The manual's commands, examples and links, taken from its pages."""

import json
import re
import shlex
import shutil
from pkgutil import resolve_name
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
import typer
from PIL import Image
from ruamel.yaml import YAML
from typer.testing import CliRunner

from hohonet.data.synthetic.generate import Homes, generate
from hohonet.models.checkpoints import save_checkpoint
from hohonet_pipeline.cli import app
from hohonet_pipeline.sources.settings import read_sources
from servers import HOST, answers, free_port, running
from small import small_hohonet
from workspace import PROJECT, Workspace, wait_until

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (PROJECT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(text):
    lines = [line for line in text.replace("\\\n", " ").splitlines() if line.startswith("hohonet ")]
    return [shlex.split(re.split(r" (?:&&|\||>) ", line)[0], comments=True) for line in lines]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def example(page, **names):
    """What the page's Python leaves behind."""
    (code,) = blocks(f"docs/{page}.md", "python")
    exec(code.replace("homes=20, panoramas=10", "homes=1, panoramas=2"), names)
    return names


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The pictures and checkpoints that the pages name."""
    folder = tmp_path_factory.mktemp("docs")
    generate("zind", folder / "home", Homes(homes=1, panoramas=1, height=256), workers=1)
    picture = Image.open(min(folder.glob("home/**/*.jpg"))).resize((2048, 1024))
    (folder / "photos").mkdir()
    for name in ("room", "hall", "a", "b", "photos/kitchen"):
        picture.save(folder / f"{name}.jpg")
    model = small_hohonet(tasks=("depth", "semantic", "layout"), backbone="simple").build()
    for name in ("room", "model", "starter/starter"):
        save_checkpoint(model, folder / f"{name}.safetensors")
    save_checkpoint(small_hohonet(backbone="simple").build(), folder / "depth.safetensors")
    return folder


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path, dirs_exist_ok=True))
    return tmp_path


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text())]
    broken = []
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((page.name, link))
    assert len(links) > 50
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = "".join((PROJECT / page).read_text() for page in ("README.md", "docs/datasets.md"))
    assert [page.name for page in PROJECT.glob("docs/**/*.md") if f"/{page.name})" not in linked] == []


def test_every_command_shown_is_one_that_the_program_takes(monkeypatch):
    monkeypatch.chdir(PROJECT)
    program = typer.main.get_command(app)
    shown = [command for page in PAGES for block in blocks(page, "sh") for command in commands(block)]
    for _, name, *arguments in shown:
        program.commands[name].make_context(name, arguments)
    assert {name for _, name, *_ in shown} == set(program.commands) - {"resolve", "stage", "publish"}


def test_what_the_text_names_exists():
    """Commands with their options, make's targets, stages, and the project's files."""
    text = " ".join(page.read_text() for page in PAGES)
    program = typer.main.get_command(app)
    for name, rest in re.findall(r"`hohonet ([a-z]+)([^`]*)`", text):
        options = {option for given in program.commands[name].params for option in (*given.opts, *given.secondary_opts)}
        assert set(re.findall(r"--[\w-]+", rest.partition("&&")[0])) <= options, name

    targets = re.findall(r"^([a-z-]+):", (PROJECT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`|&& )make ([a-z-]+)(?=`|  | &&)", text, re.MULTILINE)) <= set(targets)

    graph, params = (YAML(typ="safe").load(PROJECT / name) for name in ("dvc.yaml", "params.yaml"))
    stages = re.findall(rf"\b({'|'.join(graph['stages'])})@([a-z][\w-]*)", text)
    assert stages
    assert [key for group, key in stages if key not in params[graph["stages"][group]["foreach"].strip("${}")]] == []
    assert set(re.findall(r"\b(?:hohonet|psmnet)-\d\w?\b|(?<=[` ])real-[a-z][\w-]+", text)) <= set(params["tables"])

    paths = re.findall(r"(?<=[` ])(?:hohonet|pipeline|tests)/[a-z_/]+\.(?:py|yaml|csv)", text)
    assert [path for path in paths if not (PROJECT / path).is_file()] == []


def test_what_earlier_manuals_showed_can_still_be_imported():
    """Programs were written from them. A name leaves this list only with an upgrade step in the changelog."""
    shown = {
        "data.cache": "Cache",
        "data.reader": "Reader",
        "data.synthetic.generate": "Homes generate",
        "geometry.alignment": "TooFewLines",
        "geometry.fitting": "fit_layout trace_layout",
        "geometry.manhattan": "fit_manhattan",
        "geometry.mostly_manhattan": "mostly_manhattan",
        "geometry.registration": "merge_layouts pose_from_floor_points register",
        "geometry.rotation": "rotate_panorama",
        "inference.engines.loading": "load_engine",
        "inference.merge": "merge_panoramas",
        "models.backbone": "Backbone",
        "models.network": "Architecture Network",
        "tasks.layout.decoding": "make_decoder",
    }
    names = [f"hohonet.{module}:{name}" for module, listed in shown.items() for name in listed.split()]
    assert [name for name in names if not callable(resolve_name(name))] == []


def test_the_settings_shown_are_valid(tmp_path):
    (tmp_path / "local").mkdir()
    (tmp_path / "local/sources.yaml").write_text(*blocks("docs/datasets.md", "yaml"))
    assert len(read_sources(tmp_path)["matterport3d"].houses) == 3


def test_the_python_examples_run(here):
    names = example("commands")
    assert names["result"].depth.shape == (32, 64)
    assert names["score"].iou_2d > 0.9
    assert names["axes"].shape == (3, 3)

    assert example("predicting")["result"].layout.camera_height == 1.45

    image = np.asarray(Image.open("room.jpg").resize((512, 256)))
    assert np.abs(example("alignment", image=image)["original"] - image.astype(float)).mean() < 5

    example("synthetic-homes")
    assert list(here.glob("homes/**/zind_data.json"))


@pytest.mark.slow
def test_the_engines_example_runs(here):
    images = [np.asarray(Image.open("room.jpg").resize((64, 32)))]
    assert example("engines", images=images, panoramas=images)["engine"].describe() == "OpenVINO, int8"


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("README.md", "out/room.svg"),
        ("docs/starter.md", "results/room.glb"),
        ("docs/predicting.md", "out/kitchen.svg"),
        ("docs/alignment.md", "aligned/hall.aligned.png"),
        ("docs/two-views.md", "room/a+b.json"),
        pytest.param("docs/engines.md", "depth.onnx", marks=pytest.mark.slow),
    ],
)
def test_the_commands_for_pictures_run(here, page, made):
    for _, name, *arguments in commands("".join(blocks(page, "sh")).replace("ep60.pth", "depth.safetensors")):
        if name in ("predict", "align", "merge", "export"):
            result = CliRunner().invoke(app, [name, *arguments], catch_exceptions=False)
            assert result.exit_code == 0, result.output
    assert (here / made).is_file()


@pytest.mark.slow
def test_the_commands_for_any_cache_run(tmp_path):
    (tmp_path / "work").mkdir()
    workspace = Workspace(tmp_path / "work", "smoke")
    generate("zind", tmp_path / "data/zind", Homes(homes=5, panoramas=3, height=128))
    for command in commands(blocks("docs/commands.md", "sh")[0]):
        output = workspace.run(*(word.replace("steps=1000", "steps=2") for word in command)).stdout
    assert "IoU" in output


def with_the_new_network(folder):
    workspace = Workspace(folder, "smoke")
    (source,), (entries,) = (blocks("docs/extending.md", language) for language in ("python", "yaml"))
    (folder / "hohonet_plugins/architectures").mkdir()
    (folder / "hohonet_plugins/architectures/tiny.py").write_text(source)
    added = YAML(typ="safe").load(entries)["experiments"]
    with workspace.params() as params:
        params["experiments"] |= added
        params["profiles"]["smoke"]["only"] = [*added, "ablation_blind"]
    (folder / "code").mkdir()  # as if installed: the workspace itself is not on Python's path
    (folder / "code/hohonet").symlink_to(folder / "hohonet")
    workspace.environment["PYTHONPATH"] = f"{folder / 'code'}:{folder / 'pipeline'}"
    return workspace


def test_an_edit_to_the_new_network_makes_only_its_own_trainings_stale(tmp_path):
    workspace = with_the_new_network(tmp_path)

    def plans():
        assert workspace.repro("resolve") == set()
        return {plan.stem: plan.read_bytes() for plan in tmp_path.glob("data/smoke/plan/train/*.json")}

    before = plans()
    workspace.edit("hohonet_plugins/architectures/tiny.py", "nn.ReLU", "nn.GELU")
    assert {key for key, plan in plans().items() if plan != before[key]} == {"tiny", "tiny_tilted"}


@pytest.mark.slow
def test_the_new_network_gets_its_rows_in_tables_2_and_4_and_in_mlflow(tmp_path):
    workspace, port, log = with_the_new_network(tmp_path), free_port(), tmp_path / "mlflow.log"
    build, compare = commands(*blocks("docs/extending.md", "sh"))
    workspace.run(*build)
    for table in ("hohonet-2", "hohonet-4"):
        cells = (tmp_path / "data/smoke/parts/main" / table / "results.csv").read_text()
        assert re.search(r",Tiny,.*,measured", cells)

    with running(workspace, *compare, "--port", port, log=log) as server:
        wait_until(lambda: answers(f"http://{HOST}:{port}/health") or server.poll() is not None)
        ids = json.loads(re.search(r"hohonet-4: .*runs=(.*)&", unquote(log.read_text()))[1])
        address = f"http://{HOST}:{port}/api/2.0/mlflow/runs/get"
        runs = [httpx.get(address, params={"run_id": id}, trust_env=False).json()["run"]["info"] for id in ids]
        assert {run["run_name"].partition(": ")[2] for run in runs} == {"Tiny", "Image-blind"}
        assert "choose a --port" in workspace.run(*compare, "--port", port, check=False).stdout
