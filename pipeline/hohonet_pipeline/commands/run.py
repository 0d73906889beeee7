"""`hohonet run`."""

from typing import Annotated

import typer

from hohonet_pipeline.interrupts import stopping_on_ctrl_c

TARGETS = "Stages (train@hc), groups (prepare), tables (hohonet-2) or datasets (zind); by default all."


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
    name: Annotated[str | None, typer.Option(help="The run's name on Prefect's pages.")] = None,
) -> None:
    """Run the stale stages of dvc.yaml side by side, as a Prefect flow."""
    from hohonet.errors import HohonetError
    from hohonet_pipeline.flows.ledger import open_ledger
    from hohonet_pipeline.flows.server import prefect_session
    from hohonet_pipeline.flows.session import pipeline_session, point_to

    if remote and not ray:
        raise HohonetError("--remote carries data between Ray's nodes, so it needs --ray")
    if ray and (cores or memory):
        raise HohonetError("with --ray, each node states its own cores and memory in `ray start`")
    with pipeline_session(), open_ledger(targets or [], force) as ledger:
        if any(map(ledger.is_stale, ledger.upstream)):
            with prefect_session(must_be_shared=bool(ray)):
                from hohonet_pipeline.flows.cluster import Cluster
                from hohonet_pipeline.flows.machine import Machine
                from hohonet_pipeline.flows.pipeline import run_flow

                place = Cluster(ray, threads, remote) if ray else Machine(threads, cores, memory)
                run_flow(ledger, place, name or f"{ledger.profile}: {' '.join(targets or ['all'])}", targets or [])
        else:
            typer.echo("Everything is up to date.")
        point_to(ledger.pages())
