"""Reading and editing `local/sources.yaml`: where each dataset is or may be downloaded, and which part is wanted."""

import io
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator
from ruamel.yaml import YAML

from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.settings import Settings, unknown
from hohonet_pipeline.core.yaml_text import parse_yaml
from hohonet_pipeline.sources.catalog import DATASETS, dataset_named

SOURCES = "local/sources.yaml"
AREAS = ("1", "2", "3", "4", "5a", "5b", "6")
_EMPTY = ("", "~", "null", None)

_SUBSET = ("houses", "areas", "share")
# What every copy holds, in each form that its reader takes. MatterportLayout may borrow both labels and pictures.
_SIGNS = {
    "matterport3d": (r"(_sami|/color)\.jpg$|/pano_skybox_color/", "Matterport3D's colour pictures"),
    "stanford2d3d": (r"/pano/rgb/|/area_[1-6][ab]?/(rgb|img)/", "area_*/pano/rgb or area_*/rgb"),
    "zind": (r"/zind_data\.json$", "any home's zind_data.json"),
}


class SourceSettings(Settings):
    """Either `path`, a copy that is used in place, or `download`. Paths are relative to the workspace."""

    path: str | None = None
    download: bool = False
    accept_terms: bool = False
    into: str | None = None
    houses: tuple[str, ...] = ()
    areas: tuple[str, ...] = ()
    share: Annotated[float, Field(gt=0, le=1)] | None = None
    official_pairs: bool | None = None

    @field_validator("path", "into")
    @classmethod
    def _forward_slashes(cls, path: str | None) -> str | None:
        if path and re.search(r"[\x00-\x1f\x85\xa0\u2028\u2029]", path):
            raise ValueError("inside double quotes a backslash is an escape; use single quotes or none")
        if path and "://" in path:
            raise ValueError("this is a folder on your disk; addresses go in .env")
        return path and path.replace("\\", "/")

    @field_validator("houses", "areas", mode="before")
    @classmethod
    def _split_names(cls, names: Any) -> Any:
        return re.findall(r"[^\s,;]+", names) if isinstance(names, str) else names

    @field_validator("houses")
    @classmethod
    def _pad_numbers(cls, houses: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({house.zfill(4) if house.isdigit() else house for house in houses}))

    @field_validator("areas")
    @classmethod
    def _spell_out_areas(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        wanted = {name.lower().removeprefix("area").lstrip("_ ") for name in names}
        if strangers := sorted(wanted - {*AREAS, "5"}):
            raise ValueError(f"there is no area '{strangers[0]}'; use {', '.join(AREAS)}")
        return tuple(area for area in AREAS if area in wanted or area[0] in wanted)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if bool(self.path) == self.download:
            raise ValueError("set either `path` (a copy that you have) or `download: true`")
        if self.path and self.into:
            raise ValueError("`into` is where a download goes; a copy stays at its `path`")
        if self.houses and self.share:
            raise ValueError("set either `houses` or `share`")
        return self

    def folder(self, workspace: Path, dataset: str) -> Path:
        """The user's copy, or the folder that is downloaded into."""
        place = self.path or self.into or f"data/raw/{dataset}"
        return workspace / os.path.expanduser(place)  # noqa: PTH111 (Path's raises for an unknown user)


def canonical_name(name: str) -> str:
    """A public dataset's name however it is spelled. A name unlike any of theirs stands for the user's own data."""
    known = {dataset.replace("_", ""): dataset for dataset in DATASETS}
    plain = re.sub(r"[\W_]", "", name.lower())
    if plain not in known and get_close_matches(plain, known, cutoff=0.75):
        raise HohonetError(unknown("dataset", name, DATASETS))
    return known.get(plain, name)


def parse_source(dataset: str, entry: Any) -> SourceSettings:
    where = f"{SOURCES}: {dataset}"
    if not isinstance(entry, str | dict):
        raise HohonetError(f"{where} must be a path, or settings such as `download: true`")
    values = {"path": entry} if isinstance(entry, str) else entry
    values = {str(key).lower().replace("-", "_"): value for key, value in values.items() if value not in _EMPTY}
    settings = SourceSettings.parse(values, where)
    allowed = {"path", *dataset_named(dataset).options}
    allowed |= {"download", "accept_terms", "into"} if dataset in DATASETS else set()
    if strangers := sorted(settings.model_fields_set - allowed):
        if dataset not in DATASETS:
            raise HohonetError(f"{where} can only have a path, as it is none of {', '.join(DATASETS)}")
        raise HohonetError(f"{where} has no option `{strangers[0]}`; it has {', '.join(sorted(allowed))}")
    return settings


def load_entries(workspace: Path, yaml: YAML) -> Any:
    """The file's mapping, not yet validated."""
    path = workspace / SOURCES
    entries = parse_yaml(path.read_bytes(), SOURCES, yaml) if path.is_file() else None
    if entries and not isinstance(entries, dict):
        raise HohonetError(f"{SOURCES} must hold lines such as `zind: ../data/zind`, with a space after the colon")
    return entries or {}


def read_sources(workspace: Path) -> dict[str, SourceSettings]:
    """The settings of each dataset that has any."""
    sources = {}
    # The base loader keeps every value as text, so that a house called 0012 or 1e5 stays what was typed.
    for name, entry in load_entries(workspace, YAML(typ="base", pure=True)).items():
        dataset = canonical_name(str(name))
        if dataset in sources:
            raise HohonetError(f"{SOURCES} sets {dataset} twice")
        if entry not in _EMPTY:
            sources[dataset] = parse_source(dataset, entry)
    return sources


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
