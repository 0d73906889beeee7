"""What plans and manifests know of a dataset. None of it gives a path away."""

import json
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from hohonet.datasets import dataset_named
from hohonet.datasets.folder.names import split_of_root
from hohonet.files import digest, write_json
from hohonet_pipeline.core.hashing import stamp
from hohonet_pipeline.sources.settings import read_sources

DOWNLOAD_STAMPS = "data/raw/stamps"


def fingerprint(workspace: Path, dataset: str) -> str | None:
    """A digest of the dataset's settings and of its files' stamps, but not of where they lie. None if it is not set."""
    sources = read_sources(workspace)
    if dataset not in sources:
        return None
    state: list[object] = [sources[dataset].model_dump(exclude={"path", "into"}, exclude_defaults=True)]
    for name in _read_for(dataset, sources):
        root = sources[name].folder(workspace, name)
        beside = [root.absolute().parent / file.name for file in dataset_named(name).public]
        state.append(
            [stamp(path) for path in (root, *beside)] if sources[name].path else _downloaded(workspace, name, root)
        )
    return digest([*state, split_of(workspace, dataset)])


def split_of(workspace: Path, dataset: str) -> str | None:
    """The split that its folder is itself named for. That is all that a result takes from where it lies."""
    return split_of_root(str(read_sources(workspace)[dataset].folder(workspace, dataset)))


@contextmanager
def downloading(workspace: Path, dataset: str) -> Iterator[None]:
    """Keep the fingerprint as it is while a download adds files, or the stage would make itself stale."""
    sources = read_sources(workspace)
    roots = {
        name: sources[name].folder(workspace, name) for name in _read_for(dataset, sources) if sources[name].download
    }
    before = {name: _downloaded(workspace, name, root) for name, root in roots.items()}
    yield
    for name, root in roots.items():
        write_json(workspace / DOWNLOAD_STAMPS / f"{name}.json", {stamp(root): before[name]})


def _read_for(dataset: str, sources: Container[str]) -> list[str]:
    """The dataset and its lender, as far as they are set."""
    borrows = dataset_named(dataset).borrows
    return [name for name in (dataset, *([borrows.lender] if borrows else [])) if name in sources]


def _downloaded(workspace: Path, name: str, root: Path) -> str:
    """The folder's stamp; or, if it is as the last download left it, its stamp from before that download."""
    note, now = workspace / DOWNLOAD_STAMPS / f"{name}.json", stamp(root)
    return str(json.loads(note.read_bytes()).get(now, now)) if note.is_file() else now


def is_here(workspace: Path, dataset: str) -> bool:
    """Whether it is set, and not to a copy that is gone or empty, as on a disk that is not mounted."""
    if (settings := read_sources(workspace).get(dataset)) is None:
        return False
    root = settings.folder(workspace, dataset)
    return settings.download or root.is_file() or any(root.glob("*"))


def subset_description(workspace: Path, dataset: str) -> str | None:
    """The subset in words, for reports. None if the whole dataset is wanted."""
    settings = read_sources(workspace).get(dataset)
    if settings is None:
        return None
    if settings.share and settings.share < 1:
        return f"{100 * settings.share:g}% of the homes of each split"
    kind, names = ("area", settings.areas) if settings.areas else ("house", settings.houses)
    if len(names) > 7:
        return f"{len(names)} chosen {kind}s"
    return f"{kind}{'s' * (len(names) > 1)} {', '.join(names)}" if names else None
