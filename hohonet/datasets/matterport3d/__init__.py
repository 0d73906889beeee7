"""Matterport3D: colour and depth of 90 scanned houses."""

from hohonet.datasets import DatasetInfo, pinned

LISTS = {
    "tasks/benchmark/scenes_train.txt": "05c5abb605bb384a249d3a0aae8435f83f63c2c6b92c4cadff1fc29e9982de86",
    "tasks/benchmark/scenes_val.txt": "7842c723b34741dee494ec9c99c66d568e22e181c1bd4053c5c066425fbe365e",
    "tasks/benchmark/scenes_test.txt": "f2a6d6fdc871e335eabe598fe0f20e2548f186abac24da868156311b91e6e2d4",
}

INFO = DatasetInfo(
    title="Matterport3D",
    terms="Matterport3D's terms of use (https://github.com/niessner/Matterport)",
    panoramas=10800,
    bytes_per_pixel=7,
    published_panoramas={"train": 7829, "val": 957, "test": 2014, "ablation/train": 4921, "ablation/test": 2908},
    published_houses={"train": 61, "val": 11, "test": 18, "ablation/train": 41, "ablation/test": 20},
    about_counts="Published counts are those of the official lists of houses and of HoHoNet's paper. The paper's "
    "ablation houses were never published, so ours are a substitute and hold other numbers of panoramas.",
    overlaps={"train": {"ablation/train", "ablation/test"}},
    sign=(r"(_sami|/color)\.jpg$|/pano_skybox_color/", "Matterport3D's colour pictures"),
    unused=r"/(cameras|matterport_(camera_intrinsics|camera_poses|color_images|depth_images|hdr_images|mesh)"
    r"|undistorted_(color|normal)_images|(house|region)_segmentations|image_overlap_data|poisson_meshes|sens)/",
    public=pinned("niessner/Matterport/8cd7c81aff5824d578caa8cf5b79e2896bfe7f34", LISTS),
    part=r"/{}[/_.]",
)
