"""Computing a row anew from its cache. `dvc repro` would restore it, and with `--force` prepare the data again too."""

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from hohonet.errors import HohonetError
from hohonet_pipeline.checks.lineage.currency import datasets_of, plans_of
from hohonet_pipeline.checks.lineage.finding import Traced, current_profile
from hohonet_pipeline.flows.session import pipeline_session

ANEW = ("--force", "--single-item")


def remake(traced: Traced) -> None:
    table, profile = traced.table["table"], traced.table["profile"]
    if profile != current_profile():
        raise HohonetError(f"set `profile: {profile}` in params.yaml to remake one of its numbers")
    stages = [stage for stage in plans_of(traced) if stage.startswith(("train@", "score@", "rescore@", "speed@"))]
    with pipeline_session():
        _repro(*(f"prepare@{key}" for key in datasets_of(traced)))
        _repro(*ANEW, *stages)
        _repro(f"log@{table}")
        # Any other table that is absent would have to be trained for.
        if _has_every_part(traced):
            _repro("--single-item", f"report@{traced.table['report']}")


def differences(before: Traced, after: Traced) -> Iterator[str]:
    old = {(cell["protocol"], cell["stratum"], cell["metric"]): cell["value"] for cell in before.cells}
    for cell in after.cells:
        name = (cell["protocol"], cell["stratum"], cell["metric"])
        was = "new" if name not in old else "as before" if old[name] == cell["value"] else f"was {old[name]:g}"
        yield f"{' '.join(name)}: {cell['value']:g}, {was}"


def _has_every_part(traced: Traced) -> bool:
    plan = json.loads(traced.places.plan("report", traced.table["report"]).read_bytes())["plan"]
    return all(Path(part).exists() for part in (*plan["tables"].values(), *plan["figures"], *plan["datasets"].values()))


def _repro(*arguments: str) -> None:
    """Stages call `hohonet`, so they are given the one that is running. Their output leaves stdout to the answer."""
    command = ["dvc", "repro", *arguments]
    print("$", *command, file=sys.stderr, flush=True)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    done = subprocess.run([sys.executable, "-m", *command], stdout=sys.stderr, env=os.environ | {"PATH": path})
    if done.returncode:
        raise HohonetError(f"`{' '.join(command)}` failed; see above")
