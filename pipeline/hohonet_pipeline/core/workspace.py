"""A folder in which the pipeline runs on installed code, with no checkout."""

import io
import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

import hohonet
import hohonet_pipeline
from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.files import digest, write_text
from hohonet_pipeline.core.yaml_text import parse_yaml

# Where dvc.yaml looks for the code. In a checkout these are the code itself; in a workspace, links to it.
CODE = {"hohonet": Path(hohonet.__path__[0]), "pipeline/hohonet_pipeline": Path(hohonet_pipeline.__path__[0])}
# pyproject.toml packs these into the wheel.
PROJECT_FILES = ("dvc.yaml", "params.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore")
TEMPLATES = (
    *PROJECT_FILES,
    "local/README.md",
    "hohonet_plugins/README.md",
    *(f"starter/{name}" for name in PROJECT_FILES),
)
IGNORED_LINKS = "\n# Links to the installed code. In a clone, `hohonet init .` makes them.\n/hohonet\n/pipeline/\n"
FIRST_GRAPH = "73102bc78e002fec"  # the digest of release 0.1.0's dvc.yaml
# That release did not cache the plans, and listed a training's plan among its `deps` and not its `params`.
PLANS, PLAN_OF_TRAINING = "data/${profile}/plan", "data/${profile}/plan/train/${key}.json"
STAND_IN_AUTHOR = ("-c", "user.name=hohonet init", "-c", "user.email=")


def is_workspace(folder: Path) -> bool:
    graph = folder / "dvc.yaml"
    return graph.is_file() and all(f"- {name}" in graph.read_text(encoding="utf-8") for name in CODE)


def make_workspace(folder: Path) -> None:
    """Make a workspace in a new or empty folder, with a first commit, which `dvc exp run` needs."""
    if folder.is_file() or any(folder.glob("*")):
        raise HohonetError(f"{folder} is not empty; choose a new or empty folder")
    if not shutil.which("git"):
        raise HohonetError("a workspace is a git repository, and git is not installed")
    update_workspace(folder)
    _git(folder, "init")
    _git(folder, "add", ".")
    has_author = subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=folder, capture_output=True).returncode == 0
    _git(folder, *(() if has_author else STAND_IN_AUTHOR), "commit", "--message", "Start a HoHoNet workspace")


def link_code(folder: Path) -> None:
    """Through these links DVC sees the installed code change. A checkout's own code is left alone."""
    for name, installed in CODE.items():
        link = folder / name
        if link.resolve() != installed.resolve() and (link.is_symlink() or not link.exists()):
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(installed, target_is_directory=True)


def update_workspace(folder: Path) -> list[str]:
    """Bring a workspace's files up to this release, keeping the user's edits. Returns those that it changed."""
    folder.mkdir(parents=True, exist_ok=True)
    link_code(folder)
    changed = []
    for name in TEMPLATES:
        path, template = folder / name, _template(name)
        old = path.read_text(encoding="utf-8") if path.is_file() else None
        new = template if old is None else _updated_graph(old, template) if name == "dvc.yaml" else old
        if new != old:
            write_text(path, new)
            changed.append(name)
    return changed


def require_current_graph(folder: Path) -> None:
    """Refuse a dvc.yaml from an earlier release, under which results could be stale and no run would be logged."""
    if is_workspace(folder) and "/plan/log/" not in (folder / "dvc.yaml").read_text(encoding="utf-8"):
        raise HohonetError(
            "dvc.yaml is from an earlier release. Run `hohonet init .` to update it, and then `hohonet keep` to keep "
            "your trainings"
        )


def _template(name: str) -> str:
    packed = CODE["pipeline/hohonet_pipeline"] / "template"
    text = ((packed if packed.is_dir() else CODE["hohonet"].parent) / name).read_text(encoding="utf-8")
    return text + IGNORED_LINKS * (name == ".gitignore")


def _updated_graph(text: str, template: str) -> str:
    """The user's graph with every stage, field and entry that it lacks, and with the plans as DVC now has them."""
    if digest(text) == FIRST_GRAPH:
        return template
    yaml = YAML()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 120
    graph = parse_yaml(text, "dvc.yaml", yaml)
    stages = graph["stages"]
    for out in stages["resolve"]["outs"]:
        if isinstance(out, dict) and PLANS in out:
            out[PLANS]["cache"] = True
    for position, (name, stage) in enumerate(yaml.load(template)["stages"].items()):
        if name not in stages:
            stages.insert(position, name, stage)
        theirs = stages[name].get("do", stages[name])
        # Additions go first, since a comment belongs to the line before it.
        for field, value in stage.get("do", stage).items():
            if field not in theirs:
                theirs.insert(0, field, value)
            elif isinstance(value, list):
                for item in [item for item in value if item not in theirs[field] and item != PLANS]:
                    theirs[field].insert(0, item)
    if PLAN_OF_TRAINING in (deps := stages["train"]["do"]["deps"]):
        deps.remove(PLAN_OF_TRAINING)
    yaml.dump(graph, updated := io.StringIO())
    return text if graph == yaml.load(text) else updated.getvalue()


def require_own_code(folder: Path) -> None:
    """DVC watches the folder's code. Were other code run, an edit there would leave old results looking current."""
    for name, installed in CODE.items():
        watched = folder / name
        if watched.resolve() != installed.resolve() and _sources(watched) != _sources(installed):
            advice = "Run `hohonet init .`" if watched.is_symlink() else "Activate this folder's own environment"
            raise HohonetError(f"the code in {watched} is not the code that is running, in {installed}. {advice}")
    for own in plugins.own_folders():
        if own.resolve() != (folder / plugins.OWN).resolve() and _sources(own):
            raise HohonetError(f"DVC does not watch {own}. Move its files to this folder's {plugins.OWN}")


def _sources(package: Path) -> dict[Path, bytes]:
    return {file.relative_to(package): file.read_bytes() for file in package.rglob("*.py")}


def _git(folder: Path, *arguments: str) -> None:
    result = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise HohonetError(f"git failed in {folder}: {result.stderr.strip()}")
