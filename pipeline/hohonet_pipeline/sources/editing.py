"""Changing one dataset in `local/sources.yaml`, and leaving the user's other lines and comments as they are."""

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet_pipeline.sources.settings import SOURCES, canonical_name, load_entries, parse_source, read_sources

_SUBSET = ("houses", "areas", "share")
# What every copy holds, in each form that its reader takes. MatterportLayout may borrow both labels and pictures.
_SIGNS = {
    "matterport3d": (r"(_sami|/color)\.jpg$|/pano_skybox_color/", "Matterport3D's colour pictures"),
    "stanford2d3d": (r"/pano/rgb/|/area_[1-6][ab]?/(rgb|img)/", "area_*/pano/rgb or area_*/rgb"),
    "zind": (r"/zind_data\.json$", "any home's zind_data.json"),
}


def change_source(workspace: Path, dataset: str, changes: dict[str, Any], whole: bool = False) -> None:
    """Apply `changes`. Earlier settings stay unless the changes contradict them."""
    dropped = [*_SUBSET] if whole or changes.keys() & _SUBSET else []
    dropped += ["download", "accept_terms", "into"] if "path" in changes else []
    dropped += ["path"] if "download" in changes else []
    kept = {key: value for key, value in _entry(workspace, dataset).items() if key not in dropped}
    settings = parse_source(dataset, kept | changes)
    if "path" in changes:
        _require_copy(dataset, settings.folder(workspace, dataset))
    entry = settings.model_dump(mode="json", exclude_defaults=True)
    _replace(workspace, dataset, settings.path if list(entry) == ["path"] else entry)


def clear_source(workspace: Path, dataset: str) -> None:
    _replace(workspace, dataset, None)


def show_source(workspace: Path, dataset: str) -> str:
    entry = _entry(workspace, dataset)
    return _as_yaml({dataset: entry}) if entry else ""


def _require_copy(dataset: str, root: Path) -> None:
    """A wrong folder is named now, and not by a stage some minutes into a run."""
    if not root.exists():
        raise HohonetError(f"{root} does not exist")
    if dataset in _SIGNS:
        (pattern, name), source = _SIGNS[dataset], Source(root)
        if not any(re.search(pattern, source.full_name(file), re.IGNORECASE) for file in source.files):
            raise HohonetError(f"{root} is no copy of {dataset}: it does not hold {name}, at any depth")


def _entry(workspace: Path, dataset: str) -> dict[str, Any]:
    settings = read_sources(workspace).get(dataset)
    return settings.model_dump(mode="json", exclude_defaults=True) if settings else {}


def _replace(workspace: Path, dataset: str, entry: Any) -> None:
    entries = load_entries(workspace, YAML())
    key = next((key for key in entries if canonical_name(str(key)) == dataset), dataset)
    entries[key] = entry
    if entry is None:
        del entries[key]
    write_text(workspace / SOURCES, _as_yaml(entries) if entries else "")


def _as_yaml(entries: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(entries, text)
    return text.getvalue()
