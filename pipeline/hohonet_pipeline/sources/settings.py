"""Reading and editing `local/sources.yaml`: where each dataset is or may be downloaded, and which part is wanted."""

import io
import os
import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator
from ruamel.yaml import YAML

from hohonet import datasets, plugins
from hohonet.data.source import Source
from hohonet.datasets import dataset_named, find_info
from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet.settings import Settings, unknown
from hohonet_pipeline.core.yaml_text import parse_yaml

SOURCES = "local/sources.yaml"
DOWNLOADERS = "hohonet_pipeline.sources.downloaders"
_EMPTY = ("", "~", "null", None)
_SUBSET = ("houses", "areas", "share")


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

    @model_validator(mode="after")
    def _copy_or_download(self) -> Self:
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


def has_downloader(dataset: str) -> bool:
    """Whether `downloaders`, or that folder of the plugins, has a module of this name."""
    return dataset in plugins.names(DOWNLOADERS)


def canonical_name(name: str) -> str:
    """A known dataset's name however it is spelled. A name unlike any of theirs stands for the user's own data."""
    folders = {folder.replace("_", ""): folder for folder in plugins.names(datasets.__name__, packages=True)}
    plain = re.sub(r"[\W_]", "", name.lower())
    alike = [folders[match] for match in get_close_matches(plain, folders, cutoff=0.75) if find_info(folders[match])]
    if alike and plain not in folders:
        raise HohonetError(unknown("dataset", name, filter(find_info, folders.values())))
    return folders[plain] if folders.get(plain) in alike else name


def parse_source(dataset: str, entry: Any) -> SourceSettings:
    """One dataset's entry of the file, checked against the options that the dataset has."""
    where = f"{SOURCES}: {dataset}"
    if not isinstance(entry, str | dict):
        raise HohonetError(f"{where} must be a path, or settings such as `download: true`")
    values = {"path": entry} if isinstance(entry, str) else entry
    values = {str(key).lower().replace("-", "_"): value for key, value in values.items() if value not in _EMPTY}
    settings = SourceSettings.parse(values, where)
    info = dataset_named(dataset)
    has = {"path": True, "houses": info.part and not info.areas, "areas": info.areas, "share": info.houses_by_split}
    allowed = {key for key, value in (has | {"official_pairs": info.pair_files}).items() if value}
    allowed |= {"download", "accept_terms", "into"} if has_downloader(dataset) else set()
    if strangers := sorted(settings.model_fields_set - allowed):
        if allowed == {"path"}:
            raise HohonetError(
                f"{where} can only have a path, as it is none of {', '.join(plugins.names(DOWNLOADERS))}"
            )
        raise HohonetError(f"{where} has no option `{strangers[0]}`; it has {', '.join(sorted(allowed))}")
    houses = sorted({house.zfill(info.house_digits) if house.isdigit() else house for house in settings.houses})
    spelled = {"houses": tuple(houses), "areas": _areas(settings.areas, info.areas, where)}
    return settings.model_copy(update={key: names for key, names in spelled.items() if names})


def _areas(names: Sequence[str], known: Sequence[str], where: str) -> tuple[str, ...]:
    """The areas that `names` mean: `Area_3` is 3, and 5 is both 5a and 5b."""
    wanted = {name.lower().removeprefix("area").lstrip("_ ") for name in names}
    spellings = {area: {area.lower(), re.sub(r"(?<=\d)[a-z]$", "", area.lower())} for area in known}
    if strangers := sorted(wanted.difference(*spellings.values())):
        raise HohonetError(f"{where}: areas: there is no area '{strangers[0]}'; use {', '.join(known)}")
    return tuple(area for area in known if spellings[area] & wanted)


def load_entries(workspace: Path, yaml: YAML) -> Any:
    """The file's mapping, not yet validated."""
    path = workspace / SOURCES
    entries = parse_yaml(path.read_bytes(), SOURCES, yaml) if path.is_file() else None
    if entries and not isinstance(entries, dict):
        raise HohonetError(f"{SOURCES} must hold lines such as `NAME: ../data/NAME`, with a space after the colon")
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
    """Remove the dataset's entry. Its data stays."""
    _replace(workspace, dataset, None)


def show_source(workspace: Path, dataset: str) -> str:
    """The dataset's entry as YAML; empty if it has none."""
    entry = _entry(workspace, dataset)
    return _as_yaml({dataset: entry}) if entry else ""


def _require_copy(dataset: str, root: Path) -> None:
    """A wrong folder is named now, and not by a stage some minutes into a run."""
    if not root.exists():
        raise HohonetError(f"{root} does not exist")
    if sign := dataset_named(dataset).sign:
        (pattern, name), source = sign, Source(root)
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
