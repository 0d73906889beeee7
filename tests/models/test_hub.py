"""Downloads of published weights that go wrong, from a server on the loopback address."""

import hashlib
import socket
import time

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save

from hohonet.errors import HohonetError, TransientError
from hohonet.models import pretrained
from loopback import Server

PATH, CONTENT = f"/lab/net/resolve/main/{pretrained.FILE}", save({"weight": torch.arange(1000.0)})


@pytest.fixture
def server(tmp_path, monkeypatch):
    def describe(handler):
        about = {"ETag": hashlib.sha256(CONTENT).hexdigest(), "X-Repo-Commit": "a" * 40, "Content-Length": len(CONTENT)}
        handler._reply(200, b"", about)

    def only_loopback(host, *more, look_up=socket.getaddrinfo, **named):
        assert host == "127.0.0.1"
        return look_up(host, *more, **named)

    with Server() as server:
        server.files[PATH] = CONTENT
        monkeypatch.setattr(server.RequestHandlerClass, "do_HEAD", describe, raising=False)
        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(time, "sleep", lambda _: None)
        yield server


def test_a_cut_download_is_transient_and_the_next_try_gets_the_weights(server):
    server.faults[PATH] = ["cut"] * 100
    with pytest.raises(TransientError, match=r"could not download the weights .*RemoteProtocolError"):
        pretrained.published_weights("lab/net", "the weights")
    server.faults[PATH] = ["cut"]
    assert pretrained.published_weights("lab/net", "the weights")["weight"].equal(torch.arange(1000.0))


def test_a_damaged_copy_is_named(server, tmp_path):
    server.files[PATH] = bytes(len(CONTENT))
    with pytest.raises(HohonetError, match=f"is damaged; delete {tmp_path}"):
        pretrained.published_weights("lab/net", "the weights")
