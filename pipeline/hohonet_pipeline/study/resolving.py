"""The first stage: write every other stage's plan."""

import shutil
from pathlib import Path

from hohonet.files import write_json
from hohonet_pipeline import fingerprints
from hohonet_pipeline.lineage.record import RECORD
from hohonet_pipeline.reads import with_noted
from hohonet_pipeline.store import Store
from hohonet_pipeline.study.envelope import Envelope
from hohonet_pipeline.study.loading import Study
from hohonet_pipeline.study.planning import Planner
from hohonet_pipeline.workspace import is_workspace, require_own_code


def write_plans() -> tuple[dict[Path, Envelope], list[Path]]:
    """Returns the plans by their files, and the given weights and predictions that were read for them."""
    if is_workspace(Path()):
        require_own_code(Path())
    fingerprints.forget()
    planner = Planner(Study())
    plans, places = planner.plans(), planner.places
    for path, plan in plans.items():
        if "code" in plan:
            plan["code"] = with_noted(f"{path.parent.name}/{path.stem}", plan["code"])
        write_json(path, plan)
    _remove_orphans(planner)
    for key in planner.experiments:  # before DVC deletes the outputs of any that this makes stale
        Store(places.store(key)).take_in(places.trained(key)["models"], places.trained(key)["runs"])
    idle = sum("not_run" in plan for plan in plans.values())
    print(f"Planned {len(plans)} stages of the {planner.study.name} profile; {idle} have nothing to run on.")
    return plans, [path for experiment in planner.experiments.values() for path in experiment.given]


def _remove_orphans(planner: Planner) -> None:
    """A row or a table that was renamed or moved would stay among its old table's or report's inputs."""
    places, tables = planner.places, planner.study.tables
    wanted = {planned.row.scores for planned in planner.rows.values()}
    wanted |= {places.part(table.report, key) for key, table in tables.items()}
    scores = [folder for folder in places.root.glob("scores/*/*") if folder.is_dir()]
    for folder in {*scores, *(record.parent for record in places.root.glob(f"parts/*/*/{RECORD}"))} - wanted:
        shutil.rmtree(folder)
