"""A .conf for the real sample panorama, which was published without one, from the rig's nominal angles."""

import numpy as np

from hohonet.geometry.rotation import orientation

HOUSE, UUID = "yqstnuAEVhm", "6f4d197078d14d6e944ed6533598a6f9"


def write_real_conf(folder):
    lines = ["intrinsics_matrix 1076 0 636.5  0 1076 509.5  0 0 1"]
    for camera, pitch in enumerate((41, 0, -41)):
        for stop in range(6):
            # Any heading will do for the house's frame.
            right, forward, up = orientation(*np.radians([77 + 60 * stop, pitch]))
            pose = np.vstack([np.c_[right, up, -forward, (3, -2, 1.4)], (0, 0, 0, 1)])
            view = f"{UUID}_d{camera}_{stop}.png {UUID}_i{camera}_{stop}.jpg"
            lines.append(f"scan {view} {' '.join(map(str, pose.ravel()))}")
    path = folder / HOUSE / "undistorted_camera_parameters" / f"{HOUSE}.conf"
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(lines))
    return folder
