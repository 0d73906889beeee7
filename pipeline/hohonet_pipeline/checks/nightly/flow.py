"""The nightly as a Prefect flow, with one task for each check, and its schedule."""

from collections.abc import Callable
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from hohonet.errors import HohonetError
from hohonet_pipeline.checks.nightly.records import Folder, tally
from hohonet_pipeline.checks.nightly.running import Request, run_nightly
from hohonet_pipeline.flows.artifacts import show_page


def _run_name() -> str:
    request = Request.model_validate(flow_run.parameters["request"])
    return f"nightly {request.profile}: {'accept' if request.accept else f'seed {request.tonights_seed()}'}"


@flow(name="hohonet-nightly", flow_run_name=_run_name, persist_result=False)
def nightly(request: Request) -> None:
    """Compute everything again, and hold it to the baseline. The summary is among the run's artifacts."""
    run = run_nightly(request, _as_task)
    summary = Folder(run.profile).summary
    show_page(f"nightly-{run.profile}", f"Nightly: {run.outcome}", summary.read_text(encoding="utf-8"))
    verdict = f"{tally(run)}. See {summary}"
    if run.failures:
        raise HohonetError(f"the nightly failed: {verdict}" + "".join(f"\n  {finding}" for finding in run.failures))
    print(f"{'Accepted a new baseline' if request.accept else 'The nightly passed'}: {verdict}")


def _as_task(name: str, work: Callable[[], Any]) -> Any:
    print(name, flush=True)
    return task(lambda: work(), name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)()


def serve(request: Request, cron: str) -> None:
    """Run the flow on a schedule until this is stopped. Each run has a process of its own, and so fresh code."""
    try:
        schedule = Cron(cron, timezone="UTC")
    except ValueError:
        raise HohonetError(f"--serve takes a cron line in quotes, such as '0 2 * * *', not '{cron}'") from None
    nightly.serve(
        name=request.profile,
        schedule=schedule,
        parameters={"request": request.model_dump(mode="json")},
        limit=1,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
