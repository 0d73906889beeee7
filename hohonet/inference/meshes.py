"""3D files: a point cloud from depth, and a textured room from a layout. Only the room waits for trimesh to load."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import shapely
from PIL import Image

from hohonet.data.photos import UNSEEN_GREY
from hohonet.geometry.layout import Layout, visible_ring
from hohonet.geometry.rotation import sample_panorama
from hohonet.geometry.sphere import pixel_rays
from hohonet.inference.floor_plan import wall_rays, walls_of
from hohonet.inference.views import View

if TYPE_CHECKING:
    import trimesh

VERTEX = np.dtype([("position", "<f4", 3), ("colour", "u1", 3)])
HEADER = """ply
format binary_little_endian 1.0
comment metres from the camera: x right, y forward, z up
element vertex {}
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
end_header
"""

_rays = lru_cache(maxsize=2)(pixel_rays)

# Rows are glTF's axes in ours: x right, y up, z backward. It is a rotation, so nothing is mirrored.
TO_GLTF = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
UNLIT = "KHR_materials_unlit"
WALL_TEXELS, PLANE_TEXELS = 4096, 1024
# A texel is as large as one of the picture's pixels this many camera heights away.
SHARP_DISTANCE = 1.25


def depth_as_ply(depth: np.ndarray, view: View) -> bytes:
    """A PLY file with a coloured point for each pixel of (H, 2H) depth that has one, row by row, stood upright."""
    points = (_rays(len(depth)) * depth[..., None]).reshape(-1, 3)
    vertices = np.empty(len(points), VERTEX)
    vertices["position"] = points if view.levelling is None else points @ view.levelling.T.astype(np.float32)
    vertices["colour"] = view.photo.at(len(depth)).reshape(-1, 3)
    vertices = vertices.compress(depth.ravel() > 0)
    return HEADER.format(len(vertices)).encode() + vertices.tobytes()


def room_as_glb(layout: Layout, view: View) -> bytes:
    """A glTF binary of the room, textured from its picture. It is in metres from the camera, which looks along -z."""
    import trimesh

    image = cv2.cvtColor(view.photo.shown(), cv2.COLOR_RGB2RGBA)  # OpenCV resamples four bytes faster than three
    texel = SHARP_DISTANCE * layout.camera_height * np.pi / len(image)
    surfaces = {
        "walls": _walls(layout, view, image, texel),
        "floor": _plane(layout, view, image, texel, -layout.camera_height),
        # A ceiling has little to show.
        "ceiling": _plane(layout, view, image, 2 * texel, layout.ceiling_above_camera),
    }
    content = trimesh.Scene(surfaces).export(file_type="glb", tree_postprocessor=_leave_unlit)
    # A mesh and its visual refer to each other, so the textures would pile up until the next garbage collection.
    for mesh in surfaces.values():
        mesh.visual.material.baseColorTexture.close()
    return content


def _walls(layout: Layout, view: View, image: np.ndarray, texel: float) -> "trimesh.Trimesh":
    """All the walls share one texture, unrolled from left to right."""
    walls, texel = walls_of(layout), max(texel, max(layout.polygon.length, layout.height) / WALL_TEXELS)
    widths = [max(int(wall.length / texel), 1) for wall in walls]
    points = np.vstack([wall.points(width) for wall, width in zip(walls, widths, strict=True)])
    texture = sample_panorama(image, view.picture_rays(wall_rays(layout, points, max(int(layout.height / texel), 2))))
    in_sight = np.concatenate([wall.in_sight(layout, width) for wall, width in zip(walls, widths, strict=True)])
    texture = _grey_outside(np.tile(in_sight.astype(np.uint8), (len(texture), 1)), texture)

    # The ring is opened at its first corner, which has both ends of the texture.
    vertices = wall_rays(layout, np.vstack([layout.floor, layout.floor[:1]]), 2)
    columns, rows = np.meshgrid(np.cumsum([0, *widths]) - 0.5, [0, len(texture) - 1])
    top = np.arange(len(walls))
    bottom = top + len(walls) + 1
    faces = np.vstack([np.column_stack([top, bottom, bottom + 1]), np.column_stack([top, bottom + 1, top + 1])])
    return _mesh(vertices.reshape(-1, 3), faces, np.column_stack([columns.ravel(), rows.ravel()]), texture)


def _plane(layout: Layout, view: View, image: np.ndarray, texel: float, level: float) -> "trimesh.Trimesh":
    low, size = layout.floor.min(axis=0), np.ptp(layout.floor, axis=0)
    texel = max(texel, size.max() / (PLANE_TEXELS - 1))
    columns, rows = np.ceil(size / texel).astype(int) + 1
    rays = np.full((3, rows, columns), level, np.float32).transpose(1, 2, 0)  # each axis whole in memory, for speed
    rays[..., 0], rays[..., 1] = low[0] + texel * np.arange(columns), low[1] + texel * np.arange(rows)[:, None]
    texture = sample_panorama(image, view.picture_rays(rays))
    in_sight = np.zeros((rows, columns), np.uint8)
    ring = [np.rint((visible_ring([layout.floor]) - low) / texel).astype(np.int32)]
    cv2.polylines(cv2.fillPoly(in_sight, ring, 1), ring, True, 1, thickness=5)
    texture = _grey_outside(in_sight, texture)

    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(shapely.make_valid(layout.polygon)))
    # A face looks to the side from which its corners run anticlockwise.
    corners = shapely.get_coordinates(shapely.orient_polygons(triangles, exterior_cw=level > 0))
    corners = corners.reshape(-1, 4, 2)[:, :3].reshape(-1, 2)
    vertices = np.column_stack([corners, np.full(len(corners), level)])
    return _mesh(vertices, np.arange(len(corners)).reshape(-1, 3), (corners - low) / texel, texture)


def _grey_outside(mask: np.ndarray, texture: np.ndarray) -> np.ndarray:
    return cv2.copyTo(texture, mask, np.full_like(texture, UNSEEN_GREY))


def _mesh(vertices: np.ndarray, faces: np.ndarray, pixels: np.ndarray, texture: np.ndarray) -> "trimesh.Trimesh":
    """`pixels` is each vertex's column and row in the texture."""
    import trimesh
    from trimesh.visual import TextureVisuals
    from trimesh.visual.material import PBRMaterial

    size = np.array(texture.shape[1::-1])
    # Clipping keeps a viewer from blending in the texture's far edge.
    across, down = ((pixels.clip(0, size - 1) + 0.5) / size).T
    picture = Image.fromarray(cv2.cvtColor(texture, cv2.COLOR_RGBA2RGB))
    picture.format = "JPEG"  # trimesh stores a picture in the format that it came from
    material = PBRMaterial(baseColorTexture=picture, metallicFactor=0.0, roughnessFactor=1.0)
    visual = TextureVisuals(np.column_stack([across, 1 - down]), material)
    return trimesh.Trimesh(vertices @ TO_GLTF.T, faces, visual=visual, process=False)


def _leave_unlit(tree: dict[str, Any]) -> None:
    """The photograph holds the room's light already."""
    tree["extensionsUsed"] = [UNLIT]
    for material in tree["materials"]:
        material["extensions"] = {UNLIT: {}}
