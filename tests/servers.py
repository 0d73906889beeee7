"""Real Prefect, MLflow and Ray, on loopback."""

import os
import signal
import socket
from contextlib import contextmanager, suppress

import httpx
import psutil

from hohonet_pipeline.core.process import QUIET
from hohonet_pipeline.flows.server import SETTINGS
from workspace import wait_until

HOST = "127.0.0.1"
RAY_HOST = "127.0.0.2"  # loopback too; Ray would swap the usual address for the machine's outside one


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def answers(address):
    with suppress(httpx.HTTPError):
        return httpx.get(address, trust_env=False).is_success


def kill_all_of(process):
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running(workspace, *command, log, **environment):
    process = workspace.start(*command, log=log, **QUIET | SETTINGS | environment)
    try:
        yield process
    finally:
        kill_all_of(process)


@contextmanager
def prefect_server(workspace, folder):
    port = free_port()
    address = f"http://{HOST}:{port}/api"
    command = ("prefect", "server", "start", "--host", HOST, "--port", port)
    with running(workspace, *command, log=folder / "prefect.log", PREFECT_API_URL=address):
        wait_until(lambda: answers(f"{address}/health"))
        yield address


@contextmanager
def mlflow_server(workspace, folder, port=None):
    port = port or free_port()
    stores = ("--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--artifacts-destination", folder / "artifacts")
    command = ("mlflow", "server", "--host", HOST, "--port", port, "--workers", 1, *stores)
    with running(workspace, *command, log=folder / "mlflow.log", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        wait_until(lambda: answers(f"http://{HOST}:{port}/health"))
        yield f"http://{HOST}:{port}"


@contextmanager
def ray_node(workspace, folder, name, *options, **environment):
    # Without this file a head asks the clouds' metadata addresses where it runs, even with usage statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    size = ("--num-cpus", 1, "--memory", 6 * 2**30, "--object-store-memory", 100 * 2**20)
    command = ("ray", "start", "--block", "--disable-usage-stats", "--node-ip-address", RAY_HOST, *size, *options)
    log = folder / f"{name}.log"
    caches = {"HOME": str(folder), "HF_HOME": os.environ.get("HF_HOME", str(folder))}
    with running(workspace, *command, log=log, **caches, **environment) as process:
        wait_until(lambda: "Ray runtime started" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
