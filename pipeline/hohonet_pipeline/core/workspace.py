"""A folder in which the pipeline runs on installed code, with no checkout."""

import re
import shutil
import subprocess
from pathlib import Path

import hohonet
import hohonet_pipeline
from hohonet import plugins
from hohonet.errors import HohonetError
from hohonet.files import write_bytes, write_text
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
_RESOLVE = re.compile(rb"^  resolve:.*\n(?:.*\n)*?(?P<indent> +)cmd: .?hohonet resolve.*?(?P<end>\r?\n)", re.MULTILINE)
STAND_IN_AUTHOR = ("-c", "user.name=hohonet init", "-c", "user.email=")


def is_workspace(folder: Path) -> bool:
    graph = folder / "dvc.yaml"
    return graph.is_file() and all(f"- {name}" in graph.read_text(encoding="utf-8") for name in CODE)


def make_workspace(folder: Path) -> None:
    """With a first commit, which `dvc exp run` needs."""
    if folder.is_file() or any(folder.glob("*")):
        raise HohonetError(f"{folder} is not empty; choose a new or empty folder")
    if not shutil.which("git"):
        raise HohonetError("a workspace is a git repository, and git is not installed")
    packed = CODE["pipeline/hohonet_pipeline"] / "template"
    source = packed if packed.is_dir() else CODE["hohonet"].parent
    for name in TEMPLATES:
        text = (source / name).read_text(encoding="utf-8")
        write_text(folder / name, text + IGNORED_LINKS * (name == ".gitignore"))
    link_code(folder)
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


def resolve_always(folder: Path) -> None:
    """Add `always_changed` to `resolve` in a dvc.yaml from a release without it, and change nothing else there.

    Without it DVC would not see a dataset's copy change, nor code and files outside the stage's `deps`.
    """
    graph = folder / "dvc.yaml"
    text = graph.read_bytes() if graph.is_file() else b""
    if not (line := _RESOLVE.search(text)) or "always_changed" in parse_yaml(text, graph)["stages"].get("resolve", {}):
        return
    write_bytes(graph, text[: line.end()] + line["indent"] + b"always_changed: true" + line["end"] + text[line.end() :])
    print(f"Added `always_changed: true` to the stage `resolve` in {graph}; commit that.")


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
