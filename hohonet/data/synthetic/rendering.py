"""Rendering a synthetic home: tracing rays through its triangles, and lighting what they hit.

The light on every face is computed once, by `bake`. Each view of the `Scene` reads it, so two views of one floor agree.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene

from hohonet.data.synthetic import materials as textures
from hohonet.data.synthetic.mesh import Light, Mesh

HALVES = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], dtype=np.float64)

ATLAS_WIDTH = 512
BOUNCES = 3
LIFT = 0.004
AMBIENT = 0.05
CORNER_REACH = 0.55
GOLDEN_ANGLE = 2.399963

# cv2.remap takes maps of under 32,768 columns, and this many rays stay in the processor's cache.
BATCH = 16384


class Hits(NamedTuple):
    """Per ray: the triangle, or -1; where in it; and the distance in lengths of the ray, or 0."""

    triangle: np.ndarray
    u: np.ndarray
    v: np.ndarray
    distance: np.ndarray


@cache
def _device() -> EmbreeDevice:
    return EmbreeDevice()


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors)).clip(1e-12)[..., None]


def affine(corners: np.ndarray) -> np.ndarray:
    """(6, T) float32: from a plane point (T, 3, 2) at each corner of each triangle, the table that `locate` reads."""
    first, second, third = corners.transpose(1, 2, 0)
    return np.concatenate([first, second - first, third - first]).astype(np.float32, order="C")


def locate(table: np.ndarray, hits: Hits) -> np.ndarray:
    """(2, N) the plane point of each hit."""
    rows = table.take(hits.triangle, axis=1, mode="wrap")
    return rows[:2] + rows[2:4] * hits.u + rows[4:] * hits.v


class Tracer:
    """Traces rays through a mesh's triangles, with Embree.

    Per face it has `quads`, `normals` and `surface`; per triangle its `face`, `corners`, and their `places` in it.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.quads = np.concatenate(mesh.quads)
        self.normals = unit(np.cross(self.quads[:, 2] - self.quads[:, 0], self.quads[:, 3] - self.quads[:, 1]))
        self.surface = np.repeat(np.arange(len(mesh.quads)), [len(quads) for quads in mesh.quads])
        whole = np.setdiff1d(np.arange(mesh.faces), list(mesh.cutouts))
        pieces = shapely.constrained_delaunay_triangles(list(mesh.cutouts.values()))
        triangles, owners = shapely.get_parts(pieces, return_index=True)
        self.face = np.concatenate([whole.repeat(2), np.array(list(mesh.cutouts))[owners]])
        cut = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
        self.places = np.concatenate([np.tile(HALVES, (len(whole), 1, 1)), cut])
        self.corners = self.points(self.face.repeat(3), self.places.reshape(-1, 2)).reshape(-1, 3, 3)
        self._scene = EmbreeScene(_device(), robust=True)
        TriangleMesh(self._scene, self.corners.astype(np.float32))

    def points(self, faces: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(N, 3) the points at `places` (N, 2) of the unit square on these faces."""
        u, v = places.T
        weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=1)
        return (weights[:, None] @ self.quads[faces])[:, 0]

    def trace(self, origins: np.ndarray, rays: np.ndarray) -> Hits:
        """Find what each of the rays (N, 3) hits first, from `origins`, (3,) or (N, 3)."""
        found = self._scene.run(np.broadcast_to(origins.astype(np.float32, copy=False), rays.shape), rays, output=1)
        hits = Hits(found["primID"], found["u"], found["v"], found["tfar"])
        missed = np.flatnonzero(hits.triangle < 0)
        for values in hits[1:]:
            values[missed] = 0
        return hits

    def is_clear(self, origins: np.ndarray, rays: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """(N,) whether each ray goes its distance without hitting anything."""
        return self._scene.run(origins, rays, dists=distances, query="OCCLUDED") < 0


class Grid:
    """Sample points `spacing` apart on each face, from edge to edge, and where they lie in one picture."""

    def __init__(self, tracer: Tracer, spacing: float) -> None:
        quads = tracer.quads
        sides = np.linalg.norm(quads[:, [1, 3]] - quads[:, :1], axis=2).clip(1e-3)
        counts = np.where(sides < 0.8 * spacing, 1, np.ceil(sides / spacing) + 1).astype(int).clip(max=ATLAS_WIDTH)
        sizes = counts.prod(axis=1)
        self.first = np.cumsum(sizes) - sizes
        self.face = np.repeat(np.arange(len(quads)), sizes)
        self.counts = counts
        own, index = counts[self.face], np.arange(len(self.face))
        row, column = np.divmod(index - self.first[self.face], own[:, 0])
        self.cell = np.stack([column, row], axis=1)
        inset = np.minimum(0.03 / sides, 0.5)[self.face]
        self.places = np.where(own > 1, self.cell / np.maximum(own - 1, 1), 0.5).clip(inset, 1 - inset)
        self.normals = tracer.normals[self.face].astype(np.float32)
        self.points = (tracer.points(self.face, self.places) + LIFT * self.normals).astype(np.float32)
        self.neighbours = [
            (index - stride * (cell > 0), index + stride * (cell < count - 1))
            for stride, cell, count in [(np.ones_like(index), column, own[:, 0]), (own[:, 0], row, own[:, 1])]
        ]
        self.corner = _pack(counts)

    def smooth(self, values: np.ndarray, valid: np.ndarray, passes: int) -> np.ndarray:
        """Blur (N, C) within each face, leaving out the samples that are not valid."""
        weighted = np.c_[values, np.ones(len(values), np.float32)] * (valid + np.float32(1e-4))[:, None]
        for before, after in self.neighbours * passes:
            weighted = 2 * weighted + weighted.take(before, axis=0) + weighted.take(after, axis=0)
        return weighted[:, :-1] / weighted[:, -1:]

    def picture(self, values: np.ndarray) -> np.ndarray:
        """Lay the samples' values (N, C) out as one picture, with a block for each face."""
        column, row = (self.corner[self.face] + self.cell).T
        atlas = np.zeros((row.max() + 2, ATLAS_WIDTH, values.shape[1]), np.float32)
        atlas[row, column] = values
        return atlas


def _pack(counts: np.ndarray) -> np.ndarray:
    """(F, 2) a corner for each face's block, in shelves of falling height."""
    corners = np.zeros_like(counts)
    order = np.argsort(-counts[:, 1], kind="stable")
    top = 0
    while len(order):
        ends = np.cumsum(counts[order, 0])
        shelf, order = np.split(order, [np.searchsorted(ends, ATLAS_WIDTH, side="right")])
        corners[shelf, 0], corners[shelf, 1] = ends[: len(shelf)] - counts[shelf, 0], top
        top += counts[shelf[0], 1]
    return corners


def bake(mesh: Mesh, tracer: Tracer, reach: list[shapely.Polygon], fine: bool) -> tuple[np.ndarray, np.ndarray]:
    """Light the mesh. Returns a picture of the light that leaves each face, and the table that locates a hit in it.

    `reach` is the room of each light.
    """
    grid = Grid(tracer, 0.15 if fine else 0.3)
    colours = np.array([material.colour for material, _ in mesh.surfaces], np.float32)[tracer.surface[grid.face]]
    glow = np.array([material.glow for material, _ in mesh.surfaces], np.float32)[tracer.surface[grid.face], None]
    cells = tracer.places * (grid.counts[tracer.face, None] - 1)

    rays = _hemispheres(grid, 32 if fine else 12)
    hits = tracer.trace(np.tile(grid.points, (len(rays), 1)), rays.reshape(-1, 3))
    face = tracer.face[hits.triangle]
    column, row = np.rint(locate(affine(cells), hits)).astype(np.int32)
    seen = (grid.first[face] + row * grid.counts[face, 0] + column).reshape(len(rays), -1)
    behind = np.einsum("kni,kni->kn", grid.normals.take(seen, axis=0), rays) > 0
    valid = (behind | (hits.triangle < 0).reshape(seen.shape)).mean(axis=0) < 0.4
    for number, shape in mesh.cutouts.items():
        span = slice(grid.first[number], grid.first[number] + grid.counts[number].prod())
        valid[span] &= shapely.intersects_xy(shape, *grid.places[span].T)
    openness = np.minimum(hits.distance / CORNER_REACH, 1).reshape(seen.shape).mean(axis=0)[:, None]

    direct = grid.smooth(_direct(grid, tracer, mesh.lights, reach, valid), valid, 1)
    # Cameras balance colour, so bounced light is kept greyer than it is.
    reflectance = 0.45 * colours + 0.45 * colours.mean(axis=1, keepdims=True)
    bounced = np.full_like(direct, 0.2)
    for _ in range(BOUNCES):
        leaving = reflectance * (np.minimum(direct, 1.5) + bounced)
        bounced = grid.smooth(leaving.take(seen, axis=0).mean(axis=0) + AMBIENT, valid, 2)
    light = (direct + bounced) * (1 - mesh.corner_shade * (1 - grid.smooth(openness, valid, 1)))
    # Photographs of rooms merge several exposures, which evens the light out.
    light /= light.mean(axis=1, keepdims=True) ** 0.15
    return grid.picture(colours * np.where(glow > 0, glow, light)), affine(cells + grid.corner[tracer.face, None])


def _hemispheres(grid: Grid, count: int) -> np.ndarray:
    """(count, N, 3) cosine-weighted rays. Each 2x2 block shares one spiral, so smoothing leaves little noise."""
    step = np.arange(4 * count).reshape(count, 4)
    radius, angle = np.sqrt((step + 0.5) / step.size), step * GOLDEN_ANGLE
    spiral = np.stack([radius * np.cos(angle), radius * np.sin(angle), np.sqrt(1 - radius**2)], -1).astype(np.float32)
    across = unit(np.cross(grid.normals, np.array([0.36, 0.48, 0.8], np.float32)))
    frames = np.stack([across, np.cross(grid.normals, across), grid.normals], axis=1)
    return np.ascontiguousarray((spiral.transpose(1, 0, 2)[grid.cell % 2 @ [1, 2]] @ frames).transpose(1, 0, 2))


def _direct(
    grid: Grid, tracer: Tracer, lights: list[Light], reach: list[shapely.Polygon], valid: np.ndarray
) -> np.ndarray:
    total = np.zeros_like(grid.points)
    x, y, _ = grid.points.T
    near = {room: np.flatnonzero(valid & shapely.contains_xy(room.buffer(0.2, 1), x, y)) for room in set(reach)}
    for light, room in zip(lights, reach, strict=True):
        samples = near[room]
        offsets = light.position.astype(np.float32) - grid.points[samples]
        distances = np.sqrt(np.einsum("ni,ni->n", offsets, offsets)).clip(1e-3)
        rays = offsets / distances[:, None]
        strength = np.einsum("ni,ni->n", rays, grid.normals[samples]).clip(0) / (distances**2 + 0.5)
        if light.direction is not None:
            strength *= (-rays @ light.direction).clip(0) ** light.focus
        lit = np.flatnonzero(strength > 1e-3)
        lit = lit[tracer.is_clear(grid.points[samples[lit]], rays[lit], (distances[lit] - light.radius).clip(0))]
        total[samples[lit]] += strength[lit, None] * light.power
    return total


class Scene:
    """A lit, textured mesh that cameras can look at. `labels` and `has_depth` are per triangle."""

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
