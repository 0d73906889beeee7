"""One night, from its options to its summary. It needs no Prefect."""

import shutil
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

from hohonet.errors import HohonetError
from hohonet.files import exclusive, write_text
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.checks.nightly.accepting import Step, accept
from hohonet_pipeline.checks.nightly.checks import Checks, Job
from hohonet_pipeline.checks.nightly.findings import Cells, Finding
from hohonet_pipeline.checks.nightly.records import Baseline, Folder, Night
from hohonet_pipeline.checks.nightly.request import Request
from hohonet_pipeline.checks.nightly.speed import cpu_model
from hohonet_pipeline.checks.nightly.stored import stored_jobs
from hohonet_pipeline.checks.nightly.subjects import choose
from hohonet_pipeline.checks.nightly.summary import summarise
from hohonet_pipeline.tracking.publishing import current_commit


def directly(_name: str, work: Callable[[], Any]) -> Any:
    return work()


def run_night(request: Request, step: Step = directly) -> Night:
    """A regression is not an error here: it is among the night's `failures`."""
    study, seed = request.study(), request.tonights_seed()
    folder = Folder(study.name)
    with _in_use(folder):
        earlier, baseline = folder.recent_nights(), None
        if request.rescores(study):
            findings = _run(stored_jobs(study, folder.work), step)
        elif request.accept:
            baseline = accept(choose(study, request.experiments), folder, seed, step)
            findings = Checks(baseline, folder.fixtures(baseline)).accepted()
        else:
            baseline = Baseline.read(folder.baseline)
            today = choose(study, list(baseline.setup.experiments))
            findings = _run(Checks(baseline, folder.fixtures(baseline)).jobs(today, seed, folder.work), step)
        night = Night(
            time=datetime.now(UTC),
            commit=current_commit(),
            profile=study.name,
            kind="stored" if baseline is None else "accepted" if request.accept else "checked",
            seed=seed,
            cpu=cpu_model(),
            baseline=baseline.time if baseline else None,
            findings=tuple(findings),
        )
        folder.add(night)
        write_text(folder.summary, summarise(night, earlier))
    return night


def _run(jobs: Iterable[Job], step: Step) -> Iterator[Finding]:
    for cells, check in jobs:
        yield from step(f"{cells.check} {cells.row}".strip(), partial(_attempt, check, cells))


def _attempt(check: Callable[[Cells], list[Finding]], cells: Cells) -> list[Finding]:
    """A check that cannot finish has failed, and the others still run."""
    try:
        return check(cells)
    except (HohonetError, OSError) as error:
        return [cells.remark("failed", str(error))]
    except Exception as error:
        traceback.print_exc()
        return [cells.remark("failed", f"{type(error).__name__}: {error}")]


@contextmanager
def _in_use(folder: Folder) -> Iterator[None]:
    ignore_in_git(folder.root.parent, [folder.root.name])
    with exclusive(folder.lock, "`hohonet nightly` is already running in this folder"):
        # Neither a killed night's work nor an earlier night's summary may pass for tonight's.
        shutil.rmtree(folder.work, ignore_errors=True)
        folder.summary.unlink(missing_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(folder.work, ignore_errors=True)
