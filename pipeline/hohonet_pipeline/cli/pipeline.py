"""The commands that set up and run the pipeline. Each imports its work late, so that `--help` is quick."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from hohonet_pipeline.flows.interrupts import call_aside, stopping_on_ctrl_c

DATASET_HELP = "a name from docs/datasets.md, such as zind, or your own."

TARGETS = "Stages (train@hc), groups (prepare), tables (hohonet-2) or datasets (zind); by default all."

EXPERIMENTS = "Keys of params.yaml; by default all, in every profile."


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")]) -> None:
    """Make a workspace in which `dvc repro` runs. Or bring one up to date, keeping your edits."""
    from hohonet_pipeline.core.workspace import is_workspace, make_workspace, update_workspace

    if is_workspace(folder):
        changed = f"Updated {', '.join(names)}; commit that. " if (names := update_workspace(folder)) else ""
        typer.echo(f"{changed}{folder} is up to date, and its settings and results are unchanged.")
    else:
        make_workspace(folder)
        typer.echo(f"Made {folder}. Next: cd {shlex.quote(str(folder))} && hohonet run")


def doctor(
    profile: Annotated[str | None, typer.Option(help="By default the one that params.yaml picks.")] = None,
    measure: Annotated[bool, typer.Option("--measure", help="Run a few steps of each network.")] = False,
) -> None:
    """Say what is missing for a profile, and the disk, memory and time that it will take."""
    from itertools import chain

    from hohonet.errors import HohonetError
    from hohonet_pipeline.checks import doctor as measuring
    from hohonet_pipeline.checks.doctor import diagnose
    from hohonet_pipeline.config.study import Study

    study, problems = Study(profile=profile), 0
    for finding in chain(diagnose(study, estimate_time=not measure), measuring.measure(study) if measure else ()):
        typer.echo(f"{'MISSING' if finding.is_problem else 'ok':8}{finding.text}")
        problems += finding.is_problem
    if problems:
        raise HohonetError(f"{problems} missing. A table whose dataset is not set will say 'not run'")


def source(
    dataset: Annotated[str | None, typer.Argument(help=DATASET_HELP)] = None,
    path: Annotated[str | None, typer.Argument(help="A copy that you have. It is never changed.")] = None,
    download: Annotated[bool, typer.Option("--download", help="Let the pipeline download it.")] = False,
    accept_terms: Annotated[bool, typer.Option("--accept-terms", help="You have accepted its terms of use.")] = False,
    into: Annotated[str | None, typer.Option(help="The folder to download into.")] = None,
    houses: Annotated[str | None, typer.Option(help="Only these houses or homes, with commas between.")] = None,
    areas: Annotated[str | None, typer.Option(help="Only these areas of Stanford2D3D, such as 3,5a.")] = None,
    share: Annotated[float | None, typer.Option(help="Only this share of ZInD's homes, such as 0.1.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Drop the subset.")] = False,
    official_pairs: Annotated[bool | None, typer.Option(help="Fetch PSMNet's pair files for ZInD.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget its settings. Its data and results stay.")] = False,
) -> None:
    """Say where a dataset is, or that it may be downloaded. With no option, show its settings.

    With no dataset, show them all.
    """
    from hohonet.errors import HohonetError
    from hohonet_pipeline.config.study import Study
    from hohonet_pipeline.sources.fetch import missing
    from hohonet_pipeline.sources.settings import (
        SOURCES,
        canonical_name,
        change_source,
        clear_source,
        read_sources,
        show_source,
    )

    given: dict[str, object] = {"download": download or None, "accept_terms": accept_terms or None}
    given |= {"path": path, "into": into, "houses": houses, "areas": areas, "share": share}
    given |= {"official_pairs": official_pairs}
    changes = {key: value for key, value in given.items() if value is not None}
    workspace, study = Path(), Study()
    if dataset is None:
        if changes or whole or clear:
            raise HohonetError(f"name the dataset: {DATASET_HELP}")
        shown = "".join(show_source(workspace, name) for name in read_sources(workspace))
        typer.echo(shown or "No dataset is set. Run `hohonet source DATASET PATH`\n", nl=False)
        return
    if "/" in dataset:
        raise HohonetError(f"name the dataset before its path: {DATASET_HELP}")
    name = canonical_name(dataset)
    if clear and (changes or whole):
        raise HohonetError("--clear goes with no path and no other option")
    if clear:
        clear_source(workspace, name)
        typer.echo(f"{name} is no longer in {SOURCES}")
        return
    if changes or whole:
        change_source(workspace, name, changes, whole)
    typer.echo(show_source(workspace, name), nl=False)
    for step in (steps := missing(workspace, name)):
        typer.echo(f"To do: {step}")
    real = {
        key for key, data in study.datasets.items() if data.origin == "real" and name == (data.source or data.format)
    }
    tables = dict.fromkeys(row.table for row in study.rows.values() if row.data in real)
    if not tables:
        typer.echo(f"No table of the {study.name} profile reads it; see `datasets` in params.yaml")
    elif not steps:
        typer.echo(f"Next, for its tables in the {study.name} profile: hohonet run {' '.join(tables)}")


@stopping_on_ctrl_c()
def run(
    targets: Annotated[list[str] | None, typer.Argument(help=TARGETS, show_default=False)] = None,
    force: Annotated[bool, typer.Option("--force", help="Run the targets themselves even if up to date.")] = False,
    threads: Annotated[
        int | None, typer.Option(min=1, envvar="OMP_NUM_THREADS", help="For each training or scoring.")
    ] = None,
    cores: Annotated[int | None, typer.Option(min=1, help="To use in all; by default every one.")] = None,
    memory: Annotated[float | None, typer.Option(min=1, help="GB to use in all; by default what is free.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster's, or auto.")] = None,
    remote: Annotated[str | None, typer.Option(help="A DVC remote, for Ray nodes without this folder.")] = None,
    name: Annotated[str | None, typer.Option(help="The run's or the deployment's name on Prefect's pages.")] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Wait for runs started from Prefect's pages, with these as defaults.")
    ] = False,
) -> None:
    """Run the stale stages of dvc.yaml side by side, as a Prefect flow."""
    from hohonet.errors import HohonetError
    from hohonet_pipeline.flows.graph import open_graph
    from hohonet_pipeline.flows.jobs import check_place
    from hohonet_pipeline.flows.server import has_shared_server, prefect_session
    from hohonet_pipeline.flows.session import log_kept_runs, pipeline_session, point_to

    check_place(cores, memory, ray, remote)
    if serve and not has_shared_server():
        raise HohonetError("--serve needs a lasting server: run `prefect server start`, and set PREFECT_API_URL")
    with pipeline_session(publish=False), open_graph(targets or [], force) as graph:
        if not serve and not any(map(graph.is_stale, graph.upstream)):
            typer.echo("Everything is up to date.")
            point_to(graph.pages())
            log_kept_runs()
            return
    parameters: dict[str, object] = {"targets": targets or [], "force": force, "threads": threads}
    parameters |= {"cores": cores, "memory": memory, "ray": ray, "remote": remote}
    with prefect_session():
        from hohonet_pipeline.flows import pipeline as flows

        if serve:
            flows.serve(name or Path.cwd().name, parameters)
        else:
            title = name or f"{graph.profile}: {' '.join(targets or ['all'])}"
            flows.pipeline.with_options(flow_run_name=lambda: title)(**parameters)


@stopping_on_ctrl_c()
def repro(targets: Annotated[list[str] | None, typer.Argument(help=TARGETS, show_default=False)] = None) -> None:
    """`dvc repro`, after mending whatever a killed run left of DVC's own files."""
    from dvc.cli import main as dvc

    from hohonet_pipeline.flows.graph import open_graph
    from hohonet_pipeline.flows.session import pipeline_session, point_to, require_free_disk

    with pipeline_session():
        with open_graph(targets or [], force=False) as graph:
            stages, pages = graph.targets if targets else [], graph.pages()
        if status := call_aside(lambda: dvc(["repro", *stages])):
            require_free_disk()
            raise typer.Exit(status)
        point_to(pages)


