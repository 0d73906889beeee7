"""Checks of a prepared cache: that its splits are apart, its floors level, and its labels on their pictures' edges.

A reader's mistake spoils every panorama alike, so each check pools a sample, and one odd room cannot fail it. Splits
are often made apart, so each is then checked alone too.

The `..._agreement` functions compare a label's edges with those of its (H, 2H, 3) picture at every turn. They return
(W,) scores in standard deviations, of which score k is for `np.roll(image, k, axis=1)` at that width.

`fit_floor` tests depth: only true ray distance, in metres, makes a floor flat and a tripod's height below the camera.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np
import pandas as pd

from hohonet.data.cache import Cache, evenly
from hohonet.data.class_lists import classes_of
from hohonet.data.images import resize_image, resize_nearest
from hohonet.data.reader import UNASSIGNED
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout

MAX_HEIGHT = 256  # pixels; pictures are checked at no more

# Comparing a label's edges with its picture's.
# Contrast past this many grey levels a pixel counts no more, so a window cannot outvote every faint wall edge.
FULL_CONTRAST = 4.0
FULL_BEND = 0.05

# Finding the floor.
# Nearer the horizon half a pixel is a large error in height; nearer the pole, scanners see nothing.
BAND = np.radians([25, 70])
MIN_SHARE = 0.03
# Per radian of latitude, the logarithm of the drop below the camera changes by 0 on a floor and 2 or more on a wall.
WALL_SLOPE = 1.3
FLOOR_DEPTH = 0.75

# What a cache must meet.
SAMPLE_SIZE = 24
# A split with fewer labels than this has only its units checked alone, since odd rooms could fail the other checks.
ENOUGH_TO_POOL = 12
TRIPOD_HEIGHTS = (0.8, 2.3)
# In one or two panoramas, a table may pass for the floor.
FEW_FLOORS, TABLE_HEIGHT = 2, 0.4
MAX_TILT_DEGREES = 5.0
MAX_ROUGHNESS_PERCENT = 1.5
# Below this height, the size of a pixel alone makes a true plane look rough.
COARSE_HEIGHT = 64
MIN_FLOOR_PERCENT = 10.0
UNTURNED = np.radians(3)
# A bare or symmetric room fits about as well turned, so a turn must lead by this many standard deviations to count.
MAX_LEAD = 1.0
# A few lines fit a wrong turn by chance more often than a map does. These are the leads allowed to 1, 2, 3... layouts.
MAX_LEADS_OF_FEW = (4.5, 3.5, 2.75, 2.25, 1.75, 1.5, 1.25)
MAX_NAMED = 10

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Finding:
    """One check's result: a `value` that must lie from `low` to `high`. `cause` is what a failure usually means."""

    name: str
    value: float
    unit: str
    cause: str
    low: float = -np.inf
    high: float = np.inf

    @property
    def passed(self) -> bool:
        return bool(self.low <= self.value <= self.high)

    @property
    def bound(self) -> str:
        if np.isfinite([self.low, self.high]).all():
            return f"{self.low:g} to {self.high:g}"
        return f"at least {self.low:g}" if np.isfinite(self.low) else f"at most {self.high:g}"


def check_cache(cache: Cache) -> list[Finding]:
    """Run every check that this cache's labels allow, and return the findings, passed or not."""
    findings = [*_check_splits(cache.index), *_check_copies(cache)]
    for label in EDGES:
        labelled = cache.index[f"has_{label}"]
        pooled = list(_check_labels(cache, label, _sample(cache, labelled)))
        findings += pooled
        if all(finding.passed for finding in pooled) or label == "depth":
            splits = sorted(set(cache.index["split"][labelled]))
            for split in splits if len(splits) > 1 else ():
                findings += _check_alone(cache, label, split)
    return findings


def require_sound(cache: Cache) -> None:
    """Raise a `HohonetError` that lists each check that the cache fails, if there is any."""
    if failed := [finding for finding in check_cache(cache) if not finding.passed]:
        lines = (f"\n  {f.name}: {f.value:.3g} {f.unit}, and must be {f.bound}. {f.cause}" for f in failed)
        raise HohonetError(f"the prepared {cache.description['title']} fails its checks:{''.join(lines)}")


