"""The flow behind `hohonet run`."""

from collections.abc import Sequence
from contextvars import ContextVar

from prefect import flow

from hohonet.errors import HohonetError
from hohonet_pipeline.flows.artifacts import show_page
from hohonet_pipeline.flows.jobs import Job
from hohonet_pipeline.flows.ledger import Ledger
from hohonet_pipeline.flows.recovery import require_free_disk
from hohonet_pipeline.flows.schedule import Place, Schedule

# Ray pickles the flow and its parameters with every task, and DVC's books cannot be pickled.
_schedule: ContextVar[Schedule] = ContextVar("schedule")


def run_flow(ledger: Ledger, place: Place, name: str, targets: Sequence[str]) -> None:
    _schedule.set(Schedule(ledger, place, on_made=_show_table))
    flow(_pipeline, name="hohonet-run", flow_run_name=lambda: name, task_runner=place.task_runner())(list(targets))


def _pipeline(targets: list[str]) -> None:
    """The stale stages of dvc.yaml that the targets need, or all of them."""
    schedule = _schedule.get()
    try:
        schedule.run()
    finally:
        schedule.ledger.write()  # before Prefect winds up, for which Ctrl+C may leave no time
    if schedule.failures:
        require_free_disk()
        held = len(schedule.order) - len(schedule.done) - len(schedule.failures)
        causes = "".join(f"\n{stage}: {cause}" for stage, cause in schedule.failures.items())
        raise HohonetError(f"{len(schedule.failures)} of the stages failed, which held back {held} more.{causes}")


def _show_table(job: Job) -> None:
    if job.kind == "table":
        table = job.name.partition("@")[2]
        show_page(table, f"Table {table}", (job.outputs[0] / "README.md").read_text(encoding="utf-8"))
