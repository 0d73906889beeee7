"""Ways to tell that a download is whole. Each raises `Damaged`."""

import hashlib
import zipfile
import zlib
from pathlib import Path

from PIL import Image

from hohonet_pipeline.downloads.client import Damaged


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
