"""Rooms and network-like signals for the geometry tests."""

import json
import zipfile

import numpy as np
import shapely
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout
from hohonet.geometry.polygons import iou
from hohonet.geometry.pose import Pose

BOX = np.array([(-2, -1.5), (-2, 2.5), (3, 2.5), (3, -1.5)])
ELL = np.array([(-2, -1.5), (-2, 5), (0.8, 5), (0.8, 1.5), (3, 1.5), (3, -1.5)])
HIDDEN_WING = np.array([(-2, -1.5), (-2, 4.5), (5, 4.5), (5, 2), (1.5, 2), (1.5, -1.5)])
BAY = np.array([(-2, -1.5), (-2, 1.2), (-0.2, 2.5), (3, 2.5), (3, -1.5)])
ROOMS = {"box": BOX, "ell": ELL, "hidden wing": HIDDEN_WING, "bay": BAY}

turns = st.floats(-np.pi, np.pi)
floors = st.sampled_from(list(ROOMS.values()))
cameras = st.builds(Pose, st.floats(-1, 0.5), st.floats(-0.8, 0.8), turns)


def seen_from(floor, pose):
    return Layout(pose.inverse().apply(floor), 2.7).visible()


def floor_iou(first, second):
    return iou(shapely.make_valid(first.polygon), shapely.make_valid(second.polygon))


def corner_signal(layout, width):
    columns = sphere.longitude_to_column(sphere.longitude_of(layout.floor), width)
    apart = np.abs((np.arange(width)[:, None] - columns + width / 2) % width - width / 2)
    return 0.96 ** (apart.min(axis=1) * 1024 / width)


def perfect_signals(layout, width=1024):
    return layout.boundary(width), corner_signal(layout, width)


def noisy_signals(layout, rng, width=1024, degrees=0.6, shared=0.5):
    """Smooth error, of which `shared` is common to ceiling and floor; blurred steps; soft, moved or missing peaks."""
    scale = width / 1024
    drift = gaussian_filter1d(rng.normal(size=(4, width)), 25 * scale, mode="wrap")
    drift /= drift.std(axis=1, keepdims=True)
    error = np.sqrt(1 - shared) * drift[:2] + np.sqrt(shared) * drift[2] * [[-1], [1]]
    boundary = gaussian_filter1d(layout.boundary(width), 2.5 * scale, mode="wrap")
    boundary += np.radians(degrees * error + rng.normal(0, 0.03, (2, width)))
    corner = np.roll(gaussian_filter1d(corner_signal(layout, width), 4 * scale, mode="wrap"), rng.integers(-2, 3))
    return boundary, corner * np.clip(0.75 + 0.4 * drift[3], 0, 1)


def matterport_test_layouts(reference):
    folder = reference / "data/matterport_layout"
    with zipfile.ZipFile(folder / "label_data.zip") as archive:
        for line in (folder / "mp3d_test.txt").read_text().splitlines():
            label = json.loads(archive.read(f"label_data/{'_'.join(line.split())}_label.json"))
            floor = [(point["xyz"][0], -point["xyz"][2]) for point in label["layoutPoints"]["points"]]
            yield Layout(floor, label["layoutHeight"])


@st.composite
def star_rings(draw):
    """Any outline that is wholly in sight from the origin."""
    reach = draw(st.lists(st.floats(0.7, 8), min_size=4, max_size=14))
    jitter = np.array(draw(st.lists(st.floats(0, 0.7), min_size=len(reach), max_size=len(reach))))
    longitude = (np.arange(len(reach)) + jitter) * 2 * np.pi / len(reach) + draw(turns)
    return sphere.heading(longitude) * np.array(reach)[:, None]
