# ruff: noqa: F811
import hashlib
import threading
import time
import traceback
from contextlib import closing
from email.utils import formatdate
from functools import partial
from pathlib import Path

import pytest

from download_rig import SECRET, noise, rig  # noqa: F401
from hohonet.errors import HohonetError, TransientError
from hohonet.files import write_bytes
from hohonet_pipeline.core.process import set_up
from hohonet_pipeline.sources import downloading
from hohonet_pipeline.sources.client import ATTEMPTS, Client, Remote, check_digest
from hohonet_pipeline.sources.downloading import SIZES_FILE, Environment, is_complete
from workspace import PROJECT

CONTENT = noise(0, 1 << 16)
PATH = f"/{SECRET}/file"


@pytest.fixture
def client():
    with closing(Client()) as client:
        yield client


@pytest.fixture
def save(rig, client):
    rig.store.files[PATH] = CONTENT
    remote = Remote("the file", rig.store.url + PATH, "Check the address")

    def save(name="file"):
        with downloading.writing_to(rig.workspace):
            client.save(remote, rig.workspace / name, partial(check_digest, "md5", hashlib.md5(CONTENT).hexdigest()))
        return (rig.workspace / name).read_bytes()

    return save


def test_cuts_cost_no_byte_twice_and_no_attempt(rig, client, save):
    rig.store.misbehave(["cut"] * (ATTEMPTS + 2))
    assert save() == CONTENT
    assert client.received == len(CONTENT)


def test_a_server_that_ignores_range_gives_the_same_file(rig, save):
    rig.store.misbehave(["cut", "ignore range"])
    assert save() == CONTENT
    assert rig.store.starts(PATH) == [0, len(CONTENT) // 2]


def test_a_server_that_never_gets_further_is_given_up(rig, save):
    rig.store.misbehave(["ignore range and cut"] * 50)
    with pytest.raises(HohonetError, match="the file: the connection failed"):
        save()
    assert len(rig.store.requests) == 1 + ATTEMPTS


@pytest.mark.parametrize("kept", [1000, len(CONTENT)])
def test_a_killed_download_goes_on_where_it_was(rig, client, save, kept):
    rig.workspace.mkdir()
    (rig.workspace / ".file.unfinished").write_bytes(CONTENT[:kept])
    assert save() == CONTENT
    assert client.received == len(CONTENT) - kept


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(rig, save, as_date):
    rig.store.retry_after = formatdate(time.time() + 2, usegmt=True) if as_date else "1"
    rig.store.misbehave([429])
    save()
    refused, served = rig.store.requests
    assert served.time - refused.time > 0.5


def test_waits_grow(rig, save):
    rig.store.misbehave([500] * (ATTEMPTS - 1))
    save()
    assert rig.store.requests[-1].time - rig.store.requests[-2].time >= 0.001 * 2 ** (ATTEMPTS - 2)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("corrupt", r"arrived damaged 3 times \(its MD5 is \w+, not \w+\)"),
        (401, "401 Unauthorized. Check the address"),
        (404, "404 Not Found. Check the address"),
        (500, "500 Internal Server Error, 8 times in a row. Try again later"),
    ],
)
def test_a_lasting_fault_is_explained_without_the_address(rig, save, fault, message):
    rig.store.misbehave([fault] * 50)
    with pytest.raises(HohonetError, match=message) as error:
        save()
    assert SECRET not in "".join(traceback.format_exception(error.value))
    assert not (rig.workspace / "file").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_says_what_to_do(rig, save):
    rig.workspace.mkdir()
    (rig.workspace / ".file.unfinished").symlink_to("/dev/full")
    with pytest.raises(HohonetError, match=r"No space left on device.*make room.*--into"):
        save()


def test_files_come_side_by_side(rig, client):
    rig.store.files[PATH] = CONTENT
    rig.store.rendezvous = threading.Barrier(downloading.CONNECTIONS)
    remote, received = Remote("the file", rig.store.url + PATH, ""), []
    jobs = [lambda: received.append(b"".join(client.stream(remote)))] * downloading.CONNECTIONS
    downloading.run(client, "files", jobs, len(jobs))
    assert received == [CONTENT] * downloading.CONNECTIONS


def test_a_log_gets_progress_while_one_file_is_still_coming(rig, client, save, monkeypatch, capfd):
    monkeypatch.setattr(downloading, "SECONDS_BETWEEN_LINES", 0.05)
    rig.store.retry_after = "1"
    rig.store.misbehave(["cut", 503])
    downloading.run(client, "files", [save], 1)
    assert "Downloading files: 0/1, 32.8 kB at" in capfd.readouterr().err


def test_a_host_that_has_nothing_is_not_asked_for_everything(rig, client):
    remote = Remote("a file", rig.store.url + "/absent", "")
    with pytest.raises(HohonetError, match="of 500 failed"):
        downloading.run(client, "files", [lambda: list(client.stream(remote))] * 500, 500)
    assert len(rig.store.requests) <= downloading.MAX_FAILURES + downloading.CONNECTIONS


@pytest.mark.parametrize(("status", "may_pass"), [(503, True), (404, False)])
def test_a_flow_is_told_whether_trying_again_may_help(rig, client, save, status, may_pass):
    rig.store.misbehave([status] * 50)
    with pytest.raises(HohonetError) as error:
        downloading.run(client, "files", [save], 1)
    assert isinstance(error.value, TransientError) == may_pass


def test_an_env_file_in_another_encoding_stops_any_command_with_a_message(tmp_path, monkeypatch, capsys):
    (tmp_path / ".env").write_text("TOKEN=a", encoding="utf-16")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        set_up()
    assert "save it as UTF-8" in capsys.readouterr().err


def test_a_stored_receipt_is_still_read(tmp_path):
    write_bytes(tmp_path / SIZES_FILE, (PROJECT / "tests/stored/receipt-1.json").read_bytes())
    assert not is_complete(tmp_path)
    write_bytes(tmp_path / "panos/a.jpg", b"12345")
    assert is_complete(tmp_path)
    write_bytes(tmp_path / SIZES_FILE, b'{"format_version": 99}')
    with pytest.raises(HohonetError, match="later release"):
        is_complete(tmp_path)


@pytest.mark.parametrize("line", ["TOKEN=a$b{c}", "\ufeffTOKEN = 'a$b{c}'\r", 'export token="Bearer a$b{c} "'])
def test_env_files_as_people_save_them(tmp_path, line, monkeypatch):
    monkeypatch.delenv("TOKEN", raising=False)
    (tmp_path / ".env").write_bytes(f"{line}\n".encode())
    assert Environment(tmp_path).token("TOKEN", "") == "a$b{c}"


def test_a_miscopied_token_is_not_repeated(rig):
    rig.env(ZIND_SERVER_TOKEN=f"“{SECRET}”")
    with pytest.raises(HohonetError, match="copy it again") as error:
        Environment(rig.workspace).token("ZIND_SERVER_TOKEN", "")
    assert SECRET not in str(error.value)
