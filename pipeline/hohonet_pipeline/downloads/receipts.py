"""A hidden list of a folder's files, written once all have arrived and been verified, so a rerun needs no network."""

import json
from pathlib import Path

from hohonet.files import write_json

RECEIPT = ".receipt.json"


def write_receipt(folder: Path) -> None:
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    write_json(folder / RECEIPT, {path.relative_to(folder).as_posix(): path.stat().st_size for path in files})


def is_complete(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / RECEIPT).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, ValueError):
        return False
