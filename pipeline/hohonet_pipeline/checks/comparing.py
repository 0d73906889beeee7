"""The way to MLflow's pages: the addresses that compare a table's rows, and a server for the workspace's own store."""

import json
import os
import socket
import sys
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

from hohonet.errors import HohonetError
from hohonet_pipeline.checks.lineage.finding import Values, current_profile, records
from hohonet_pipeline.config.study import pick
from hohonet_pipeline.tracking.runs import STORE
from hohonet_pipeline.tracking.tracker import Tracker

HOST = "127.0.0.1"
# By default MLflow starts four workers and nine job runners, to show one person some pages. Its web server would also
# print pages of harmless tracebacks: on the first visit, from a race in its assistant, and on Ctrl+C.
SERVER_OPTIONS = ("--workers", "1", "--uvicorn-opts", "--log-level critical")
SERVER_SETTINGS = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PYTHONWARNINGS": "ignore"}


def show(tables: Sequence[str], profile: str | None, port: int) -> None:
    usual = current_profile()  # it refuses any folder but a workspace, so that no store is made there
    profile = profile or usual
    built = {record["table"]: record for _, record in reversed(records(profile))}  # a table's own record comes first
    if tables and not built:
        raise HohonetError(f"no table of the {profile} profile is built yet. Run `hohonet run`")
    chosen = [pick(built, name, "table", f"among those built in the {profile} profile") for name in tables]
    tracker = Tracker()
    home = _without_password(tracker.shared) if tracker.shared else _free_address(port)
    pages = {"All runs": f"experiments/{tracker.experiment}/runs"}
    pages |= {f"The rows of {table['table']}": _comparison(tracker, table) for table in chosen}
    for title, page in pages.items():
        print(f"{title}: {home}/#/{page}", flush=True)
    if not tracker.shared:
        _serve(port)


def _comparison(tracker: Tracker, table: Values) -> str:
    """A search by the table's tag would also find its rows from before each change, and those of other profiles."""
    keys = [row["run"]["key"] for row in table["rows"] if not row["not_run"]]
    if not keys:
        raise HohonetError(f"no row of {table['table']} was run")
    found = [tracker.client.search_runs([tracker.experiment], f"tags.key = '{key}'", max_results=1) for key in keys]
    if not all(found):
        raise HohonetError(f"MLflow lacks rows of {table['table']}. Run `hohonet run --force log@{table['table']}`")
    ids = quote(json.dumps([runs[0].info.run_id for runs in found], separators=(",", ":")))
    return f"compare-runs?runs={ids}&experiments={quote(json.dumps([tracker.experiment]))}"


def _without_password(uri: str) -> str:
    parts = urlsplit(uri)
    if parts.scheme not in ("http", "https"):
        raise HohonetError("MLFLOW_TRACKING_URI is no web address. Serve that store with `mlflow server`, and name it")
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")


def _free_address(port: int) -> str:
    """Otherwise the addresses would lead to whatever has the port: on a Mac, AirPlay has 5000."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise HohonetError(f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose a --port") from None
    return f"http://{HOST}:{port}"


def _serve(port: int) -> None:
    print("They open in a few seconds. Ctrl+C stops the server.", flush=True)
    place = ("--backend-store-uri", f"sqlite:///{STORE}/mlflow.db", "--host", HOST, "--port", str(port))
    command = [sys.executable, "-m", "mlflow", "server", *place, *SERVER_OPTIONS]
    os.execve(sys.executable, command, SERVER_SETTINGS | os.environ)
