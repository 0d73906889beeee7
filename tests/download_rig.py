"""A workspace whose every host is a loopback server, and small datasets for those servers to publish."""

import hashlib
import logging
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from hohonet.datasets import dataset_named
from hohonet.files import write_text
from hohonet_pipeline.sources import client
from hohonet_pipeline.sources.fetch import fetch
from hohonet_pipeline.sources.location import open_source
from loopback import Server

SECRET = "s3cr3t-t0ken"
VARIABLES = ("HOHONET_MATTERPORT_URL", "HOHONET_STANFORD_URL", "REDIVIS_API_TOKEN", "ZIND_SERVER_TOKEN")


def noise(seed, size=4000):
    return np.random.default_rng(seed).bytes(size)


class Rig:
    """`public` serves the lists, `api` what needs a token, and `store` the large files."""

    def __init__(self, workspace, monkeypatch, public, api, store):
        self.workspace, self.monkeypatch = workspace, monkeypatch
        self.public, self.api, self.store = self.servers = public, api, store

    def set(self, text):
        write_text(self.workspace / "local/sources.yaml", text)

    def env(self, **values):
        write_text(self.workspace / ".env", "".join(f"{name}={value}\n" for name, value in values.items()))

    def publish(self, dataset, contents):
        """Serve these lists at the real ones' paths, and pin them in place of the real ones."""
        known, pinned = dataset_named(dataset), []
        for file in known.public:
            content = self.public.files[f"/{file.path}"] = contents.get(file.name, b"\n\n\n\n\n\n\n\n")
            pinned.append(replace(file, sha256=hashlib.sha256(content).hexdigest()))
        self.monkeypatch.setattr(f"hohonet.datasets.{dataset}.INFO", replace(known, public=pinned))

    def fetch(self, dataset):
        """Download, and return what a reader would then see."""
        fetch(self.workspace, dataset)
        return {file.name: file.read_bytes() for file in open_source(self.workspace, dataset).files}

    def offered_to_git(self):
        """Of the gated datasets' files, were they downloaded into a repository that ignores nothing."""
        subprocess.run(["git", "init", "--quiet"], cwd=self.workspace, check=True)
        command = ["git", "ls-files", "--others", "--exclude-standard", "data", ":!data/raw/public"]
        return subprocess.check_output(command, cwd=self.workspace, text=True).splitlines()

    def requests(self):
        return sum(len(server.requests) for server in self.servers)


@pytest.fixture
def rig(tmp_path, monkeypatch, caplog, capfd):
    """Afterwards it checks that no token or gated address reached a log, the terminal or a file."""
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    for variable in [*VARIABLES, *(name for name in os.environ if name.lower().endswith("_proxy"))]:
        monkeypatch.delenv(variable, raising=False)
    for library in (None, "httpx", "httpcore"):
        caplog.set_level(logging.DEBUG, library)
    with Server() as public, Server() as api, Server() as store:
        monkeypatch.setenv("HOHONET_LISTS_URL", public.url)
        monkeypatch.setenv("HOHONET_PSMNET_URL", f"{public.url}/psmnet")
        monkeypatch.setenv("HOHONET_ZIND_URL", f"{api.url}/replication")
        monkeypatch.setenv("REDIVIS_API_ENDPOINT", f"{api.url}/api/v1")
        api.token = SECRET
        yield Rig(tmp_path / "workspace", monkeypatch, public, api, store)
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert SECRET not in "".join([*logged, *capfd.readouterr()])
    for path in tmp_path.rglob("*"):
        assert path.name == ".env" or not path.is_file() or SECRET.encode() not in path.read_bytes(), path
