"""A copy of the project in which the real DVC runs the real pipeline."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
from ruamel.yaml import YAML

from hohonet_pipeline.core.workspace import TEMPLATES

PROJECT = Path(__file__).parents[1]
SHARED = ("MLFLOW_", "PREFECT_", "RAY_")  # a test never reports to the developer's own servers


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def _environment(folder, code):
    return {name: value for name, value in os.environ.items() if not name.startswith(SHARED)} | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(map(str, code)),
        "PREFECT_HOME": str(folder / ".dvc/tmp/prefect"),
        "DVC_SITE_CACHE_DIR": str(folder / ".dvc/tmp/site"),
    }


class Workspace:
    """It has its own copy of the code, so that a test may edit it."""

    def __init__(self, folder, profile):
        self.folder, self.environment = folder, _environment(folder, [folder, folder / "pipeline"])
        for name in ("hohonet", "pipeline"):
            shutil.copytree(PROJECT / name, folder / name)
        for name in TEMPLATES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
        (folder / ".dvc/tmp/prefect").mkdir(parents=True)
        self.run("git", "init", "--quiet")
        with self.params() as params:
            params["profile"] = profile

    @classmethod
    def installed(cls, folder, *sites):
        """As `hohonet init` makes it, from the code in `sites`."""
        workspace = cls.__new__(cls)
        folder.mkdir()
        workspace.folder, workspace.environment = folder, _environment(folder, sites)
        workspace.run("hohonet", "init", ".")
        return workspace

    def copy(self, folder):
        """With all that it has built, so that tests which change it do not depend on their order."""
        subprocess.run(["cp", "-a", self.folder, folder], check=True)  # it keeps DVC's hard links
        return self.moved_to(folder)

    def moved_to(self, folder):
        workspace = copy.copy(self)
        workspace.folder = folder
        workspace.environment = {k: v.replace(str(self.folder), str(folder)) for k, v in self.environment.items()}
        return workspace

    def run(self, *command, check=True):
        result = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert not check or result.returncode == 0, result.stdout[-4000:]
        return result

    def start(self, *command, log, **environment):
        """In a process group of its own, so that a test can kill all of it."""
        with Path(log).open("a") as output:
            return subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.environment | environment,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def processes(self):
        """Those that are still at work in this folder."""
        found = psutil.process_iter(["cwd", "status"])
        return [p for p in found if p.info["cwd"] == str(self.folder) and p.info["status"] != psutil.STATUS_ZOMBIE]

    def shrink(self, steps=2, homes=7):
        """One dataset, two small trainings, the image-blind row, and one table."""
        model = {
            "name": "hohonet",
            "backbone": "resnet18",
            "height": 32,
            "channels": 16,
            "feed_forward": 16,
            "latent": 8,
        }
        row = {"like": "small", "data": "homes", "table": "depth"}
        dataset = {"format": "stanford2d3d", "report": "main", "origin": "synthetic", "heights": [32]}
        with self.params() as params:
            params["datasets"] = {"homes": dataset | {"homes": {"homes": homes, "panoramas": 1, "height": 32}}}
            recipe = {"steps": steps, "pretrained": False, "augment": {"roll": "any", "flip": True}}
            params["templates"] = {"small": {"task": "depth", "model": model, "recipe": recipe}}
            params["experiments"] = {
                "first": row | {"row": "First"},
                "second": row | {"row": "Second", "recipe": {"learning_rate": 1e-3}},
                "blind": row | {"row": "Blind", "model": {"name": "blind"}},
            }
            params["tables"] = {"depth": params["tables"]["quick-depth"] | {"report": "main"}}
            params["reports"] = {"main": params["reports"]["main"]}
            params |= {"profiles": {params["profile"]: {}}, "reuses": {}, "timed": [], "figures": []}
        return self

    def scores(self):
        """The bytes of every row's per-sample scores."""
        return {
            str(file.relative_to(self.folder)): file.read_bytes()
            for file in self.folder.glob("data/*/scores/*/*/*.parquet")
        }

    def repro(self, *targets):
        """The stages that really ran: not `resolve`, which always does, nor those that were skipped or restored."""
        self.output = self.run("dvc", "repro", *targets).stdout
        return set(re.findall(r"^Running stage '(.+)':\n>", self.output, re.MULTILINE)) - {"resolve"}

    def stale(self, *targets):
        """The stages that `dvc status` lists, but for `resolve`, which it always does."""
        return set(json.loads(self.run("dvc", "status", "--json", *targets).stdout)) - {"resolve"}

    def commit(self):
        self.run("git", "add", ".")
        self.run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--message=work")

    @contextmanager
    def params(self):
        yaml = YAML(typ="safe", pure=True)
        yaml.sort_base_mapping_type_on_output = False
        params = yaml.load(self.folder / "params.yaml")
        yield params
        yaml.dump(params, self.folder / "params.yaml")

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def results(self, report):
        return pd.read_csv(self.folder / "reports" / report / "results.csv", dtype={"run_id": str})
