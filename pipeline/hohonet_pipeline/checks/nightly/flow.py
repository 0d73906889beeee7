"""A night as a Prefect flow, with one task for each check, and its schedule."""

from collections.abc import Callable
from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from hohonet.errors import HohonetError
from hohonet_pipeline.checks.nightly.night import run_night
from hohonet_pipeline.checks.nightly.records import Folder
from hohonet_pipeline.checks.nightly.request import Request
from hohonet_pipeline.checks.nightly.summary import tally
from hohonet_pipeline.flows.artifacts import show_page


def _run_name() -> str:
    request = Request.model_validate(flow_run.parameters["request"])
    return f"nightly {request.profile}: {'accept' if request.accept else f'seed {request.tonights_seed()}'}"


@flow(name="hohonet-nightly", flow_run_name=_run_name, persist_result=False)
def nightly(request: Request) -> None:
    """Compute everything again, and hold it to the baseline. The summary is among the run's artifacts."""
    night = run_night(request, _as_task)
    summary = Folder(night.profile).summary
    show_page(f"nightly-{night.profile}", f"Nightly: {night.outcome}", summary.read_text(encoding="utf-8"))
    verdict = f"{tally(night)}. See {summary}"
    if night.failures:
        raise HohonetError(f"the night failed: {verdict}" + "".join(f"\n  {finding}" for finding in night.failures))
    print(f"{'Accepted a new baseline' if request.accept else 'The night passed'}: {verdict}")


def _as_task(name: str, work: Callable[[], Any]) -> Any:
    print(name, flush=True)
    return task(lambda: work(), name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)()


def serve(request: Request, cron: str) -> None:
    """Until it is stopped. Each night has a process of its own, so it runs the code as it then is."""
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
