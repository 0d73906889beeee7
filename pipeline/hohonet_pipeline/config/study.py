"""Reading params.yaml, and applying its templates and its profile."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from hohonet.errors import HohonetError
from hohonet.settings import unknown
from hohonet_pipeline.config.overrides import Values, merge
from hohonet_pipeline.config.schema import Dataset, Experiment, Parameters, Profile, Reuse, Scoring, Table
from hohonet_pipeline.core.yaml_text import MAX_DEPTH, parse_yaml

PARAMS = Path("params.yaml")
# dvc.yaml reads these from the entry itself, so they can be neither inherited nor changed by a profile.
WRITTEN_OUT = {"datasets": ("report",), "experiments": ("data", "table"), "reuses": ("experiment", "data", "table")}

Layer = tuple[Literal["template", "entry", "profile"], Values]  # settings, after where they are written


def pick(entries: Mapping[str, Any], key: str, kind: str, where: str) -> Any:
    if not isinstance(key, str) or key not in entries:
        raise HohonetError(f"{where}: {unknown(kind, key, entries)}")
    return entries[key]


class Study:
    """The parameters as one profile sees them. Every name in them has been checked."""

    def __init__(self, path: Path = PARAMS, profile: str | None = None) -> None:
        if not path.is_file():
            raise HohonetError(
                f"there is no {path} here; run this in a checkout, or in a workspace from `hohonet init`"
            )
        if not isinstance(values := parse_yaml(path.read_bytes(), path), dict):
            raise HohonetError(f"{path} is empty, or holds no lines such as `profile: demo`")
        self.parameters = parameters = Parameters.parse(values, str(path))
        self.name = profile or parameters.profile
        profiles = {name: entry.model_dump(exclude_unset=True) for name, entry in parameters.profiles.items()}
        names = _lineage(profiles, self.name, "profile")
        self._profiles = [parameters.profiles[name] for name in names]  # each after those that it is `like`
        self.profile = Profile(**reduce(merge, [profiles[name] for name in names]))
        self._check_profile()
        self.tables: dict[str, Table] = parameters.tables
        self.datasets = {
            key: Dataset.parse(merge(entry, self.profile.datasets.get(key, {})), f"datasets.{key}")
            for key, entry in parameters.datasets.items()
        }
        self.experiments = {key: self.experiment(key) for key in parameters.experiments}
        self.reuses = {key: self._reuse(key, entry) for key, entry in parameters.reuses.items()}
        self.rows: dict[str, Scoring] = {**self.experiments, **self.reuses}
        self._check_references()

    def settings(self, key: str, *further: str) -> Values:
        """An experiment or a template, with `further` templates over it.

        Later wins: each template, the profile's changes to it, and so on down.
        """
        templates, experiments = self.parameters.templates, self.parameters.experiments
        entry = pick(templates | experiments, key, "experiment or template", str(PARAMS))
        layers = self._templates(entry.get("like") if key in experiments else key)
        if key in experiments:
            layers += [("entry", entry), *(("profile", one.experiments.get(key, {})) for one in self._profiles)]
        layers += [*self._templates(list(further)), *(("profile", one.every) for one in self._profiles)]
        merged: Values = reduce(merge, _scaled(layers), {})
        return {name: value for name, value in merged.items() if name != "like"}

    def experiment(self, key: str) -> Experiment:
        return Experiment.parse(self.settings(key), f"experiments.{key}")

    def _templates(self, like: Any) -> list[Layer]:
        templates = self.parameters.templates
        layers: list[Layer] = []
        for name in _lineage(templates, like, "template"):
            layers.append(("template", templates[name]))
            layers += [("profile", one.templates.get(name, {})) for one in self._profiles]
        return layers

    def _reuse(self, key: str, entry: Values) -> Reuse:
        if key in self.experiments:
            raise HohonetError(f"reuses.{key}: an experiment has this name too")
        experiment = pick(self.experiments, entry.get("experiment", ""), "experiment", f"reuses.{key}")
        inherited = {"row": experiment.row, "test_on": experiment.test_on}
        return Reuse.parse(inherited | entry | self.profile.reuses.get(key, {}), f"reuses.{key}")

    def _check_profile(self) -> None:
        parameters, where = self.parameters, f"profiles.{self.name}"
        for section in ("datasets", "templates", "experiments", "reuses"):
            for key, changes in getattr(self.profile, section).items():
                pick(getattr(parameters, section), key, "entry", f"{where}.{section}")
                _require_changeable(changes, section, f"{where}.{section}.{key}")
        _require_changeable(self.profile.every, "experiments", f"{where}.every")
        for key in self.profile.only or ():
            pick(parameters.experiments, key, "experiment", f"{where}.only")
        for section, names in WRITTEN_OUT.items():
            for key, entry in getattr(parameters, section).items():
                if absent := [name for name in names if name not in entry]:
                    raise HohonetError(f"{section}.{key} must state its own `{absent[0]}`")

    def _check_references(self) -> None:
        for section, rows in (("experiments", self.experiments), ("reuses", self.reuses)):
            for key, row in rows.items():
                pick(self.datasets, row.data, "dataset", f"{section}.{key}.data")
                pick(self.tables, row.table, "table", f"{section}.{key}.table")
        for section, entries in (("datasets", self.datasets), ("tables", self.tables)):
            for key, entry in entries.items():
                pick(self.parameters.reports, entry.report, "report", f"{section}.{key}.report")
        for key in self.parameters.timed:
            pick(self.tables, key, "table", "timed")
        for key in self.parameters.figures:
            pick(self.datasets, key, "dataset", "figures")


def _require_changeable(changes: Values, section: str, where: str) -> None:
    if fixed := sorted({*WRITTEN_OUT.get(section, ()), "like"} & changes.keys()):
        raise HohonetError(f"{where}: a profile cannot change `{fixed[0]}`")


def _scaled(layers: Iterable[Layer]) -> Iterator[Values]:
    """A profile's budget of `steps` also holds for the templates laid over it, whose `epochs` are at full size."""
    budget = None
    for origin, layer in layers:
        recipe = layer.get("recipe")
        if isinstance(recipe, dict) and recipe.keys() & {"epochs", "steps"}:
            if origin == "template" and budget and "steps" not in recipe:
                layer = layer | {"recipe": recipe | {"steps": budget}}
            else:
                budget = recipe.get("steps") if origin == "profile" else None
        yield layer


def _lineage(entries: Mapping[str, Values], like: Any, kind: str) -> list[str]:
    """One name or a list of them, each once, and after the names of all that it is `like`."""
    names: dict[str, None] = {}

    def add(like: Any, heirs: Sequence[str]) -> None:
        for key in like if isinstance(like, list) else filter(None, [like]):
            entry = pick(entries, key, kind, str(PARAMS))
            if key in heirs:
                raise HohonetError(f"{kind} {key} is `like` itself")
            if len(heirs) >= MAX_DEPTH:
                raise HohonetError(f"{kind} {heirs[0]} begins a chain of more than {MAX_DEPTH} that are `like` another")
            if key not in names:
                add(entry.get("like"), [*heirs, key])
                names[key] = None

    add(like, ())
    return list(names)
