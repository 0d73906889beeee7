"""The Prefect server that a flow reports to."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from urllib.request import getproxies

import httpx

from hohonet.errors import HohonetError

SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    # A flow prints its own progress and errors. Prefect's log, tracebacks included, goes to the server.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}
STARTUP_SECONDS = 180
SERVER_SETTINGS = {"PREFECT_SERVER_UI_ENABLED": "false", "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
# The temporary server, given a folder and a listening socket. Nobody sees its pages, so it runs none of the services
# that fill them. Its input ends when this process does, however that happens; it then deletes the folder, and ends.
SERVER = """
import gc, os, shutil, socket, sys, threading
def end_with_input():
    sys.stdin.read()
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os._exit(0)
threading.Thread(target=end_with_input, daemon=True).start()
gc.set_threshold(100_000)
import uvicorn
from prefect.server.api.server import create_app
app = create_app(ephemeral=True, webserver_only=True, final=True)
uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on")).run([socket.socket(fileno=int(sys.argv[2]))])
"""


def has_shared_server() -> bool:
    """Whether Prefect's settings name a server."""
    for name, value in SETTINGS.items():  # Prefect reads these when it is first imported
        os.environ.setdefault(name, value)
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


@contextmanager
def prefect_session() -> Iterator[None]:
    """Use the server at `PREFECT_API_URL`, or else start a temporary one. Enter this before importing Prefect."""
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
    """Start a server with a new database: one that a kill had left half migrated would stop every later run."""
    from prefect.settings import PREFECT_API_URL, PREFECT_LOGGING_TO_API_ENABLED, temporary_settings

    _bypass_proxy()
    folder = tempfile.mkdtemp(prefix="hohonet-prefect-")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        database = f"sqlite+aiosqlite:///{folder}/prefect.db"
        server = subprocess.Popen(
            [sys.executable, "-P", "-c", SERVER, folder, str(listener.fileno())],
            env=os.environ | SERVER_SETTINGS | {"PREFECT_SERVER_DATABASE_CONNECTION_URL": database},
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # out of Ctrl+C's reach, since an interrupted flow still reports to it
        )
    with server, temporary_settings({PREFECT_API_URL: address, PREFECT_LOGGING_TO_API_ENABLED: False}):
        from prefect.events.worker import EventsWorker

        import_module("prefect.flow_engine")  # seconds that would otherwise follow the server's start
        try:
            httpx.get(f"{address}/health", timeout=STARTUP_SECONDS, trust_env=False).raise_for_status()
        except httpx.HTTPError as error:
            raise HohonetError(f"Prefect's temporary server did not start ({type(error).__name__})") from None
        try:
            yield
        finally:
            EventsWorker.drain_all()  # left to the exit, they would be sent to a server that is gone, and retried


def _bypass_proxy() -> None:
    """Prefect's clients would ask even for a loopback address through `http_proxy`, and wait for it in vain."""
    proxies = getproxies()
    if proxies and proxies.get("no") != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [proxies.get("no"), "127.0.0.1"]))