def layout_agreement(image: np.ndarray, layout: Layout) -> np.ndarray:
    """(W,) how well a layout's boundaries and corners lie on the picture's edges, at each turn."""
    height = min(len(image), MAX_HEIGHT)
    width = 2 * height
    edges = np.zeros((2, height, width), dtype=np.float32)
    rows = np.rint(sphere.latitude_to_row(-layout.boundary(width), height)).astype(int).clip(0, height - 1)
    edges[0, rows, np.arange(width)] = 1
    corners = np.rint(layout.visible().to_corners(height)).astype(int)
    for (column, top), (_, bottom) in corners.reshape(-1, 2, 2):
        edges[1, max(top, 0) : bottom, column % width] = 1
    return _agreement(image, edges)


def depth_agreement(image: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """(W,) how well the steps and creases of (H, 2H) depth lie on the picture's edges, at each turn."""
    depth = resize_nearest(depth, min(len(image), MAX_HEIGHT))
    logarithm = np.log(np.where(depth > 0, depth, np.nan))
    bends = [np.roll(logarithm, 1, axis) - 2 * logarithm + np.roll(logarithm, -1, axis) for axis in (0, 1)]
    return _agreement(image, np.minimum(np.nan_to_num(np.abs(bends)) / FULL_BEND, 1))


def label_agreement(image: np.ndarray, semantic: np.ndarray) -> np.ndarray:
    """(W,) how well the borders between (H, 2H) classes lie on the picture's edges, at each turn."""
    labels = resize_nearest(semantic, min(len(image), MAX_HEIGHT))
    return _agreement(image, np.array([np.roll(labels, 1, axis) != np.roll(labels, -1, axis) for axis in (0, 1)]))


def turns_of(scores: np.ndarray) -> np.ndarray:
    """(W,) how far right the picture is moved for each score, in radians from -π to π."""
    return 2 * np.pi * np.fft.fftfreq(len(scores))


def _agreement(image: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """`edges` is (2, H, W): those met going down, then those met going across."""
    spectrum = np.fft.rfft(edges.astype(np.float32)) * np.fft.rfft(_ridges(resize_image(image, edges.shape[1]))).conj()
    scores = np.fft.irfft(spectrum.sum(axis=(0, 1)))
    return (scores - scores.mean()) / max(scores.std(), 1e-6)


def _ridges(image: np.ndarray) -> np.ndarray:
    """(2, H, W) how much more of an edge each pixel is than those on either side, which discounts mere texture."""
    margin = 16
    colours = np.pad(image, ((0, 0), (margin, margin), (0, 0)), mode="wrap").astype(np.float32)
    ridges = []
    for down, across in ((1, 0), (0, 1)):
        slope = np.sqrt(cv2.transform(cv2.Sobel(colours, -1, across, down, scale=1 / 8) ** 2, np.full((1, 3), 1 / 3)))
        edge = slope / (slope + FULL_CONTRAST)
        ridges.append(cv2.GaussianBlur(edge, (3, 3), 0) - cv2.blur(edge, (1 + 12 * across, 1 + 12 * down)))
    return np.array(ridges)[..., margin:-margin]


@dataclass(frozen=True)
class FloorPlane:
    """The floor that a depth map shows: the camera's height above it in metres, and its tilt in radians.

    `roughness` is the median distance of the floor's pixels from the plane, as a share of `camera_height`.
    """

    camera_height: float
    tilt: float
    roughness: float


def in_band(height: int) -> np.ndarray:
    """(H,) bool, the rows in which the floor is looked for."""
    down = -sphere.latitudes(height)
    return (down > BAND[0]) & (down < BAND[1])


def fit_floor(depth: np.ndarray, labelled: np.ndarray | None = None) -> FloorPlane | None:
    """Fit a plane to the floor in (H, 2H) depth. None if too little of it shows.

    The floor is the pixels that the mask `labelled` marks, or else the lowest surface that is not steep.
    """
    height = min(len(depth), MAX_HEIGHT)
    depth, rows = resize_nearest(depth, height), in_band(height)
    points = sphere.pixel_rays(height) * depth[..., None]
    chosen = _lowest_level_surface(-points[..., 2], rows) if labelled is None else resize_nearest(labelled, height)
    floor = points[chosen & (depth > 0) & rows[:, None]].astype(np.float64)
    if len(floor) < max(MIN_SHARE * rows.sum() * 2 * height, 10):
        return None
    design, drop = np.c_[floor[:, :2], np.ones(len(floor))], -floor[:, 2]
    plane = np.array([0, 0, np.median(drop)])
    for _ in range(8):
        # Reweighting makes this a fit of least absolute error, which rugs and low furniture do not move.
        weight = 1 / np.sqrt(abs(design @ plane - drop) + 0.005 * np.median(drop))
        plane = np.linalg.lstsq(design * weight[:, None], drop * weight)[0]
    roughness = np.median(abs(design @ plane - drop)) / np.median(drop)
    return FloorPlane(float(plane[2]), float(np.arctan(np.hypot(*plane[:2]))), float(roughness))


def _lowest_level_surface(drop: np.ndarray, rows: np.ndarray) -> np.ndarray:
    step = max(len(drop) // 64, 1)
    logarithm = np.log(np.where(drop > 0, drop, np.nan))
    slope = (np.roll(logarithm, step, axis=0) - np.roll(logarithm, -step, axis=0)) / (2 * step * np.pi / len(drop))
    level = (abs(slope) < WALL_SLOPE) & rows[:, None]
    return level & (drop > FLOOR_DEPTH * np.percentile(drop[level], 80)) if level.any() else level


EDGES: dict[str, Callable[..., np.ndarray]] = {
    "depth": depth_agreement,
    "semantic": label_agreement,
    "layout": layout_agreement,
}


def _check_labels(cache: Cache, label: str, records: Sequence[Record]) -> Iterator[Finding]:
    if not records:
        return
    scores = [
        [EDGES[label](image, getattr(record, label)) for image in (record.image, np.fliplr(record.image).copy())]
        for record in records
    ]
    few = label == "layout" and len(records) <= len(MAX_LEADS_OF_FEW)
    yield _check_turn(label, MAX_LEADS_OF_FEW[len(records) - 1] if few else MAX_LEAD, *np.sum(scores, axis=0))
    if label == "depth":
        yield from _check_floor(records, floor=None)
    if label == "semantic" and "floor" in (classes := classes_of(cache)):
        yield from _check_floor_labels(records, classes.index("floor"))


def _check_alone(cache: Cache, label: str, split: str) -> Iterator[Finding]:
    """What fails in one split. What passes would only repeat the pooled findings."""
    records = _sample(cache, cache.index[f"has_{label}"] & (cache.index["split"] == split))
    findings: Iterable[Finding] = ()
    if len(records) >= ENOUGH_TO_POOL:
        findings = _check_labels(cache, label, records)
    elif label == "depth":
        low = TABLE_HEIGHT if len(records) <= FEW_FLOORS else TRIPOD_HEIGHTS[0]
        findings = (replace(found, low=low) for found in _check_floor(records, floor=None) if found.unit == "m")
    return (replace(finding, name=f"{finding.name}, in {split}") for finding in findings if not finding.passed)


def _sample(cache: Cache, among: pd.Series) -> list[Record]:
    chosen = evenly(np.flatnonzero(among), SAMPLE_SIZE)
    # Read at a stored size: shrinking depth by two moves every ray half a pixel.
    height = min((size for size in cache.heights if size >= MAX_HEIGHT), default=max(cache.heights))
    return [cache.read(position, height) for position in chosen]


def _divided(index: pd.DataFrame, keys: Iterable[Key]) -> dict[str, list[Key]]:
    """For each family of splits, such as "" or "fold2", the keys whose panoramas are in more than one of its parts."""
    parts: dict[str, dict[Key, set[str]]] = defaultdict(lambda: defaultdict(set))
    for key, split, subsets in zip(keys, index["split"], index["subsets"], strict=True):
        for family, _, part in (name.rpartition("/") for name in (split, *subsets)):
            if part != UNASSIGNED and (family or part == split):
                parts[family][key].add(part)
    return {family: [key for key, found in parts[family].items() if len(found) > 1] for family in sorted(parts)}


def _check_splits(index: pd.DataFrame) -> Iterator[Finding]:
    for family, shared in _divided(index, index["house"]).items():
        cause = f"Testing would reward memory of {', '.join(sorted(shared)[:3]) or 'them'}; mend the split lists."
        yield Finding(f"Houses in two splits{family and f' of {family}'}", len(shared), "houses", cause, high=0)


def _check_copies(cache: Cache) -> Iterator[Finding]:
    """One picture under two names. Only those whose checksums agree are read and compared."""
    index, checksums = cache.index, cache.picture_checksums()
    suspects = {checksum for shared in _divided(index, checksums).values() for checksum in shared}
    positions = [position for position, checksum in enumerate(checksums) if checksum in suspects]
    rows = index.iloc[positions]
    pictures = [hashlib.sha256(cache.read(position, labels=()).image.tobytes()).digest() for position in positions]
    names: dict[bytes, list[str]] = defaultdict(list)
    for picture, name, split in zip(pictures, rows["id"], rows["split"], strict=True):
        names[picture].append(f"{name} ({split})")
    copied = list(dict.fromkeys(picture for shared in _divided(rows, pictures).values() for picture in shared))
    listed = "; ".join(" = ".join(names[picture][:MAX_NAMED]) for picture in copied[:MAX_NAMED])
    cause = f"These are the same picture: {listed}{'; and more' * (len(copied) > MAX_NAMED)}. Keep one of each."
    yield Finding("Pictures in two splits", len(copied), "pictures", cause, high=0)


def _check_turn(label: str, allowed: float, scores: np.ndarray, mirrored: np.ndarray) -> Finding:
    turns = turns_of(scores)
    unturned = abs(turns) <= max(UNTURNED, abs(turns[1]))
    lead = (max(scores[~unturned].max(), mirrored.max()) - scores[unturned].max()) / max(scores.std(), 1e-6)
    change = "mirrored" if mirrored.max() > scores.max() else f"turned by {np.degrees(turns[scores.argmax()]):.0f}°"
    cause = f"The two fit best with the picture {change}."
    return Finding(f"Lead of the best turn over none, {label} on colour", float(lead), "s.d.", cause, high=allowed)


def _check_floor(records: Sequence[Record], floor: int | None) -> Iterator[Finding]:
    """`floor` is its class, or None to find it from depth alone."""
    what = "Floor" if floor is None else "Labelled floor"
    planes = [
        fit_floor(r.depth, None if floor is None else _pixels_of(r, floor)) for r in records if r.depth is not None
    ]
    if not planes:
        return
    found = [plane for plane in planes if plane]
    cause = "The depth shows no floor: it may be upside down, or not ray distance."
    yield Finding(f"{what} found", 100 * len(found) / len(planes), "% of panoramas", cause, low=25)
    if found:
        height, tilt, roughness = np.median([(p.camera_height, p.tilt, p.roughness) for p in found], axis=0).tolist()
        cause = "Depth is in other units than the reader takes (for your own data, set depth_scale)."
        yield Finding(f"{what} below the camera", height, "m", cause, *TRIPOD_HEIGHTS)
        cause = "The panoramas are not upright."
        yield Finding(f"{what} tilt", float(np.degrees(tilt)), "°", cause, high=MAX_TILT_DEGREES)
        cause = "Depth is not distance along the ray (z-depth bends the floor), or labels are wrong."
        allowed = MAX_ROUGHNESS_PERCENT * max(COARSE_HEIGHT / len(records[0].image), 1)
        yield Finding(f"{what} off its plane", 100 * roughness, "%", cause, high=allowed)


def _pixels_of(record: Record, number: int) -> np.ndarray:
    return np.asarray(record.semantic) == number


def _check_floor_labels(records: Sequence[Record], number: int) -> Iterator[Finding]:
    floors = [_pixels_of(record, number) for record in records]
    share = 100 * float(np.mean([floor[in_band(len(floor))].mean() for floor in floors]))
    cause = "The labels are misread: colour channels swapped, or classes numbered otherwise."
    yield Finding("Labelled floor, looking down", share, "% of pixels", cause, low=MIN_FLOOR_PERCENT)
    above = 100 * sum(floor[: len(floor) // 2].sum() for floor in floors) / max(sum(map(np.sum, floors)), 1)
    yield Finding("Labelled floor above the horizon", float(above), "%", cause, high=5)
    if share >= MIN_FLOOR_PERCENT:
        yield from _check_floor(records, number)