def keep(
    experiments: Annotated[list[str] | None, typer.Argument(help=EXPERIMENTS, show_default=False)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be kept.")] = False,
) -> None:
    """Keep the existing trainings under the present code, after an upgrade or a harmless edit.

    You vouch that the change would not alter them, and `hohonet lineage` says that you did.
    """
    from hohonet_pipeline.flows.session import sole_run
    from hohonet_pipeline.resolve.trainings import keep_trainings

    with sole_run():
        lines = list(keep_trainings(experiments or [], dry_run))
    if not lines:
        typer.echo("No stored training was made by other code, so there is nothing to keep.")
    elif dry_run:
        typer.echo("\n".join(["Would keep:", *lines]))
    else:
        typer.echo("\n".join(["Kept:", *lines, "Now run `dvc repro` or `hohonet run`. It scores these anew."]))


def prune(
    experiments: Annotated[list[str] | None, typer.Argument(help=EXPERIMENTS, show_default=False)] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete the stored trainings that neither params.yaml nor the present results use. It lists them and asks."""
    from hohonet_pipeline.flows.session import sole_run
    from hohonet_pipeline.resolve.trainings import unused_trainings

    with sole_run():
        unused = list(unused_trainings(experiments or []))
        typer.echo("\n".join(map(str, unused)) or "Every stored training is in use.")
        if unused and (yes or typer.confirm(f"Delete these {len(unused)}?", abort=True)):
            for training in unused:
                training.delete()
            typer.echo("Deleted. DVC's cache may still hold their checkpoints, until `dvc gc`.")


def resolve() -> None:
    """Check params.yaml and write each stage's plan. DVC runs this first."""
    from hohonet_pipeline.core import orphans
    from hohonet_pipeline.resolve import remembering

    remembering.resolve(anew=bool(orphans.forced_at()))


def stage(
    plan: Annotated[Path, typer.Argument(help="A file under data/PROFILE/plan.")],
    forced_at: Annotated[float | None, typer.Option(help="Reuse no training that ended before this Unix time.")] = None,
) -> None:
    """Run one stage from its plan. DVC runs this for every other stage."""
    from hohonet_pipeline.core import orphans
    from hohonet_pipeline.core.orphans import end_with_starter
    from hohonet_pipeline.stages.runner import run_stage

    if "DVC_STAGE" in os.environ:
        end_with_starter()
    run_stage(plan, forced_at or orphans.forced_at())
