"""A copy of the project in which the real DVC runs the real pipeline."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

PROJECT = Path(__file__).parents[1]


class Workspace:
    """It has its own copy of the code, so that a test may edit it."""

    def __init__(self, folder, profile):
        self.folder = folder
        for name in ("hohonet", "pipeline"):
            shutil.copytree(PROJECT / name, folder / name)
        for name in (
            "dvc.yaml",
            "params.yaml",
            ".gitignore",
            ".dvcignore",
            ".dvc/config",
            ".dvc/.gitignore",
            "local/README.md",
        ):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(folder), str(folder / "pipeline")]),
            "DVC_SITE_CACHE_DIR": str(folder / ".dvc/tmp/site"),
        }
        self.run("git", "init", "--quiet")
        with self.params() as params:
            params["profile"] = profile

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

    def repro(self, *targets):
        """The stages that really ran: not those that were skipped or restored."""
        ran = re.findall(r"^Running stage '(.+)':\n>", self.run("dvc", "repro", *targets).stdout, re.MULTILINE)
        return set(ran)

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
