"""A lit and textured home: what any ray sees."""

import cv2
import numpy as np
import shapely

from hohonet.data.synthetic import textures
from hohonet.data.synthetic.lighting import bake
from hohonet.data.synthetic.mesh import Mesh
from hohonet.data.synthetic.tracer import Hits, Tracer, affine, locate, unit

# cv2.remap takes maps of under 32,768 columns, and this many rays stay in the processor's cache.
BATCH = 16384


class Scene:
    """`labels` and `has_depth` are per triangle."""

    def __init__(self, mesh: Mesh, reach: list[shapely.Polygon], fine: bool) -> None:
        self.tracer = tracer = Tracer(mesh)
        self._light, self._light_table = bake(mesh, tracer, reach, fine)
        surface = tracer.surface[tracer.face]
        materials = [material for material, _ in mesh.surfaces]
        self.labels = np.array([label for _, label in mesh.surfaces], np.uint8)[surface]
        self.has_depth = np.array([material.has_depth for material in materials])[surface]
        self._normals = tracer.normals[tracer.face].astype(np.float32)

        bands = list(dict.fromkeys((material.pattern, material.variant) for material in materials))
        self._atlas = np.concatenate([textures.band(*band) for band in bands])
        facts = [(bands.index((m.pattern, m.variant)), m.size, m.turn, m.gloss) for m in materials]
        band, size, turn, self._gloss = np.array(facts, np.float32)[surface].T.copy()
        self._band_top = band * textures.BAND_HEIGHT + 0.5
        quads = tracer.quads[tracer.face]
        edge = quads[:, 1] - quads[:, 0] + quads[:, 2] - quads[:, 3]
        across, up = unit(edge), np.cross(self._normals, unit(edge))
        cos, sin = np.cos(turn)[:, None], np.sin(turn)[:, None]
        metres = tracer.corners @ np.stack([cos * across + sin * up, cos * up - sin * across], axis=2)
        stretched = size == 0
        size = np.where(stretched, np.linalg.norm(edge, axis=1).clip(0.01) / 2, size)
        self._pattern_table = affine(np.where(stretched[:, None, None], tracer.places, metres / size[:, None, None]))
        self._texels_per_metre = (textures.SIZE / size).astype(np.float32)

    def look(self, origin: np.ndarray, rays: np.ndarray, spread: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Linear RGB, distance and triangle along unit rays (..., 3) that are `spread` radians apart."""
        flat = rays.reshape(-1, 3)
        batches = [self._look(origin, flat[start : start + BATCH], spread) for start in range(0, len(flat), BATCH)]
        colour, distance, triangle = map(np.concatenate, zip(*batches, strict=True))
        return colour.reshape(rays.shape), distance.reshape(rays.shape[:-1]), triangle.reshape(rays.shape[:-1])

    def sense(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """The distance along rays (..., 3), in their lengths; 0 where a depth sensor gets nothing back."""
        hits = self.tracer.trace(origin, rays.reshape(-1, 3))
        return (hits.distance * self.has_depth.take(hits.triangle)).reshape(rays.shape[:-1])

    def _look(self, origin: np.ndarray, rays: np.ndarray, spread: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hits = self.tracer.trace(origin, rays)
        normals = self._normals.take(hits.triangle, axis=0)
        facing = -np.einsum("ni,ni->n", normals, rays)
        colour = self._shade(hits, hits.distance * spread / np.sqrt(np.abs(facing) + 0.02))
        gloss = self._gloss.take(hits.triangle)
        if len(shiny := np.flatnonzero(gloss * facing > 0)):
            rays, normals, facing, gloss = (values.take(shiny, axis=0) for values in (rays, normals, facing, gloss))
            points = origin.astype(np.float32) + rays * (hits.distance[shiny, None] - 0.002)
            mirrored = self.tracer.trace(points, rays + 2 * facing[:, None] * normals)
            fresnel = np.minimum(gloss * (1 + 8 * (1 - facing) ** 3), 0.9)[:, None]
            colour[shiny] += fresnel * (self._shade(mirrored, (mirrored.distance + 2) * spread) - colour[shiny])
        return colour, hits.distance, hits.triangle

    def _shade(self, hits: Hits, footprint: np.ndarray) -> np.ndarray:
        """`footprint` is the width in metres that each ray stands for."""
        column, row = locate(self._light_table, hits)[:, None]
        light = cv2.remap(self._light, column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        texels = footprint * self._texels_per_metre.take(hits.triangle)
        level = np.log2(texels.clip(1, 2 ** (textures.LEVELS - 1))).astype(np.intp)
        place = locate(self._pattern_table, hits)
        place = (place - np.floor(place)) * textures.LEVEL_SIZES.astype(np.float32).take(level)
        column = place[:1] + (textures.LEVEL_COLUMNS + 0.5).astype(np.float32).take(level)
        row = place[1:] + self._band_top.take(hits.triangle)
        return light * cv2.remap(self._atlas, column, row, cv2.INTER_LINEAR)[0] * np.float32(1 / textures.UNIT)
