"""Taking pictures of a scene: anti-aliased colour, with the exact depth and class at each pixel's centre."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hohonet.data.classes import UNLABELLED
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.scene import Scene
from hohonet.data.synthetic.tracer import unit
from hohonet.geometry.sphere import pixel_rays

TONE_STEPS = 4096
BRIGHTEST = 4.0


@dataclass(frozen=True, eq=False)
class Lens:
    """Unit rays through the centres (V, H, W, 3) and the corners (V, H + 1, W + 1, 3) of the pixels of V views."""

    centres: np.ndarray
    corners: np.ndarray
    spread: float

    @classmethod
    def of(cls, rays: np.ndarray, spread: float) -> "Lens":
        wider = np.pad(rays, [(0, 0), (1, 1), (1, 1), (0, 0)], mode="reflect", reflect_type="odd")
        return cls(unit(rays), unit(_sum_of_four(wider)), spread)


@dataclass(frozen=True, eq=False)
class Photo:
    """Per view: RGB uint8, ray distance in metres (0 is missing), and class."""

    image: np.ndarray
    depth: np.ndarray
    semantic: np.ndarray


@cache
def panorama_lens(height: int) -> Lens:
    return Lens.of(pixel_rays(height)[None], np.pi / height)


def photograph(scene: Scene, position: np.ndarray, axes: np.ndarray, lens: Lens, chance: Chance) -> Photo:
    """`axes` has the camera's x, y and z axes as rows."""
    turn = axes.astype(np.float32)
    centres, distance, triangle = scene.look(position, lens.centres @ turn, lens.spread)
    corners, _, _ = scene.look(position, lens.corners @ turn, lens.spread)
    depth = distance * scene.has_depth.take(triangle)
    semantic = np.where(depth > 0, scene.labels.take(triangle), np.uint8(UNLABELLED))
    return Photo(_develop(centres / 2 + _sum_of_four(corners) / 8, chance), depth, semantic)


def dropouts(chance: Chance, height: int, width: int) -> np.ndarray:
    """(height, width) the patches that a scan missed."""
    coarse = chance.arrays().standard_normal((12, 24), dtype=np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) > chance.uniform(2.1, 3)


def _sum_of_four(values: np.ndarray) -> np.ndarray:
    rows = values[:, 1:] + values[:, :-1]
    return rows[:, :, 1:] + rows[:, :, :-1]


def _develop(light: np.ndarray, chance: Chance) -> np.ndarray:
    """Exposure, white balance, a tone curve and grain."""
    sample = light.reshape(-1, 3)[::37]
    bright = np.percentile(sample, 70, axis=0).clip(1e-3)
    balance = (bright.mean() / bright) ** chance.uniform(0.1, 0.6) * [chance.uniform(0.96, 1.04) for _ in range(3)]
    gain = balance * chance.uniform(0.38, 0.85) / bright.mean() * TONE_STEPS / BRIGHTEST
    steps = np.minimum(light * gain.astype(np.float32), TONE_STEPS - 1).astype(np.uint16)
    linear = np.linspace(0, BRIGHTEST, TONE_STEPS, dtype=np.float32)
    tones = 255 * (linear / (1 + linear**2.5) ** 0.4) ** chance.uniform(0.44, 0.58)
    grain = (chance.arrays().random((*light.shape[:-1], 1), dtype=np.float32) - 0.5) * chance.uniform(1, 4)
    return (tones.take(steps) + grain + 0.5).clip(0, 255).astype(np.uint8)
