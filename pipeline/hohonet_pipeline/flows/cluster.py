"""Running jobs on a Ray cluster.

Trainings and scorings go to any node. The rest stay on this one, which has the raw data and DVC's lock.
"""

import os
import socket
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from hohonet.errors import HohonetError, TransientError
from hohonet.files import write_text
from hohonet_pipeline.core.process import QUIET
from hohonet_pipeline.flows import transport
from hohonet_pipeline.flows.jobs import Job, Resources, Work, needs
from hohonet_pipeline.flows.machine import job_environment
from hohonet_pipeline.flows.session import SCRATCH
from hohonet_pipeline.flows.worker import execute, kill_workers

TOKEN = SCRATCH / "hohonet-run"
PASSED_ON = ("HOHONET_", "MLFLOW_")
NODE_WORKSPACE = "HOHONET_WORKSPACE"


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


def _stream(work: OnNode, job: Job) -> Iterator[str | dict[Path, str] | None]:
    """Ray's task. It yields None as it begins, then each line of output, then the hashes of what it sent back."""
    yield None
    lines: SimpleQueue[str | None] = SimpleQueue()
    with ThreadPoolExecutor(1) as thread:
        outputs = thread.submit(work, job, lines.put)
        outputs.add_done_callback(lambda _: lines.put(None))
        while (line := lines.get()) is not None:
            yield line
    yield outputs.result()


class Cluster:
    """A Ray cluster as a `Place`. Ray counts the cores, memory and GPUs, so a job's share of `whole` is nothing."""

    whole = Resources(0, 0, 0)

    def __init__(self, address: str, threads: int | None, remote: str | None) -> None:
        try:
            import ray
        except ImportError:
            raise HohonetError("--ray needs the `cluster` extra: pip install 'ray[default]'") from None
        if address.startswith("ray://"):
            raise HohonetError("this machine must be one of the cluster's nodes: give --ray its HEAD:PORT, or auto")
        self.threads, self.remote, self.root, self.token = threads, remote, Path.cwd(), uuid.uuid4().hex
        if remote:
            transport.send(self.root, remote, [])  # a wrong name is better known now
        try:
            ray.init(address, runtime_env={"env_vars": QUIET}, logging_level="ERROR")
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise HohonetError(f"could not join the Ray cluster at {address}: {error}") from None
        self.here = ray.get_runtime_context().get_node_id()
        self.nodes = {node["NodeID"]: _resources(node["Resources"]) for node in ray.nodes() if node["Alive"]}
        if not self.nodes[self.here].cores:
            raise HohonetError("this node prepares the data and builds the tables, so start it with at least one CPU")
        self.sender, self.receiver = transport.TransferProcess(), transport.TransferProcess()
        self.calls: dict[str, Any] = {}  # each job's latest `_stream`
        write_text(TOKEN, self.token)

    def share(self, job: Job) -> Resources:
        return self.whole

    def start(self, job: Job) -> Work:
        inputs: dict[Path, str] = {}
        if self.remote and _travels(job):
            inputs = self.sender.call(transport.send, self.root, self.remote, job.inputs)
        begun = [self._begin(job, inputs)]

        def work(on_line: Callable[[str], None]) -> None:
            call = begun.pop() if begun else self._begin(job, inputs)
            for item in map(_get, call):
                if isinstance(item, str):
                    on_line(item)
                elif item:
                    self.receiver.call(transport.receive, self.root, self.remote, item)

        return work

    def kill(self) -> None:
        import ray

        for call in list(self.calls.values()):
            ray.cancel(call, force=True)
        kill_workers()

    def close(self) -> None:
        import ray

        ray.shutdown()
        kill_workers()
        TOKEN.unlink(missing_ok=True)

    def _begin(self, job: Job, inputs: dict[Path, str]) -> Any:
        """Put the job in Ray's queue, and wait until a node has taken it."""
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        resources = needs(job, self._smallest_node() if _travels(job) else self.nodes[self.here], self.threads)
        environment = _passed_on(job) | job_environment(job, resources, self.threads)
        environment |= {} if resources.gpus else {"CUDA_VISIBLE_DEVICES": ""}
        on_a_node = ray.remote(
            num_cpus=resources.cores,
            num_gpus=resources.gpus,
            memory=int(resources.memory),
            max_retries=0,  # Prefect tries again, and shows it
            scheduling_strategy="DEFAULT" if _travels(job) else NodeAffinitySchedulingStrategy(self.here, soft=False),
        )(_stream)
        self.calls[job.name] = on_a_node.remote(OnNode(self.root, self.token, environment, self.remote, inputs), job)
        ray.wait([self.calls[job.name]])
        return self.calls[job.name]

    def _smallest_node(self) -> Resources:
        """What is asked of it fits any node that could run a network, whichever of them are lost."""
        nodes = [node for node in self.nodes.values() if node.gpus] or [n for n in self.nodes.values() if n.cores]
        return Resources(*(min(getattr(node, part) for node in nodes) for part in ("cores", "memory", "gpus")))


def _get(reference: Any) -> Any:
    """Fetch an item of `_stream`, or raise its error without Ray's traceback."""
    import ray

    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise TransientError(f"its node or its process there was lost ({type(error).__name__})") from None


def _travels(job: Job) -> bool:
    return job.runs_network and job.kind != "speed"


def _passed_on(job: Job) -> dict[str, str]:
    """Ray's workers have the variables of `ray start`. A job that stays here gets ours, a dataset's token included."""
    names = (name for name in os.environ if name.startswith(PASSED_ON) or not _travels(job))
    return {name: os.environ[name] for name in names if name not in (NODE_WORKSPACE, "CUDA_VISIBLE_DEVICES")}


def _resources(stated: dict[str, float]) -> Resources:
    return Resources(int(stated.get("CPU", 0)), stated.get("memory", 0), int(stated.get("GPU", 0)))
