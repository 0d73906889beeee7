"""The stages of dvc.yaml as Prefect tasks. All are submitted at once, and each starts after those that it needs."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.futures import PrefectConcurrentFuture, PrefectFuture
from prefect.states import Completed, State

from hohonet.errors import HohonetError, TransientError
from hohonet_pipeline.core.orphans import SECONDS_BETWEEN_KILLS
from hohonet_pipeline.flows.artifacts import show_page
from hohonet_pipeline.flows.graph import Graph, GraphThread
from hohonet_pipeline.flows.jobs import Job, Place, Room, Work

RETRY_DELAYS = [2, 60]

Body = Callable[[], State]  # what a task does once it is running


class Turn(PrefectFuture):
    """A task's argument that is ready once its stage has room. Prefect shows the task as pending until then.

    `await_turn` is called in the task's own thread, and gives the task's body.
    """

    def __init__(self, await_turn: Callable[[], Body | None]) -> None:
        self._await_turn, self._body = await_turn, Future[Body | None]()

    @property
    def task_run_id(self) -> Any:
        raise AttributeError("a turn is no task, so the graph has no edge to it")

    @property
    def state(self) -> State:
        return Completed(data=lambda: self.result()())  # so that an error of the wait fails the task

    def wait(self, timeout: float | None = None) -> None:
        try:
            self._body.set_result(self._await_turn())
        except TransientError as error:  # the wait happens once, so the task's retries would not mend it
            self._body.set_exception(HohonetError(str(error)))
        except Exception as error:
            self._body.set_exception(error)

    def result(self, timeout: float | None = None, raise_on_failure: bool = True) -> Any:
        return self._body.result(timeout)

    def add_done_callback(self, fn: Callable[[PrefectFuture], None]) -> None:
        self._body.add_done_callback(lambda _: fn(self))


@task(
    retries=len(RETRY_DELAYS),
    retry_delay_seconds=RETRY_DELAYS,
    retry_condition_fn=lambda _task, _run, state: isinstance(state.result(raise_on_failure=False), TransientError),
    cache_policy=NO_CACHE,  # DVC alone decides what is stale
    persist_result=False,
)
def stage(body: Body) -> State:
    """One stage of dvc.yaml. It ends as UpToDate, Restored, Completed or Failed; or NotReady, if held back."""
    return body()


def _error_of(state: State) -> BaseException | None:
    return state.result(raise_on_failure=False) if state.is_failed() or state.is_crashed() else None


class Tasks:
    """One task for each stage of `graph`, whose work is done in `place`."""

    def __init__(self, graph: Graph, place: Place) -> None:
        self.graph, self.place = graph, place
        self.thread, self.room = GraphThread(graph), Room(place.whole, graph.upstream)
        self.done: set[str] = set()
        self.failures: dict[str, str] = {}
        self.futures: dict[str, PrefectConcurrentFuture] = {}
        self.unfinished = set(graph.upstream)
        self.at_work: set[str] = set()

    def run(self) -> None:
        """Submit them all, and return when each has ended or been held back. Call it in a flow."""
        try:
            for name, upstream in self.graph.upstream.items():
                after = [self.futures[other] for other in upstream]
                named = stage.with_options(name=name, task_run_name=lambda name=name: name)
                self.futures[name] = named.submit(Turn(partial(self._await_turn, name, after)), wait_for=after)
                self.futures[name].add_done_callback(lambda _, name=name: self.thread.submit(self._end, name))
            while self.unfinished:
                self.thread.answer_one()
        finally:
            self.thread.close()
            self.room.close()
            while self.at_work:  # a thread may be just about to start its worker
                self.place.kill()
                time.sleep(SECONDS_BETWEEN_KILLS)

    def _await_turn(self, name: str, after: list[PrefectFuture]) -> Body | None:
        for future in after:
            future.wait()
        if not all(future.state.is_completed() for future in after):
            return None  # Prefect holds it back
        if not self.thread.call(self.graph.is_stale, name):
            return partial(self._complete, name, "UpToDate")
        job = self.thread.call(self.graph.job, name)
        self.room.enter(job, self.place.share(job))
        if self.thread.call(self.graph.restore, name):
            return partial(self._made, job, "Restored", "restored")
        with self._at_work(name):
            return partial(self._run, job, self.place.start(job), time.monotonic())

    def _run(self, job: Job, work: Work, began: float) -> State:
        logger = get_run_logger()

        def show(line: str) -> None:
            if job.kind != "not_run":
                print(f"  {job.name} | {line}\n", end="", flush=True)
            logger.info("%s", line)

        if (attempt := TaskRunContext.get().task_run.run_count) > 1:
            show(f"Attempt {attempt} of {len(RETRY_DELAYS) + 1}")
        with self._at_work(job.name):
            work(show)
        self.thread.call(self.graph.record, job.name)
        return self._made(job, "Completed", f"done in {time.monotonic() - began:.0f} s")

    @contextmanager
    def _at_work(self, name: str) -> Iterator[None]:
        self.at_work.add(name)
        try:
            self.thread.require_open()
            yield
        except TransientError:
            self.thread.require_open()  # a worker that the run itself killed is not tried again
            raise
        finally:
            self.at_work.remove(name)

    def _made(self, job: Job, state: str, how: str) -> State:
        if job.kind == "table":
            table = job.name.partition("@")[2]
            show_page(table, f"Table {table}", (job.outputs[0] / "README.md").read_text(encoding="utf-8"))
        completed = self._complete(job.name, state)
        if job.kind != "not_run":
            self._say(job.name, how)
        return completed

    def _complete(self, name: str, state: str) -> State:
        self.done.add(name)
        self.room.leave(name, is_done=True)
        return Completed(name=state)

    def _end(self, name: str) -> None:
        self.unfinished.remove(name)
        self.graph.running.discard(name)
        self.room.leave(name, is_done=False)
        ended = self.futures[name].wrapped_future  # it has an exception only if Prefect itself failed
        if error := ended.exception() or _error_of(ended.result()):
            self.failures[name] = str(error) or type(error).__name__
            self._say(name, "FAILED")

    def _say(self, name: str, what: str) -> None:
        print(f"[{len(self.done)}/{len(self.graph.upstream)}] {name} {what}\n", end="", flush=True)
