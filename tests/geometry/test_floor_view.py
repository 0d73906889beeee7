import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_laplace

from hohonet.data.augment import unit_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.geometry import sphere
from hohonet.geometry.floor_view import FloorView
from hohonet.geometry.pose import Pose
from hohonet.tasks.two_view.pairs import Pair, list_pairs, pose_vector

ELL = np.array([(-1, -1), (-1, 2), (0.3, 2), (0.3, 0.5), (1.5, 0.5), (1.5, -1)])


@given(st.builds(Pose, st.floats(-0.5, 0.5), st.floats(-0.5, 0.5), st.floats(-np.pi, np.pi)), st.booleans())
def test_a_view_shows_each_point_of_the_plane_where_the_plan_has_it(pose, up):
    rays = sphere.pixel_rays(256)
    on_plane = (rays[..., 2:] > 0) == up
    painted = pose.apply(rays[..., :2] / abs(rays[..., 2:])) * on_plane
    view = FloorView(16, 110)
    seen = view.project(
        torch.from_numpy(painted).permute(2, 0, 1)[None], torch.tensor(pose_vector(pose, 1))[None], up=up
    )
    pixels = np.stack(np.meshgrid(np.arange(16), np.arange(16)), axis=-1)
    np.testing.assert_allclose(seen[0].permute(1, 2, 0), view.to_plane(pixels), atol=0.01)
    assert seen[0, 0, 0, -1] > 1, "right is right"
    assert seen[0, 1, 0, -1] > 1, "forward is up"


def test_a_mask_has_the_area_and_the_place_of_its_outline():
    view, room = FloorView(96, 140), shapely.Polygon(ELL)
    mask = view.mask(ELL).ravel()
    assert mask.sum() / view.pixels_per_unit**2 == pytest.approx(room.area, rel=0.02)
    np.testing.assert_allclose(mask @ view.points().numpy() / mask.sum(), room.centroid.coords[0], atol=0.01)


def likeness(pair, pose):
    """The correlation of the two floor views' detail, on the floor that both cameras see."""
    view, scale = FloorView(96, 140), pair.camera_height
    poses = torch.from_numpy(np.stack([pose_vector(each, scale) for each in (Pose(), pose)]))
    views = view.project(unit_image(torch.from_numpy(np.stack([pair.anchor.image, pair.other.image]))), poses)
    anchor, other = pair.layouts
    shared = view.mask(anchor.floor / scale) * view.mask(pair.pose.apply(other.floor) / scale) == 1
    detail = gaussian_laplace(views.mean(dim=1).numpy(), 2, axes=(1, 2))
    return np.corrcoef(detail[:, shared])[0, 1]


def check_floors_coincide(homes, folder):
    cache = prepare("zind", Source(homes), folder, [128], workers=1)
    items = list_pairs(cache, ["all"], ["layout"])
    pairs = [Pair.of(item, cache.read(item.a), cache.read(item.b)) for item in items[items.overlap > 0.5][:20]]
    slips = [Pose(x=0.3), Pose(x=-0.3), Pose(y=0.3), Pose(y=-0.3), Pose(angle=0.2), Pose(angle=-0.2)]
    true, *slipped = (np.mean([likeness(pair, pair.pose @ slip) for pair in pairs]) for slip in [Pose(), *slips])
    assert true > max(slipped) + 0.05


def test_synthetic_floors_coincide_under_the_true_pose(tmp_path):
    generate("zind", tmp_path / "homes", Homes(homes=4, panoramas=5, height=128), workers=1)
    check_floors_coincide(tmp_path / "homes", tmp_path / "cache")


def test_real_floors_coincide_under_the_true_pose(reference, tmp_path):
    check_floors_coincide(reference / "data/zind/homes", tmp_path / "cache")
