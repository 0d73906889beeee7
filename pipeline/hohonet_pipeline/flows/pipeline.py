"""The flow behind `hohonet run`, and its deployment."""

import sys
from contextlib import closing, nullcontext
from typing import Annotated, Any

from prefect import flow
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.types.entrypoint import EntrypointType
from pydantic import Field

from hohonet.errors import HohonetError
from hohonet_pipeline.flows.cluster import Cluster
from hohonet_pipeline.flows.graph import open_graph
from hohonet_pipeline.flows.jobs import check_place
from hohonet_pipeline.flows.machine import Machine
from hohonet_pipeline.flows.session import pipeline_session, point_to, require_free_disk
from hohonet_pipeline.flows.tasks import Tasks


# Each task has a thread, even while it waits: Prefect knows of a task only once it has one.
@flow(name="hohonet-run", task_runner=ThreadPoolTaskRunner(max_workers=sys.maxsize), persist_result=False)
def pipeline(
    targets: list[str] | None = None,
    force: bool = False,
    threads: Annotated[int, Field(ge=1)] | None = None,
    cores: Annotated[int, Field(ge=1)] | None = None,
    memory: Annotated[float, Field(ge=1)] | None = None,
    ray: str | None = None,
    remote: str | None = None,
) -> None:
    """Bring the stages of dvc.yaml up to date, in the current folder.

    Args:
        targets: Stages (train@hc), groups (prepare), tables (hohonet-2) or datasets (zind); by default all.
        force: Run the targets themselves even if up to date.
        threads: For each training or scoring.
        cores: To use in all; by default every one.
        memory: GB to use in all; by default what is free.
        ray: A Ray cluster's address, or auto.
        remote: A DVC remote, for Ray nodes without this folder.
    """
    check_place(cores, memory, ray, remote)
    with pipeline_session(), open_graph(targets or [], force) as graph:
        with closing(Cluster(ray, threads, remote)) if ray else nullcontext(Machine(threads, cores, memory)) as place:
            tasks = Tasks(graph, place)
            try:
                tasks.run()
            finally:
                graph.write()  # before Ray winds up, for which Ctrl+C may leave no time
        if len(tasks.done) < len(graph.upstream):
            require_free_disk()
            held = len(graph.upstream) - len(tasks.done) - len(tasks.failures)
            causes = "".join(f"\n{stage}: {cause}" for stage, cause in tasks.failures.items())
            raise HohonetError(f"{len(tasks.failures)} of the stages failed, which held back {held} more.{causes}")
        point_to(graph.pages())


def serve(name: str, defaults: dict[str, Any]) -> None:
    """Deploy the flow, and run what is started from Prefect's pages, one run at a time, until this is stopped."""
    if set(name) & set("/%&><"):
        raise HohonetError(f"Prefect allows none of / % & > < in a deployment's name; give --name in place of '{name}'")
    pipeline.serve(name=name, parameters=defaults, limit=1, entrypoint_type=EntrypointType.MODULE_PATH)
