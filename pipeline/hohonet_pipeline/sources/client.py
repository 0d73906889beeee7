"""HTTP that survives cut connections and busy servers. Its errors name a file, never its address."""

import hashlib
import logging
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from itertools import chain
from pathlib import Path
from typing import IO, TypeVar

import httpx
import tenacity
from PIL import Image

from hohonet.errors import HohonetError, TransientError

T = TypeVar("T")

ATTEMPTS = 8  # in a row, without a new byte
FIRST_WAIT = 1.0
LONGEST_WAIT = 900.0
DOWNLOADS_OF_A_DAMAGED_FILE = 3
TIMEOUT = 120.0


class Unavailable(HohonetError):
    """One file cannot be had. Others still may."""


class Unreachable(Unavailable, TransientError):
    """Every attempt was interrupted."""


class Damaged(Exception):
    """What arrived is not what was published."""


class Stopped(Exception):
    """The whole download is ending."""


class _Interrupted(Exception):
    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


@dataclass(frozen=True)
class Remote:
    """A file on a server. `advice` tells the user what to check if the server refuses it or does not have it."""

    name: str
    url: str = field(repr=False)
    advice: str
    token: str | None = field(default=None, repr=False)


class Client:
    """One client serves every thread of a download."""

    def __init__(self) -> None:
        # Both log each address that they are given, and ours are gated or signed.
        for library in ("httpx", "httpcore"):
            logging.getLogger(library).setLevel(logging.WARNING)
        self._http = httpx.Client(follow_redirects=True, timeout=TIMEOUT)
        self._counting = threading.Lock()
        self.received = 0
        self.stopping = threading.Event()

    def close(self) -> None:
        self._http.close()

    def stream(self, remote: Remote, start: int = 0) -> Generator[bytes, None, None]:
        """A file's bytes from `start` on, over as many connections as it takes."""
        position = start

        def connect() -> tuple[bytes, Generator[bytes, None, None]]:
            rest = self._from(remote, position)
            return next(rest, b""), rest

        while True:
            first, rest = self._persist(remote, connect)
            try:
                with closing(rest):
                    for chunk in chain([first], rest):
                        position += len(chunk)
                        yield chunk
                return
            except _Interrupted:
                continue

    def save(self, remote: Remote, path: Path, check: Callable[[Path], None]) -> None:
        """Download to `path`, which appears only once `check` has passed. A killed download is continued."""
        unfinished = path.with_name(f".{path.name}.unfinished")
        path.parent.mkdir(parents=True, exist_ok=True)

        def attempt() -> None:
            with unfinished.open("ab") as file:
                for chunk in self.stream(remote, file.tell()):
                    file.write(chunk)
                    file.flush()
            try:
                check(unfinished)
            except Damaged:
                unfinished.unlink()
                raise

        until_sound(remote, attempt)
        unfinished.replace(path)

    def ask(self, remote: Remote, reply: IO[bytes], read: Callable[[IO[bytes]], T]) -> tuple[T, str | None]:
        """Write an API's answer to `reply` and `read` it. With that comes the next page's link, if a header has one.

        Two answers may differ, so a cut one starts over.
        """

        def receive() -> str | None:
            reply.seek(0)
            reply.truncate()
            with self._request(remote, {}) as response:
                _raise_for_status(response, remote)
                reply.writelines(self._body(response, 0))
            reply.seek(0)
            return response.links.get("next", {}).get("url")

        def attempt() -> tuple[T, str | None]:
            link = self._persist(remote, receive)
            return read(reply), link

        return until_sound(remote, attempt)

    def _persist(self, remote: Remote, action: Callable[[], T]) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Interrupted),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=_back_off,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(action)
        except _Interrupted as error:
            raise Unreachable(f"{remote.name}: {error}, {ATTEMPTS} times in a row. Try again later") from None

    def _sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise Stopped

    def _from(self, remote: Remote, start: int) -> Generator[bytes, None, None]:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        with self._request(remote, headers) as response:
            if start and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # nothing is left; the caller's check tells whether the file is whole
            _raise_for_status(response, remote)
            # A server may ignore Range and send everything.
            yield from self._body(response, 0 if response.status_code == httpx.codes.PARTIAL_CONTENT else start)

    @contextmanager
    def _request(self, remote: Remote, headers: dict[str, str]) -> Iterator[httpx.Response]:
        # httpx drops the token when a redirect leaves the host.
        headers = headers | ({"Authorization": f"Bearer {remote.token}"} if remote.token else {})
        try:
            with self._http.stream("GET", remote.url, headers=headers) as response:
                yield response
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise Unavailable(f"{remote.name} has no usable address. {remote.advice}") from None
        except httpx.RequestError as error:
            raise _Interrupted(f"the connection failed ({type(error).__name__})") from None

    def _body(self, response: httpx.Response, skip: int) -> Iterator[bytes]:
        for chunk in response.iter_bytes():
            if self.stopping.is_set():
                raise Stopped
            with self._counting:
                self.received += len(chunk)
            if len(chunk) > skip:
                yield chunk[skip:]
            skip = max(0, skip - len(chunk))


def until_sound(remote: Remote, attempt: Callable[[], T]) -> T:
    """Repeat a download that raises `Damaged`, having thrown away what it got."""
    stop = tenacity.stop_after_attempt(DOWNLOADS_OF_A_DAMAGED_FILE)
    try:
        return tenacity.Retrying(retry=tenacity.retry_if_exception_type(Damaged), stop=stop, reraise=True)(attempt)
    except Damaged as error:
        raise Unavailable(
            f"{remote.name} arrived damaged {DOWNLOADS_OF_A_DAMAGED_FILE} times ({error}). "
            f"The server's file may have changed, or a proxy may alter it. {remote.advice}"
        ) from None


def _raise_for_status(response: httpx.Response, remote: Remote) -> None:
    status = response.status_code
    answer = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}"
    if status in (httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_MANY_REQUESTS) or response.is_server_error:
        raise _Interrupted(answer, _retry_after(response.headers.get("Retry-After", "")))
    if not response.is_success:
        kind = HohonetError if status == httpx.codes.UNAUTHORIZED else Unavailable
        raise kind(f"{remote.name}: {answer}. {remote.advice}")


def _retry_after(header: str) -> float:
    if date := parsedate_tz(header):
        return mktime_tz(date) - time.time()
    return float(header) if header.isdecimal() else 0


def _back_off(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, _Interrupted)
    doubling = tenacity.wait_exponential(FIRST_WAIT) + tenacity.wait_random(0, FIRST_WAIT)
    return min(max(error.wait, doubling(state)), LONGEST_WAIT)


def check_digest(algorithm: str, expected: str, path: Path) -> None:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    compare_digests(algorithm, expected, found.hexdigest())


def compare_digests(algorithm: str, expected: str, found: str) -> None:
    if found != expected.lower():
        raise Damaged(f"its {algorithm.upper()} is {found}, not {expected}")


def check_zip(path: Path) -> None:
    """For hosts that publish no checksum: every member carries a CRC-32."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() is not None:
                raise Damaged("a member fails its CRC-32")
    # A flipped byte in the directory can also read as another method, a password or a seek before the start.
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise Damaged("it is not a whole zip archive") from None


def check_png(path: Path) -> None:
    """Every chunk of a PNG carries a CRC-32."""
    try:
        with Image.open(path, formats=["PNG"]) as picture:
            picture.verify()
    except (OSError, SyntaxError, ValueError):
        raise Damaged(f"{path.name} fails its CRC-32") from None
