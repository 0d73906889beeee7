"""Running jobs on a Ray cluster.

Trainings and scorings go to any node. The rest stay on this one, which has the raw data and the run's books.
"""

import os
import socket
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prefect.futures import PrefectFuture

from hohonet.errors import HohonetError
from hohonet.files import write_text
from hohonet_pipeline.core.process import QUIET
from hohonet_pipeline.flows import transport
from hohonet_pipeline.flows.jobs import Job, Resources, needs
from hohonet_pipeline.flows.machine import job_environment
from hohonet_pipeline.flows.recovery import SCRATCH
from hohonet_pipeline.flows.schedule import Steps
from hohonet_pipeline.flows.server import SETTINGS
from hohonet_pipeline.flows.stage_task import stage_task
from hohonet_pipeline.flows.transport import Carrier
from hohonet_pipeline.flows.worker import execute, kill_workers

TOKEN = SCRATCH / "hohonet-run"
PASSED_ON = ("HOHONET_", "MLFLOW_")
NODE_WORKSPACE = "HOHONET_WORKSPACE"
TRIES_AFTER_A_LOST_NODE = 3


@dataclass(frozen=True)
class OnNode:
    """A job's work, as a node does it. A node that can read this run's token shares its folder."""

    root: Path
    token: str
    environment: dict[str, str]
    remote: str | None
    inputs: dict[Path, str]

    def __call__(self, job: Job, on_line: Callable[[str], None]) -> dict[Path, str]:
        root = Path(os.environ.get(NODE_WORKSPACE, self.root))
        if (root / TOKEN).is_file() and (root / TOKEN).read_text() == self.token:
            execute(job, root, self.environment, on_line)
            return {}
        if not self.remote:
            raise HohonetError(f"{socket.gethostname()} does not share {self.root}; mount it there, or pass --remote")
        transport.receive(root, self.remote, self.inputs)
        execute(job, root, self.environment, on_line)
        return transport.send(root, self.remote, job.outputs)


class Cluster:
    def __init__(self, address: str, threads: int | None, remote: str | None) -> None:
        try:
            import prefect_ray  # noqa: F401
            import ray
        except ImportError:
            raise HohonetError("--ray needs the `cluster` extra: pip install prefect-ray") from None
        if address.startswith("ray://"):
            raise HohonetError("this machine must be one of the cluster's nodes: give --ray its HEAD:PORT, or auto")
        self.threads, self.remote, self.root, self.token = threads, remote, Path.cwd(), uuid.uuid4().hex
        if remote:
            transport.send(self.root, remote, [])  # a wrong name is better known now
        try:
            ray.init(address, runtime_env={"env_vars": QUIET | SETTINGS}, logging_level="ERROR")
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise HohonetError(f"could not join the Ray cluster at {address}: {error}") from None
        self.here = ray.get_runtime_context().get_node_id()
        self.nodes = {node["NodeID"]: _resources(node["Resources"]) for node in ray.nodes() if node["Alive"]}
        if not self.nodes[self.here].cores:
            raise HohonetError("this node prepares the data and builds the tables, so start it with at least one CPU")
        self.sender, self.receiver = Carrier(), Carrier()
        write_text(TOKEN, self.token)

    def task_runner(self) -> Any:
        from prefect_ray import RayTaskRunner

        return RayTaskRunner()

    def has_room(self, job: Job) -> bool:
        return True  # Ray keeps the queue

    def steps(self, job: Job, after: Sequence[PrefectFuture]) -> Steps:
        inputs: dict[Path, str] = {}
        if self.remote and _travels(job):
            inputs = yield from self.sender.carry(transport.send, self.root, self.remote, job.inputs)
        yield (task := self._submit(job, inputs, after))
        if outputs := task.result():
            assert self.remote
            yield from self.receiver.carry(transport.receive, self.root, self.remote, outputs)

    def _submit(self, job: Job, inputs: dict[Path, str], after: Sequence[PrefectFuture]) -> PrefectFuture:
        from prefect_ray.context import remote_options
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        resources = needs(job, self._smallest_node() if _travels(job) else self.nodes[self.here], self.threads)
        environment = _passed_on(job) | job_environment(job, resources, self.threads)
        environment |= {} if resources.gpus else {"CUDA_VISIBLE_DEVICES": ""}
        with remote_options(
            num_cpus=resources.cores,
            num_gpus=resources.gpus,
            memory=int(resources.memory),
            max_retries=TRIES_AFTER_A_LOST_NODE,
            scheduling_strategy="DEFAULT" if _travels(job) else NodeAffinitySchedulingStrategy(self.here, soft=False),
        ):
            work = OnNode(self.root, self.token, environment, self.remote, inputs)
            return stage_task.submit(job, work, wait_for=after)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Ray ends a driver's tasks when it leaves."""
        import ray

        try:
            yield
        finally:
            ray.shutdown()
            kill_workers()
            TOKEN.unlink(missing_ok=True)

    def _smallest_node(self) -> Resources:
        """What is asked of it fits any node that could run a network, whichever of them are lost."""
        nodes = [node for node in self.nodes.values() if node.gpus] or [n for n in self.nodes.values() if n.cores]
        return Resources(*(min(getattr(node, part) for node in nodes) for part in ("cores", "memory", "gpus")))


def _travels(job: Job) -> bool:
    return job.kind in ("train", "score")


def _passed_on(job: Job) -> dict[str, str]:
    """Ray's workers have the variables of `ray start`. A job that stays here gets ours, a dataset's token included."""
    names = (name for name in os.environ if name.startswith(PASSED_ON) or not _travels(job))
    return {name: os.environ[name] for name in names if name not in (NODE_WORKSPACE, "CUDA_VISIBLE_DEVICES")}


def _resources(stated: dict[str, float]) -> Resources:
    return Resources(int(stated.get("CPU", 0)), stated.get("memory", 0), int(stated.get("GPU", 0)))
