"""Small synthetic datasets for the readers' tests, and ways to read them."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from hohonet.data.reader import Reject, Sample, make_reader
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate

_SCRATCH = tempfile.TemporaryDirectory()

# How one text comes back from Windows and from editors.
SAVED_AS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "loose": lambda text: "\n" + text.replace(" ", " \t").replace("\n", "  \n\n").rstrip(),
    "commented": lambda text: "# saved again\n" + text,
    "titled": lambda text: "Exported on Monday\n" + text,
    "spreadsheet": lambda text: "".join(
        ";".join(f'"{cell}"' for cell in line.split()) + ";\n" for line in text.splitlines()
    ),
    "upper case": str.upper,
}


@cache
def synthetic(dataset, height=64):
    """The folder of eight panoramas in four homes. It is shared between tests, so copy it to change it."""
    folder = Path(_SCRATCH.name, f"{dataset}-{height}")
    generate(dataset, folder, Homes(homes=4, panoramas=2, height=height), workers=1)
    return folder


def scan(dataset, *folders, **options):
    found = list(make_reader(dataset, options).scan(Source(folders[0], folders[1:])))
    return [item for item in found if isinstance(item, Sample)], [item for item in found if isinstance(item, Reject)]


def load(dataset, *folders, height=64, **options):
    return [sample.load(height).resized(height) for sample in scan(dataset, *folders, **options)[0]]


def degrees_between(axes, truth):
    """The turn from one set of axes to the other, whatever their order and signs."""
    return np.degrees(np.arccos(min((np.abs(axes @ truth.T).max(axis=1).sum() - 1) / 2, 1)))
