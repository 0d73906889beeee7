"""Folders of tiny panoramas, as users keep them."""

import zlib

import numpy as np

from hohonet.data.images import write_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.geometry.layout import Layout
from sources import load

ROOM = Layout(np.array([(-2, -1), (-2, 3), (1, 3), (1, -1)]), 2.8)


def pictures(folder, *names):
    """Each has a colour of its own, so that none is a copy of another."""
    for name in names:
        colour = np.frombuffer(zlib.crc32(name.encode()).to_bytes(4), np.uint8)[:3]
        write_image(folder / name, np.tile(colour, (8, 16, 1)))
    return folder


def splits(folder, *also, **options):
    return {record.id: record.split for record in load("folder", folder, *also, height=8, **options)}


def prepared(folder, height=8, check=None, **options):
    out = folder.with_name(f"{folder.name}.cache")
    return prepare("folder", Source(folder), out, [height], options=options, check=check, workers=1)


def unread(cache):
    return dict(cache.table("unread").to_numpy().tolist()) if cache.has_table("unread") else {}
