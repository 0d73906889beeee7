"""How well a label's edges lie on its picture's, at every turn of the picture.

Each function returns (W,) scores in standard deviations. Score k is for `np.roll(image, k, axis=1)` at that width.
"""

import cv2
import numpy as np

from hohonet.data.images import resize_image, resize_nearest
from hohonet.geometry import sphere
from hohonet.geometry.layout import Layout

MAX_HEIGHT = 256
# Contrast past this many grey levels a pixel counts no more, so a window cannot outvote every faint wall edge.
FULL_CONTRAST = 4.0
FULL_BEND = 0.05


def layout_agreement(image: np.ndarray, layout: Layout) -> np.ndarray:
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
    """Steps and creases both bend the logarithm of depth."""
    depth = resize_nearest(depth, min(len(image), MAX_HEIGHT))
    logarithm = np.log(np.where(depth > 0, depth, np.nan))
    bends = [np.roll(logarithm, 1, axis) - 2 * logarithm + np.roll(logarithm, -1, axis) for axis in (0, 1)]
    return _agreement(image, np.minimum(np.nan_to_num(np.abs(bends)) / FULL_BEND, 1))


def label_agreement(image: np.ndarray, semantic: np.ndarray) -> np.ndarray:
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
