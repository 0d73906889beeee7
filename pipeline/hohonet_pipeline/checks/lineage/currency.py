"""Whether what a record names is here, and whether the pipeline would make the same today, in the same environment."""

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hohonet.data.source import Source
from hohonet.files import digest, sha256, write_json
from hohonet_pipeline.checks.lineage.finding import PARAMS, Traced, Values, records
from hohonet_pipeline.core.environment import VERSION, versions
from hohonet_pipeline.core.fingerprints import changed_files
from hohonet_pipeline.core.yaml_text import parse_yaml
from hohonet_pipeline.sources.manifest import describe
from hohonet_pipeline.sources.state import fingerprint

HERE, ABSENT, OTHER = "here", "not pulled", "differs"
LOCK = Path("dvc.lock")

REMEMBERED = Path("data/.environment.json")
SETTINGS = ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "ONEDNN_MAX_CPU_ISA", "ATEN_CPU_CAPABILITY")
_ASK = """
import json
from hohonet.devices import pick_device, pick_dtype
from hohonet_pipeline.core.environment import environment
print(json.dumps(environment(pick_device(), pick_dtype("auto", pick_device()))))
"""


def file_state(file: Values) -> str:
    path = Path(file["path"])
    return ABSENT if not path.is_file() else HERE if sha256(path) == file["sha256"] else OTHER


def field_state(path: Path, field: str, expected: str | None) -> str:
    """Of a cache or a manifest, by the digest that it states."""
    return ABSENT if not path.is_file() else HERE if expected in (None, _load(path).get(field)) else OTHER


def datasets_of(traced: Traced) -> list[str]:
    return list(dict.fromkeys(data["key"] for data in (traced.row["trained_on"], traced.row["scored_on"]) if data))


def plans_of(traced: Traced) -> dict[str, Path]:
    """The plan of every stage that leads to these cells, by the stage's name in DVC."""
    row, table, plan = traced.row, traced.table["table"], traced.places.plan
    stages = [(stage, key) for key in datasets_of(traced) for stage in ("source", "prepare")]
    plans = {f"{stage}@{key}": plan(stage, key) for stage, key in [*stages, ("train", row["experiment"])]}
    plans[f"{'score' if row['key'] == row['experiment'] else 'rescore'}@{row['key']}"] = plan("score", row["key"])
    plans = plans if traced.has_scores else {}
    plans |= {f"speed@{table}": plan("speed", table)} if traced.has_speeds else {}
    return plans | {f"table@{table}": plan("table", table)}


def why_stale(traced: Traced) -> Iterator[str]:
    """This asks dvc.lock: `dvc status` waits for a running pipeline, and calls all stale where plans are absent."""
    for folder, other in records(traced.table["profile"]):
        if other["table"] == traced.table["table"] and _runs_of(other) != _runs_of(traced.table):
            yield f"{folder} is from another run of this table"
    lock = _lock(traced)
    if lock and _md5(PARAMS) not in lock:
        yield f"{PARAMS} has changed; `dvc repro resolve` shows whether that bears on this row"
    stages = defaultdict(list)
    for stage, path in plans_of(traced).items():
        is_given = stage.startswith("train@") and traced.row["kind"] == "predictions"
        for reason in _changes(stage, path, lock) if path.is_file() and not is_given else ():
            stages[reason].append(stage)
    yield from (f"{', '.join(names)}: {reason}" for reason, names in stages.items())


def why_unchecked(traced: Traced) -> Iterator[str]:
    if not _lock(traced):
        yield f"the parameters, since {LOCK} does not describe the {traced.table['profile']} profile"
    if not all(path.is_file() for path in plans_of(traced).values()):
        yield "the code, since the plans are absent; `dvc repro resolve` writes them"


def _runs_of(table: Values) -> list[str | None]:
    return [row.get("run", {}).get("key") for row in table["rows"]]


def _changes(stage: str, path: Path, lock: str) -> Iterator[str]:
    file = _load(path)
    if "not_run" in file:
        yield "it is now planned as not run"
    if "not_run" in file or file["plan"].get("content") is not None:
        return
    plan = file["plan"]
    yield from (f"{file} has changed since this stage was planned" for file in changed_files(file["code"])[:1])
    if lock and not _is_locked(stage, path, lock):
        yield "its settings, code or data have changed since it ran"
    if plan.get("settings") and fingerprint(Path(), plan["source"]) not in (None, plan["settings"]):
        yield f"the files or settings of {plan['source']} have changed; the next run looks at them again"
    for name, checksum in plan.get("weights", {}).values():
        if file_state({"path": name, "sha256": checksum}) == OTHER:
            yield f"{name} has changed"
    if (given := plan.get("predictions")) and Path(given[0]).is_dir():
        yield from [f"{given[0]} has changed"] * (describe(Source(Path(given[0])), memo=None)["sha256"] != given[2])


def _is_locked(stage: str, plan: Path, lock: str) -> bool:
    """Whether the stage last ran from this plan. Only its own lines are parsed, since all would take seconds."""
    lines = re.search(rf"^  {re.escape(stage)}:\n(?:   .*\n)+", lock, re.MULTILINE)
    ran = parse_yaml(lines[0], LOCK)[stage] if lines else {}
    if params := ran.get("params", {}).get(plan.as_posix()):
        return params.items() <= _load(plan).items()
    return any(dep.get("md5") == _md5(plan) for dep in ran.get("deps", ()))


def _lock(traced: Traced) -> str:
    """Its text, if it is of this profile."""
    lock = LOCK.read_text(encoding="utf-8") if LOCK.is_file() else ""
    return lock if f"{traced.places.root.as_posix()}/plan" in lock else ""


def _md5(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()


def _load(path: Path) -> Values:
    values: Values = json.loads(path.read_bytes())
    return values


def differences(recorded: dict[str, str], picks_precision: bool) -> Iterator[str]:
    """Such as `torch 2.11.0, now 2.14.1`. Precision is compared only if the hardware picked it."""
    now = _today() if "device" in recorded else versions()
    for name, then in recorded.items():
        if then != now.get(name) and (name != "precision" or picks_precision):
            yield f"{name.removeprefix(VERSION)} {then}, now {now.get(name, 'not installed')}"


@cache
def _today() -> dict[str, str]:
    """Only torch knows the device, and it takes seconds to load. So it is asked once for each machine and setting."""
    key = digest([platform.node(), os.cpu_count(), versions(), [os.environ.get(name) for name in SETTINGS]])
    known = json.loads(REMEMBERED.read_bytes()) if REMEMBERED.is_file() else {}
    if key not in known:
        known[key] = json.loads(subprocess.check_output([sys.executable, "-Pc", _ASK]))
        if os.access(REMEMBERED.parent, os.W_OK):
            write_json(REMEMBERED, known)
    return dict(known[key])
