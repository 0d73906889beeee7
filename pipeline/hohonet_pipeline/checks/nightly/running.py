"""One run of the nightly, from its options to its summary: a check, or a new baseline. It needs no Prefect."""

import shutil
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from hohonet.errors import HohonetError
from hohonet.files import exclusive, write_text
from hohonet.git_ignore import ignore_in_git
from hohonet.inference.timing import YARDSTICK, medians
from hohonet.settings import Settings
from hohonet_pipeline.checks.nightly.checks import MIN_TIMING_ROUNDS, Checks, Job, Measures, cpu_model, stored_jobs
from hohonet_pipeline.checks.nightly.findings import TRIES, Cells, Finding, derived_seeds, speed_ranges
from hohonet_pipeline.checks.nightly.records import TIMED_NAME, Baseline, Fixtures, Folder, NightlyRun, summarise
from hohonet_pipeline.checks.nightly.setup import Setup, choose
from hohonet_pipeline.config.study import Study
from hohonet_pipeline.tracking.commit import current_commit

SEEDS = 8

Step = Callable[[str, Callable[[], Any]], Any]  # does a named piece of work, and returns its result
Speeds = dict[str, dict[str, float]]


class Request(Settings):
    """The options of `hohonet nightly`."""

    profile: str | None = None
    seed: NonNegativeInt | None = None
    accept: bool = False
    stored: bool = False
    experiments: tuple[str, ...] = ()

    def tonights_seed(self) -> int:
        return int(f"{datetime.now(UTC):%Y%m%d}") if self.seed is None else self.seed

    def rescores(self, study: Study) -> bool:
        return self.stored or study.profile.as_published

    def study(self) -> Study:
        """The profile's settings. Options that cannot work are refused here, before any time is spent."""
        study = Study(profile=self.profile)
        if self.rescores(study):
            if self.accept or self.experiments:
                raise HohonetError(
                    f"this run holds every row of the {study.name} profile to its stored scores, so it takes "
                    "neither --accept nor --experiment. `hohonet run` renews those scores"
                )
        elif self.accept:
            choose(study, self.experiments)
        elif self.experiments:
            raise HohonetError("the nightly checks the experiments of its baseline; --experiment goes with --accept")
        elif not (baseline := Folder(study.name).baseline).exists():
            raise HohonetError(
                f"there is no baseline at {baseline}. On code that you trust, run "
                f"`hohonet nightly --accept --profile {study.name}` once; later runs are held to that"
            )
        return study


def run_nightly(request: Request, step: Step = lambda _name, work: work()) -> NightlyRun:
    """Run the checks, or accept a baseline, and write the history and the summary. A regression raises no error."""
    study, seed = request.study(), request.tonights_seed()
    folder = Folder(study.name)
    with _in_use(folder):
        earlier, baseline = folder.recent_runs(), None
        if request.rescores(study):
            findings = _findings(stored_jobs(study, folder.work), step)
        elif request.accept:
            baseline = accept(choose(study, request.experiments), folder, seed, step)
            findings = Checks(baseline, folder).accepted()
        else:
            baseline = Baseline.read(folder.baseline)
            today = choose(study, list(baseline.setup.experiments))
            findings = _findings(Checks(baseline, folder).jobs(today, seed), step)
        run = NightlyRun(
            time=datetime.now(UTC),
            commit=current_commit(),
            yardstick=YARDSTICK,
            profile=study.name,
            kind="stored" if baseline is None else "accepted" if request.accept else "checked",
            seed=seed,
            cpu=cpu_model(),
            baseline=baseline.time if baseline else None,
            findings=tuple(findings),
        )
        run.write(folder.history / f"{run.name}.json")
        write_text(folder.summary, summarise(run, earlier))
    return run


def _findings(jobs: Iterable[Job], step: Step) -> Iterator[Finding]:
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
        # Neither a killed run's work nor an earlier run's summary may pass for tonight's.
        shutil.rmtree(folder.work, ignore_errors=True)
        folder.summary.unlink(missing_ok=True)
        try:
            yield
        finally:
            shutil.rmtree(folder.work, ignore_errors=True)


def accept(setup: Setup, folder: Folder, seed: int, step: Step) -> Baseline:
    """Measure a new baseline. The old one stands until the new one is whole."""
    fixtures = Fixtures(folder.work / "accepted")
    fixtures.root.mkdir(parents=True)
    measure, checkpoints, trainings, speeds = Measures(setup, fixtures, folder.work), {}, {}, {}
    for key in setup.datasets:
        step(f"data {key}", partial(measure.stages.prepare, key)).rename(fixtures.cache(key))
    for key in setup.experiments:
        trainings[key] = step(f"training {key}", partial(_train, measure, key, seed))
        np.savez_compressed(fixtures.batch(key), allow_pickle=False, **measure.batch(key))
        checkpoints[key] = step(f"checkpoint {key}", partial(measure.checkpoint, key))
        if setup.timing_rounds >= MIN_TIMING_ROUNDS:
            speeds[key] = medians([step(f"speed {key}", partial(measure.speed, key)) for _ in range(TRIES)])

    by_cpu = {}
    with suppress(FileNotFoundError, HohonetError):  # accepting is also the way out of a damaged baseline
        by_cpu = still_valid(Baseline.read(folder.baseline), setup, speeds)
    baseline = Baseline(
        time=datetime.now(UTC),
        commit=current_commit(),
        yardstick=YARDSTICK,
        setup=setup,
        checkpoints=checkpoints,
        trainings=trainings,
        speeds=by_cpu | {cpu_model(): speeds} if speeds else {},
    )
    _replace(folder, baseline, fixtures)
    return baseline


def still_valid(old: Baseline, setup: Setup, speeds: Speeds) -> dict[str, Speeds]:
    """The old speeds by CPU model, unless the yardstick or the work has changed, or this CPU shows its speed has."""
    changed = setup.changes_since(old.setup) or any(
        allowed.judge(speeds[key].get(work, np.nan)) != "passed"
        for key, ratios in old.speeds.get(cpu_model(), {}).items()
        for work, allowed in speed_ranges(ratios).items()
    )
    return {} if changed or old.yardstick != YARDSTICK else old.speeds


def _train(measure: Measures, key: str, seed: int) -> dict[str, list[float]]:
    """Each metric's values over the seeds. The last seed's network becomes the fixed checkpoint."""
    results = []
    for each in derived_seeds(seed, SEEDS, for_baseline=True):
        checkpoint, values = measure.training(key, each)
        checkpoint.replace(measure.fixtures.checkpoint(key))
        results.append(values)
    return {metric: [result[metric] for result in results] for metric in results[0]}


def _replace(folder: Folder, baseline: Baseline, measured: Fixtures) -> None:
    home = folder.fixtures(baseline).root
    home.parent.mkdir(exist_ok=True)
    measured.root.rename(home)
    baseline.write(folder.baseline)
    for earlier in home.parent.glob(TIMED_NAME):  # not a copy that the user put beside them
        if earlier.is_dir() and earlier != home:
            shutil.rmtree(earlier)
