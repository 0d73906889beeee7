"""The pictures that a command is given, and names for what it makes of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hohonet.data.images import SUFFIXES
from hohonet.errors import HohonetError


@dataclass(frozen=True)
class Outcome:
    done: bool
    message: str


def name_outputs(inputs: Sequence[Path], out: Path, endings: tuple[str, ...]) -> list[tuple[Path, Path]]:
    """Each picture in these files and folders, with the path to which its outputs add their `endings`.

    NAME, then NAME-2 and so on: no output replaces another, an input or what lies beside one as its label, even where
    letter case is ignored.
    """
    pictures = list(dict.fromkeys(picture for path in inputs for picture in _pictures_in(path, endings)))
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HohonetError(f"the folder {out} cannot be made: {error.strerror}") from None
    folder = out.resolve()
    places = (place for picture in pictures for place in (picture.resolve(), picture.parent.resolve() / picture.name))
    among_inputs = any(place.parent == folder for place in places)
    taken = {file.name.lower() for file in out.iterdir()} if among_inputs else set()
    numbers: dict[str, Iterator[int]] = {}
    jobs = []
    for picture in pictures:
        stems = (picture.stem + f"-{n}" * (n > 1) for n in numbers.setdefault(picture.stem.lower(), count(1)))
        stem = next(stem for stem in stems if taken.isdisjoint((stem + end).lower() for end in endings))
        taken.add((stem + endings[0]).lower())
        jobs.append((picture, out / stem))
    return jobs


def _pictures_in(path: Path, endings: tuple[str, ...]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
    if pictures := [file for file in files if not file.name.startswith(".") and not file.name.endswith(endings)]:
        return pictures
    raise HohonetError(f"{path} holds no picture ({', '.join(SUFFIXES)})")
