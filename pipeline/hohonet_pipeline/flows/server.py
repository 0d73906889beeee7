"""The Prefect server that a flow reports to."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from urllib.request import getproxies

import httpx

from hohonet.errors import HohonetError
from hohonet.parallel import ctrl_c
from hohonet_pipeline.core.orphans import kill_family

SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    # A flow prints its own progress and errors. Prefect's log, tracebacks included, goes to the server.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}
STARTUP_SECONDS = 180
# Its input ends when this process does, however that happens.
WATCHDOG = """
import os, shutil, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
for pid in sys.stdin.read().split():
    try:
        os.kill(int(pid), signal.SIGKILL)
    except ProcessLookupError:
        pass
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


def has_shared_server() -> bool:
    for name, value in SETTINGS.items():  # Prefect reads these when it is first imported
        os.environ.setdefault(name, value)
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


@contextmanager
def prefect_session(must_be_shared: bool = False) -> Iterator[None]:
    """Enter this before importing Prefect. It uses `PREFECT_API_URL`, or else a server that ends with this process."""
    if must_be_shared and not has_shared_server():
        raise HohonetError("other machines cannot reach a temporary server; start Prefect's and set PREFECT_API_URL")
    with nullcontext() if has_shared_server() else _temporary_server():
        from prefect.client.orchestration import get_client

        # The client's own messages may quote the address, with a password in it.
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise HohonetError(
                    f"the Prefect server at PREFECT_API_URL does not answer ({type(error).__name__}). "
                    "Start it, or unset that setting to use a temporary one"
                )
        try:
            yield
        except httpx.HTTPError as error:
            raise HohonetError(
                f"the Prefect server stopped answering ({type(error).__name__}); finished work is kept"
            ) from None


@contextmanager
def _temporary_server() -> Iterator[None]:
    """Its database is thrown away too: one that a kill had left half migrated would stop every later run."""
    from prefect.server.api.server import SubprocessASGIServer
    from prefect.settings import PREFECT_API_URL, PREFECT_SERVER_DATABASE_CONNECTION_URL, temporary_settings

    _bypass_proxy()
    folder = tempfile.mkdtemp(prefix="hohonet-prefect-")
    command = [sys.executable, "-I", "-S", "-c", WATCHDOG, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True) as watchdog:

        class WatchedServer(SubprocessASGIServer):
            def _run_uvicorn_command(self) -> subprocess.Popen:
                with ctrl_c(heard=False):  # an interrupted flow still reports to it
                    process = super()._run_uvicorn_command()
                    print(process.pid, file=watchdog.stdin, flush=True)
                return process

        server = WatchedServer()
        with temporary_settings({PREFECT_SERVER_DATABASE_CONNECTION_URL: f"sqlite+aiosqlite:///{folder}/prefect.db"}):
            server.start(STARTUP_SECONDS)
        try:
            with temporary_settings({PREFECT_API_URL: server.api_url}):
                yield
        finally:
            _flush_reports()
            kill_family(server.server_process.pid)  # it has nothing to save, and would take seconds over it
            server.stop()


def _bypass_proxy() -> None:
    """Prefect's clients would ask even for a loopback address through `http_proxy`, and wait for it in vain."""
    proxies = getproxies()
    if proxies and proxies.get("no") != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [proxies.get("no"), "127.0.0.1"]))


def _flush_reports() -> None:
    """Left to the exit, they would be sent to a server that is gone, and retried."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()
