"""PSMNet (Wang et al., CVPR 2022): one floor plan and a refined pose from two panoramas. See docs/two-views.md."""

from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from hohonet.architectures.psmnet.layers import Encoder, JointDecoder, PanoramaDecoder, Panoramas, Transformer
from hohonet.architectures.psmnet.pose import RegressionHead, SearchHead
from hohonet.errors import HohonetError
from hohonet.geometry.floor_view import FloorView
from hohonet.models.network import Architecture, Network


class PSMNetConfig(Architecture):
    title = "PSMNet"

    name: str = "psmnet"
    tasks: tuple[Literal["two_view"]] = ("two_view",)
    height: int = Field(512, ge=32, le=4096, multiple_of=32)
    input: Literal["rgb"] = "rgb"
    view_size: int = Field(512, ge=64, le=2048, multiple_of=32)  # of the floor view
    field_of_view: float = Field(160.0, ge=90, le=175)
    width: int = Field(64, gt=0, multiple_of=8)  # of the ResNet's first stage; every other layer scales with it
    attention_layers: PositiveInt = 4  # each is one within the views and one between them
    threshold: float = Field(0.8, gt=0, lt=1)  # the probability from which a pixel is floor
    # Departures from the paper, which let a small network learn in minutes.
    pose_head: Literal["regression", "search"] = "regression"
    skips: bool = False  # from the encoders to the decoders, and from the two floors' union to the joint floor
    shared_encoder: bool = True  # between panoramas and floor views

    @property
    def view(self) -> FloorView:
        return FloorView(self.view_size, self.field_of_view)

    def build(self) -> "PSMNet":
        return PSMNet(self)

    def describe(self) -> str:
        search = ["pose by search"] if self.pose_head == "search" else []
        return ", ".join([super().describe(), f"floor view {self.view_size}", *search])


class PSMNet(Network):
    def __init__(self, config: PSMNetConfig) -> None:
        super().__init__(config)
        width, cells = config.width, config.view_size // 8
        self.view = config.view
        self.encoder = Encoder(width)
        self.panorama_encoder = None if config.shared_encoder else Encoder(width)
        self.transformer = Transformer(4 * width, cells, config.attention_layers)
        self.pose_head = (
            SearchHead(width, self.view) if config.pose_head == "search" else RegressionHead(width, cells**2)
        )
        self.panorama_decoder = PanoramaDecoder(width, config.skips)
        self.joint_decoder = JointDecoder(width, self.view, config.skips)

    def forward(self, anchor: Tensor, other: Tensor, pose: Tensor, refine: bool = True) -> dict[str, Tensor]:
        """Two batches (B, 3, H, 2H), and the other camera's rough pose (B, 3) in camera heights and radians.

        Gives the `pose`, refined by SP² unless told not to, and logits: `joint` (B, 1, n, n) of the floor that either
        camera sees, in the anchor's floor view, and `floors` (B, 2, H, 2H) of each panorama's own.
        """
        expected = (3, self.config.height, 2 * self.config.height)
        if anchor.shape[1:] != expected or other.shape != anchor.shape:
            raise HohonetError(f"this model takes two batches of shape {expected}, not {anchor.shape}, {other.shape}")
        images, poses = torch.cat([anchor, other]), torch.cat([torch.zeros_like(pose), pose])
        encoder = self.panorama_encoder or self.encoder
        encoded = encoder(images)
        panoramas = Panoramas(images, *self.panorama_decoder(encoder.layer4(encoded[-1]), encoded))
        pyramid = self._look_down(images, poses)
        outputs = {"pose": pose}
        if refine:
            outputs = self.pose_head(self.transformer(pyramid[-1]), pyramid, panoramas, poses)
            outputs["pose"] = pose + outputs["correction"]
            # The layout's loss does not train the pose head.
            poses = torch.cat([torch.zeros_like(pose), outputs["pose"].detach()])
            moved = self._look_down(other, poses[len(pose) :])
            pyramid = [torch.cat([both[: len(pose)], new]) for both, new in zip(pyramid, moved, strict=True)]
        joint = self.joint_decoder(self.encoder.layer4(pyramid[-1]), pyramid, panoramas, poses)
        return outputs | {"joint": joint, "floors": torch.cat(panoramas.floors.chunk(2), dim=1)}

    def _look_down(self, images: Tensor, poses: Tensor) -> list[Tensor]:
        return self.encoder(self.view.project(images, poses).contiguous(memory_format=torch.channels_last))
