"""The pictures that a command is given, where their outputs go, and how each of them went."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from hohonet.data.images import SUFFIXES
from hohonet.data.output_names import Names, place_of, printable
from hohonet.errors import HohonetError

# Which picture each NAME in an output folder stands for. The format is in docs/predicting.md.
NAMES_FILE = ".hohonet-{command}"
# Of the files with one suffix that a folder holds and that are passed over, this many are named.
MOST_NAMED = 20


@dataclass(frozen=True)
class Outcome:
    """Whether a command succeeded on one picture, and the line to print about it."""

    done: bool
    message: str


def list_pictures(
    inputs: Sequence[Path], endings: tuple[str, ...], tell: Callable[[str], None] = lambda line: None
) -> list[Path]:
    """List the files among `inputs` and the pictures in the folders among them, each once.

    In folders, hidden files and names with these `endings` are skipped. `tell` gets a line on whatever else is skipped.
    """
    pictures: dict[Path, Path] = {}
    for picture in chain.from_iterable(_pictures_in(path, endings, tell) for path in inputs):
        pictures.setdefault(place_of(picture), picture)
    return list(pictures.values())


def name_outputs(
    command: str,
    pictures: Sequence[Path],
    out: Path,
    endings: Sequence[str],
    other_inputs: Sequence[Path] = (),
    written: Sequence[str] = (),
) -> Names:
    """Give each picture a NAME in `out`, to which its outputs add their endings.

    `endings` are all that the command can write, and `written` those that it will now; by default all. Nothing is
    replaced in a folder of inputs, since even an unchanged output may have been kept there as a label.
    """
    folders = {place.parent for file in (*pictures, *other_inputs) for place in (file.resolve(), place_of(file))}
    names = Names(out / NAMES_FILE.format(command=command), endings)
    names.claim([[picture] for picture in pictures], written or endings, replace=out.resolve() not in folders)
    return names


def _pictures_in(path: Path, endings: tuple[str, ...], tell: Callable[[str], None]) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = sorted(path.iterdir())
    except OSError as error:
        raise HohonetError(f"{path} cannot be read: {error.strerror}") from None
    pictures, left = [], defaultdict(list)
    for file in files:
        if file.name.startswith(".") or file.name.lower().endswith(endings):
            continue
        if file.is_dir():
            left["folders inside it are not searched"].append(file.name)
        elif (suffix := file.suffix.lower()) in SUFFIXES:
            pictures.append(file)
        else:
            left[f"{suffix or 'a name with no suffix'} is not a kind of picture that is read"].append(file.name)
    for cause, names in left.items():
        more = f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        tell(printable(f"Passed over in {path}, since {cause}: {', '.join(names[:MOST_NAMED])}{more}"))
    if not pictures:
        raise HohonetError(f"{path} holds no picture ({', '.join(SUFFIXES)}); folders inside it are not searched")
    return pictures
