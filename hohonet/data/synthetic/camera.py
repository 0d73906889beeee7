"""Photographing a synthetic home, with a real camera's flaws."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from hohonet.data.record import UNLABELLED
from hohonet.data.synthetic.chance import Chance
from hohonet.data.synthetic.rendering import Scene, unit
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
        """The lens whose pixels look along `rays`, (V, H, W, 3), which are `spread` radians apart."""
        wider = np.pad(rays, [(0, 0), (1, 1), (1, 1), (0, 0)], mode="reflect", reflect_type="odd")
        return cls(unit(rays), unit(_sum_of_four(wider)), spread)


@dataclass(frozen=True, eq=False)
class Photo:
    """V rendered views: RGB (V, H, W, 3) uint8, ray distance (V, H, W) in metres or 0, and classes (V, H, W)."""

    image: np.ndarray
    depth: np.ndarray
    semantic: np.ndarray


@cache
def panorama_lens(height: int) -> Lens:
    """The lens of one panorama of this height."""
    return Lens.of(pixel_rays(height)[None], np.pi / height)


def photograph(scene: Scene, position: np.ndarray, axes: np.ndarray, lens: Lens, chance: Chance) -> Photo:
    """Render the scene through a lens at `position`, (3,). `axes` has the camera's x, y and z axes as rows."""
    turn = axes.astype(np.float32)
    centres, distance, triangle = scene.look(position, lens.centres @ turn, lens.spread)
    corners, _, _ = scene.look(position, lens.corners @ turn, lens.spread)
    depth = distance * scene.has_depth.take(triangle)
    semantic = np.where(depth > 0, scene.labels.take(triangle), np.uint8(UNLABELLED))
    return Photo(_develop(centres / 2 + _sum_of_four(corners) / 8, chance), depth, semantic)


def dropouts(chance: Chance, height: int, width: int) -> np.ndarray:
    """(height, width) bool, random patches that a scan missed."""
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


def add_flaws(image: np.ndarray, chance: Chance) -> np.ndarray:
    """Give an (H, 2H, 3) uint8 picture colour casts, blur, noise and covered poles. No edge is moved."""
    height, rng = len(image), chance.arrays()
    pixels: np.ndarray = image.astype(np.float32)
    grey = pixels @ np.full((3, 3), 1 / 3, np.float32)
    pixels = cv2.addWeighted(pixels, saturation := chance.uniform(0.7, 1.5), grey, 1 - saturation, 0)
    # Merged exposures flatten the light over a room, and leave its detail.
    light = _smooth(cv2.resize(grey, (16, 8), interpolation=cv2.INTER_AREA), height)
    pixels *= ((light + 20) / (light.mean() + 20)) ** -chance.uniform(-0.15, 0.4)
    casts = chance.uniform(0, 0.09) * (rng.normal(0, 1, (4, 8, 1)) + rng.normal(0, 0.28, (4, 8, 3)))
    pixels *= _smooth(np.exp(casts + rng.normal(0, 0.025, 3) + chance.uniform(-0.25, 0.05)), height)
    soft = cv2.GaussianBlur(pixels, (0, 0), chance.uniform(0.5, 1.2) * height / 256)
    pixels = cv2.addWeighted(pixels, sharpness := chance.uniform(0.3, 1.5), soft, 1 - sharpness, 0)
    pixels = pixels + rng.standard_normal((height, 2 * height, 1), np.float32) * chance.triangular(0, 4, 0)
    _cover_poles(pixels, chance)
    return pixels.clip(0, 255).astype(np.uint8)


def _smooth(coarse: np.ndarray, height: int) -> np.ndarray:
    """Enlarged to a panorama's size, with no seam."""
    step = 2 * height // coarse.shape[1]
    wrapped = np.pad(coarse.astype(np.float32), [(0, 0), (1, 1), (0, 0)], mode="wrap")
    return cv2.resize(wrapped, (2 * height + 2 * step, height))[:, step:-step]


def _cover_poles(pixels: np.ndarray, chance: Chance) -> None:
    """A tripod or a logo below the camera, or the blank or smeared caps of a rig that sees neither pole."""
    height = len(pixels)
    cover = chance.pick({"nothing": 3, "tripod": 4, "blank": 1.5, "smeared": 1.5})
    rows = max(1, round(height * chance.uniform(0.1, 0.17)))
    if cover == "tripod":
        blotches = _smooth(chance.arrays().random((8, 16, 3)) ** 2, height)
        edge = height * (1 - chance.uniform(0.02, 0.12) - chance.uniform(0, 0.05) * blotches[0, :, 0])
        hidden = np.arange(height)[:, None] > edge
        pixels[hidden] = chance.choice([10, 30, 200]) + chance.uniform(0, 60) * blotches[hidden]
    elif cover != "nothing":
        for cap in (pixels[:rows], pixels[-rows:]):
            cap[:] = 0 if cover == "blank" else cv2.blur(cap, (height // 4, rows))
