"""A finished mesh in Embree."""

from functools import cache
from typing import NamedTuple

import numpy as np
import shapely
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene

from hohonet.data.synthetic.mesh import Mesh

HALVES = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], dtype=np.float64)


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
    """Per face: `quads`, `normals` and `surface`. Per triangle: its `face`, `corners`, and their `places` in it."""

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
        found = self._scene.run(np.broadcast_to(origins.astype(np.float32, copy=False), rays.shape), rays, output=1)
        hits = Hits(found["primID"], found["u"], found["v"], found["tfar"])
        missed = np.flatnonzero(hits.triangle < 0)
        for values in hits[1:]:
            values[missed] = 0
        return hits

    def is_clear(self, origins: np.ndarray, rays: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return self._scene.run(origins, rays, dists=distances, query="OCCLUDED") < 0
