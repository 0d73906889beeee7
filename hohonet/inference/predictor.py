"""One picture in; its depth, classes and room out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hohonet.data.images import check_panorama, read_panorama, resize_image, resize_nearest
from hohonet.devices import pick_device, pick_dtype
from hohonet.errors import HohonetError
from hohonet.geometry.layout import Layout
from hohonet.geometry.levelling import estimate_levelling
from hohonet.geometry.rotation import rotate_panorama
from hohonet.inference.tuning import Tuned
from hohonet.models.loading import load_model
from hohonet.tasks.layout.decoding import make_decoder
from hohonet.tasks.scorer import run_network

# Alignment sees no more than this, and a model that wants more gets more.
WORKING_HEIGHT = 512
NEAREST_DEPTH = 0.01


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whatever the model predicts, at its own size. `depth` and `semantic` line up with `image`.

    A room is upright by nature, so `layout` lines up with `upright_image`, which differs if the picture was tilted.
    """

    image: np.ndarray
    levelling: np.ndarray | None  # the upright camera's orientation, if the picture had to be turned
    depth: np.ndarray | None = None  # (H, W) metres along each ray
    semantic: np.ndarray | None = None  # (H, W) indices into hohonet.data.classes.CLASSES
    layout: Layout | None = None

    @property
    def upright_image(self) -> np.ndarray:
        return self.image if self.levelling is None else rotate_panorama(self.image, self.levelling)


class Predictor:
    """`precision` is auto, fp32, bf16 or fp16. `align` is auto, which levels a tilted picture, or off."""

    def __init__(self, path: Path | str, precision: str = "auto", align: str = "auto", device: str = "auto") -> None:
        if align not in ("auto", "off"):
            raise HohonetError(f"align must be auto or off, not '{align}'")
        self.align, self.device = align == "auto", pick_device(device)
        self.model = Tuned(load_model(path), self.device, pick_dtype(precision, self.device))
        self.config = self.model.config
        if not {"depth", "semantic", "layout"}.intersection(self.config.tasks):
            raise HohonetError(f"{path} holds a network for two panoramas; use `hohonet merge`")

    def __call__(
        self, image: Path | str | np.ndarray, depth: np.ndarray | None = None, camera_height: float | None = None
    ) -> Prediction:
        """`depth`, in metres, is for RGB-D models. `camera_height`, in metres, sets the layout's scale."""
        if camera_height is not None and not 0 < camera_height < np.inf:
            raise HohonetError(f"the camera's height must be a positive number of metres, not {camera_height}")
        picture, height = self._picture(image), self.config.height
        levelling = estimate_levelling(picture) if self.align else None
        upright = picture if levelling is None else rotate_panorama(picture, levelling)
        (outputs,) = run_network(
            self.model, [resize_image(upright, height)], self._depth(depth, levelling), self.device
        )

        def turned_back(values: np.ndarray, nearest: bool) -> np.ndarray:
            return values if levelling is None else rotate_panorama(values, levelling.T, nearest=nearest)

        tasks = self.config.tasks
        return Prediction(
            picture,
            levelling,
            turned_back(outputs["depth"][0].clip(NEAREST_DEPTH), False) if "depth" in tasks else None,
            turned_back(outputs["semantic"].argmax(axis=0).astype(np.uint8), True) if "semantic" in tasks else None,
            make_decoder(self.config).decode(outputs).at_camera_height(camera_height) if "layout" in tasks else None,
        )

    def _picture(self, image: Path | str | np.ndarray) -> np.ndarray:
        height = max(self.config.height, WORKING_HEIGHT)
        if not isinstance(image, np.ndarray):
            return read_panorama(Path(image), height)
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
            raise HohonetError(f"a picture must be an (H, W, 3) uint8 RGB array, not {image.dtype} of {image.shape}")
        return resize_image(check_panorama(image, "the picture"), height)

    def _depth(self, depth: np.ndarray | None, levelling: np.ndarray | None) -> list[np.ndarray] | None:
        if self.config.input != "rgbd":
            return None
        if depth is None or depth.ndim != 2:
            raise HohonetError("this model takes RGB-D, so it needs the picture's depth, (H, W) metres, as well")
        depth = np.nan_to_num(resize_nearest(check_panorama(depth, "the depth"), self.config.height).astype(np.float32))
        return [depth if levelling is None else rotate_panorama(depth, levelling, nearest=True)]
