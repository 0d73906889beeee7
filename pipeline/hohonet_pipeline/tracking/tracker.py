"""The way into MLflow. Logging is repeatable, and processes that share a workspace take turns."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hohonet.errors import HohonetError
from hohonet.files import sha256
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.tracking.runs import STORE, Entry, Run, make_store

EXPERIMENT = "hohonet"
# Without it, MLflow opens an experiment on its page of traces, where no run shows.
KIND = {"mlflow.experimentKind": "custom_model_development"}
SECONDS_TO_ANSWER = 5
WEB = ("http:", "https:")
UNKNOWN_HOST = "Invalid Host header"  # how a server's refusal of a host name begins
# MLflow's limits on a parameter's value, a tag's, and the name of either, of a metric or of a run.
LONGEST_PARAM, LONGEST_TAG, LONGEST_NAME = 6000, 8000, 250


@dataclass(frozen=True)
class Logged:
    run_id: str
    model: str | None = None  # as `mlflow.pyfunc.load_model` takes it


class Tracker:
    """The server at `MLFLOW_TRACKING_URI`, or else SQLite in the workspace. Whatever fails is a `HohonetError`.

    `patience` is how many seconds it waits for its turn; by default, as long as that takes.
    """

    def __init__(self, patience: float = -1) -> None:
        from mlflow import MlflowClient

        self.shared = os.environ.get("MLFLOW_TRACKING_URI")
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
        make_store()
        self._lock = FileLock(STORE / ".lock", timeout=patience)
        self.require_answer()
        with self.turn():
            self.client = MlflowClient(self.shared or f"sqlite:///{(STORE / 'mlflow.db').resolve().as_posix()}")
            found = self.client.get_experiment_by_name(name)
            if found and found.lifecycle_stage == "deleted":
                raise HohonetError(
                    f"MLflow's experiment '{name}' is deleted. Run `mlflow experiments restore --experiment-id "
                    f"{found.experiment_id}`, or set MLFLOW_EXPERIMENT_NAME to another"
                )
            artifacts = None if self.shared else (STORE / "artifacts").resolve().as_uri()
            if found and artifacts and found.artifact_location != artifacts:
                _follow_move(found.artifact_location, artifacts)
            self.experiment = found.experiment_id if found else self.client.create_experiment(name, artifacts, KIND)
            if self.shared and not self.shared.startswith(WEB):
                _keep_from_git(self.client.get_experiment(self.experiment).artifact_location)

    def require_answer(self) -> None:
        """MLflow's own calls would wait on a silent server for minutes."""
        if self.shared and self.shared.startswith(WEB):
            from mlflow.utils.credentials import get_default_host_creds
            from mlflow.utils.rest_utils import http_request

            try:
                server = get_default_host_creds(self.shared)
                http_request(server, "/health", "GET", max_retries=0, timeout=SECONDS_TO_ANSWER)
            except Exception:
                raise HohonetError("the MLflow server at MLFLOW_TRACKING_URI does not answer") from None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Two processes that both found a run missing would both create it, and so with the database."""
        try:
            with self._lock:
                yield
        except HohonetError:
            raise
        except Timeout:
            raise HohonetError("another process is logging to MLflow") from None
        # Each database and artifact store has errors of its own. They may quote an address, with a password in it.
        except Exception as error:
            cause = getattr(error, "error_code", None) or type(error).__name__
            if self.shared and UNKNOWN_HOST in str(error):
                cause = (
                    f"{cause}, since the server does not answer to the host name in that address. "
                    "Add the name, with its port, to the `--allowed-hosts` of `mlflow server`"
                )
            place = f"MLFLOW_TRACKING_URI: {cause}" if self.shared else f"{STORE}: {error}"
            raise HohonetError(f"MLflow could not log to {place}") from None

    def log(self, entry: Entry) -> Logged:
        """Add to the entry's run whatever it lacks. One that was deleted is made anew."""
        from mlflow.entities import RunTag

        run = entry.run
        with self.turn():
            links = {_name(tag): found.info.run_id for tag, key in entry.links.items() if (found := self._find(key))}
            tags = run.tags | links | {"key": run.key} | ({"checkpoint": entry.sha256} if entry.sha256 else {})
            tags = {_name(name): value[:LONGEST_TAG] for name, value in tags.items()}
            stored = self._find(run.key, entry.sha256)
            stored = stored or self.client.create_run(self.experiment, _ms(run.started), tags, run.name[:LONGEST_NAME])
            run_id, model = stored.info.run_id, stored.data.tags.get("model")
            # The commit stays that of the first time.
            known = stored.data.tags.keys() - {tag for tag in links if stored.data.tags.get(tag) != links[tag]}
            self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items() if tag[0] not in known])
            self._log_inputs(stored, run)
            if entry.checkpoint and not model and (found_sha256 := sha256(entry.checkpoint)) == entry.sha256:
                model = self._log_model(run_id, entry.checkpoint, found_sha256)
            if stored.info.status != "FINISHED":
                self._log_results(stored, entry)
            return Logged(run_id, model)

    def _find(self, key: str, checkpoint: str | None = None) -> Any:
        """The latest run with this key. A training that was repeated and gave other weights is a run of its own."""
        found = self.client.search_runs([self.experiment], f"tags.key = '{key}'", order_by=["start_time DESC"])
        if checkpoint is None:
            return next(iter(found), None)
        by_checkpoint = {run.data.tags.get("checkpoint"): run for run in reversed(found)}
        return by_checkpoint.get(checkpoint) or by_checkpoint.get(None)

    def _log_inputs(self, stored: Any, run: Run) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        if run.inputs and not (stored.inputs and stored.inputs.dataset_inputs):
            inputs = [
                DatasetInput(
                    Dataset(data["name"], data["digest"], "code", json.dumps({"tags": data["about"]})),
                    [InputTag("mlflow.data.context", use)],
                )
                for use, data in run.inputs.items()
            ]
            self.client.log_inputs(stored.info.run_id, inputs)

    def _log_model(self, run_id: str, checkpoint: Path, checksum: str) -> str:
        from hohonet_pipeline.tracking.models import log_model

        uri = f"models:/{log_model(self.client, run_id, checkpoint, checksum)}"
        self.client.set_tag(run_id, "model", uri)
        return uri

    def _log_results(self, stored: Any, entry: Entry) -> None:
        """The client cuts a batch to MLflow's limits. A parameter cannot be changed once it is logged."""
        from mlflow.entities import Metric, Param

        run, run_id, now = entry.run, stored.info.run_id, _ms(time.time())
        metrics = [Metric(_name(name), value, now, 0) for name, value in run.metrics.items()]
        # A resumed training shows its later points first, and its whole curve only at the end.
        history = self.client.get_metric_history(run_id, "step") if "step" in stored.data.metrics else ()
        known = {metric.step for metric in history}
        for point in run.curve:
            if point["step"] not in known:
                metrics += [Metric(_name(name), value, now, int(point["step"])) for name, value in point.items()]
        params = [Param(_name(name), str(value)[:LONGEST_PARAM]) for name, value in _flat(run.params)]
        self.client.log_batch(run_id, metrics, [param for param in params if param.key not in stored.data.params])
        for name, path in entry.artifacts.items():
            self.client.log_artifact(run_id, str(path), name.rpartition("/")[0] or None)
        if run.ended:
            self.client.set_terminated(run_id, end_time=_ms(run.ended))


def _follow_move(old: str, new: str) -> None:
    """MLflow stores whole paths and cannot change them, so a moved or copied workspace would write to its old place."""
    if not old.endswith(f"/{STORE.name}/artifacts"):  # the user made this experiment, and chose its place
        return
    columns = {"experiments": "artifact_location", "runs": "artifact_uri", "logged_models": "artifact_location"}
    with closing(sqlite3.connect(STORE / "mlflow.db")) as database, database:
        for table, column in columns.items():
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


def _keep_from_git(location: str) -> None:
    """With a database or a folder as its address, MLflow puts a run's pictures and weights under the current folder."""
    from mlflow.utils.file_utils import local_file_uri_to_path

    if location.startswith(("file:", "/")) and Path.cwd() in (folder := Path(local_file_uri_to_path(location))).parents:
        ignore_in_git(folder.parent, [folder.name])


def _name(name: str) -> str:
    """Users' keys end up in names, and MLflow refuses a whole run for one that it could not store as a file."""
    return re.sub(r"[^\w./ -]", "_", name)[:LONGEST_NAME]


def _ms(seconds: float) -> int:
    return int(1000 * seconds)


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", list(value) if isinstance(value, tuple) else value
