"""Pictures that are twice as wide as high but are no panorama, rendered from one that is."""

import cv2
import numpy as np

from hohonet.geometry import sphere
from hohonet.geometry.rotation import Pinhole, orientation, sample_panorama


def fisheyes(image, random, count=2):
    """As Insta360 and Gear 360 store them: discs of any size and turn, on a dark or a plain ground."""
    height, turn = len(image), random.uniform(0, 7)
    radius, angle = random.uniform(0.7, 1.06), np.radians(random.uniform(90, 105))
    right, down = np.meshgrid(*(np.linspace(-1, 1, height) / radius + random.uniform(-0.02, 0.02) for _ in "xy"))
    away = np.hypot(right, down)
    rays = np.dstack([right * np.sin(away * angle), away * np.cos(away * angle), -down * np.sin(away * angle)])
    ground = random.choice([0, 0, 12, 25, 255])
    cover = np.clip((1 - away) / random.uniform(0.01, 0.08), 0, 1)[..., None]
    discs = [
        cover * sample_panorama(image, rays @ orientation(turn + np.pi * side, 0, random.choice([0, np.pi / 2])))
        + (1 - cover) * (ground + random.normal(0, 2, image[:, :height].shape))
        for side in range(count)
    ]
    margin = (2 - count) * height // 2
    return np.pad(np.hstack(discs), ((0, 0), (margin, margin), (0, 0)), constant_values=ground).clip(0, 255).astype("B")


def _eyes(image, random):
    """The second is shifted by up to 4°, more for what is near, and exposed a little differently."""
    height = len(image)
    nearness = cv2.resize(random.uniform(0.2, 1, (4, 8)), (2 * height, height))
    columns, rows = np.meshgrid(np.arange(2 * height), np.arange(height))
    columns = columns + nearness * random.uniform(1, 4) * height / 180
    other = cv2.remap(image, columns.astype("f"), rows.astype("f"), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return image, cv2.convertScaleAbs(other, alpha=random.uniform(0.9, 1.1))


def _fitted(picture, image):
    return cv2.resize(picture, (2 * len(image), len(image)), interpolation=cv2.INTER_AREA)


def side_by_side(image, random):
    """Each eye's front half, as VR180 cameras give it, or its whole sphere squeezed."""
    part = slice(len(image) // 2, 3 * len(image) // 2) if random.random() < 0.5 else slice(None)
    return _fitted(np.hstack([eye[:, part] for eye in _eyes(image, random)]), image)


def over_under(image, random):
    return _fitted(np.vstack(_eyes(image, random)), image)


def flat(image, random):
    """Through a lens of 60° to 120°, held roughly level."""
    height = len(image)
    focal = height / np.tan(np.radians(random.uniform(30, 60)))
    axes = orientation(random.uniform(0, 7), random.uniform(-0.3, 0.15), random.uniform(-0.05, 0.05))
    return Pinhole(2 * height, height, (focal, focal), (height - 0.5, height / 2 - 0.5), axes).view(image)


def with_logo(image, random):
    """Still a panorama: lettering over the tripod, on a disc or on a plain strip."""
    height = len(image)
    top, lettered = round(height * random.uniform(0.82, 0.94)), image.copy()
    logo = np.full((200, 200, 3), random.choice([0, 40, 255]), np.uint8)
    cv2.putText(logo, "360 Co", (5, 120), cv2.FONT_HERSHEY_SIMPLEX, 1.7, (220, 60, 30), 6)
    if random.random() < 0.5:
        lettered[top:] = cv2.resize(logo[70:130], (2 * height, height - top), interpolation=cv2.INTER_AREA)
    else:
        spots = 100 + sphere.heading(sphere.longitudes(2 * height)) * np.linspace(99, 0, height - top)[:, None, None]
        lettered[top:] = cv2.remap(logo, spots.astype("f"), None, cv2.INTER_LINEAR)
    return lettered
