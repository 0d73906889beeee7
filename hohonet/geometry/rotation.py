"""Rotations of the camera and of its panorama.

An orientation is a 3x3 matrix whose rows are the new camera's x, y and z axes in the old camera's frame.
"""

import cv2
import numpy as np

from hohonet.geometry.sphere import angles_to_rays, pixel_rays, rays_to_pixels


def orientation(yaw: float = 0.0, pitch: float = 0.0, roll: float = 0.0) -> np.ndarray:
    """A camera turned right by `yaw`, up by `pitch`, then clockwise about its view by `roll`, in radians."""
    forward = angles_to_rays(yaw, pitch)
    level_right = np.array([np.cos(yaw), -np.sin(yaw), 0.0])
    right = np.cos(roll) * level_right - np.sin(roll) * np.cross(level_right, forward)
    return np.stack([right, forward, np.cross(right, forward)])


def sample_panorama(panorama: np.ndarray, rays: np.ndarray, *, nearest: bool = False) -> np.ndarray:
    """What an (H, 2H) or (H, 2H, C) panorama shows along rays (h, w, 3). Use `nearest` for depth and labels."""
    height = len(panorama)
    column, row = rays_to_pixels(rays.astype(np.float32, copy=False), height)
    interpolation = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    # Clipping keeps the wrapping border from joining the two poles.
    return cv2.remap(panorama, column, row.clip(0, height - 1), interpolation, borderMode=cv2.BORDER_WRAP)


def rotate_panorama(panorama: np.ndarray, axes: np.ndarray, *, nearest: bool = False) -> np.ndarray:
    """The panorama that a camera with orientation `axes` would take. `axes.T` turns it back."""
    return sample_panorama(panorama, pixel_rays(len(panorama)) @ axes.astype(np.float32), nearest=nearest)
