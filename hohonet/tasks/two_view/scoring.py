"""Scoring the joint floor and the pose of two views, and their gallery."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import torch

from hohonet.data.cache import Cache
from hohonet.data.record import Record
from hohonet.errors import HohonetError
from hohonet.files import digest
from hohonet.geometry.layout import Layout
from hohonet.geometry.pose import Pose
from hohonet.geometry.rotation import orientation, rotate_panorama
from hohonet.models.network import Architecture, Network
from hohonet.tasks.gallery import PANEL_HEIGHT, PREDICTION, TRUTH, Gallery, draw_plan
from hohonet.tasks.layout.decoding import decoder_module, make_decoder
from hohonet.tasks.scorer import Outputs, Scorer, run_network
from hohonet.tasks.two_view.decoding import (
    Merged,
    make_pair_decoder,
    merge_rooms,
    pair_decoder_module,
    run_on_pairs,
    vanishing_angle,
)
from hohonet.tasks.two_view.metrics import pose_errors, score_floor
from hohonet.tasks.two_view.pairs import Pair, add_noise, list_pairs

# Pairs come room by room, and no room has this many panoramas: each is read, aligned and run once.
REMEMBERED = 128

ByProtocol = Callable[[str], Merged]

ROUGH = (170, 170, 170)


def given_pose(pair: Pair, protocol: str) -> Pose:
    """The noise depends on the pair's id alone, so every method gets the same."""
    if protocol.startswith("true-pose"):
        return pair.pose
    return add_noise(pair.pose, np.random.default_rng(int(digest(pair.id), 16)))


class TwoViewScorer(Scorer):
    """What a network is run on depends on the protocol, so `run` gives a function of the protocol for each pair."""

    label = "layout"

    def __init__(self, model: Network, device: torch.device) -> None:
        super().__init__(model, device)
        self._read = lru_cache(REMEMBERED)(super().load)
        self._yaw = lru_cache(REMEMBERED)(lambda record: vanishing_angle(record.image))
        self._room = lru_cache(2 * REMEMBERED)(self._predict_room)

    @classmethod
    def accepts(cls, config: Architecture) -> bool:
        return "two_view" in config.tasks or super().accepts(config)

    @classmethod
    def check(cls, config: Architecture, protocols: Sequence[str], align: bool) -> None:
        super().check(config, protocols, align)
        if "registered" in protocols and "layout" not in config.tasks:
            raise HohonetError("'registered' is for single-view models; this one refines the pose under 'noisy-pose'")

    @classmethod
    def modules_used(cls, config: Architecture) -> list[str]:
        return [
            *super().modules_used(config),
            (decoder_module if "layout" in config.tasks else pair_decoder_module)(config),
        ]

    def items(self, cache: Cache, splits: Sequence[str]) -> Sequence[Any]:
        return list_pairs(cache, splits, self.labels)

    def load(self, cache: Cache, item: Any) -> Pair:
        return Pair.of(item, self._read(cache, item.a), self._read(cache, item.b))

    def identify(self, case: Pair) -> dict[str, Any]:
        about = {"id": case.id, "covisibility": case.covisibility, "overlap": case.overlap, "official": case.official}
        return super().identify(case.anchor) | about

    def run(self, cases: Sequence[Pair]) -> list[ByProtocol]:
        if "layout" in self.model.config.tasks:
            return [partial(self._merge_rooms, pair) for pair in cases]

        decoder = make_pair_decoder(self.model.config)

        @cache
        def outputs(protocol: str) -> list[Outputs]:
            images = [(pair.anchor.image, pair.other.image) for pair in cases]
            rough, scales = [given_pose(pair, protocol) for pair in cases], [pair.camera_height for pair in cases]
            return run_on_pairs(self.model, images, rough, scales, self.device, refine=protocol == "noisy-pose")

        def merge(number: int, protocol: str) -> Merged:
            pair, found = cases[number], outputs(protocol.removesuffix("-manhattan"))[number]
            return decoder.decode(found, given_pose(pair, protocol), pair.camera_height, self._yaw(pair.anchor))

        return [partial(merge, number) for number in range(len(cases))]

    def decode(self, case: Pair, outputs: ByProtocol, protocol: str) -> Merged:
        return outputs(protocol)

    def score(self, case: Pair, prediction: Merged, protocol: str) -> dict[str, Any]:
        truth = replace(case.layouts[0], floor=case.joint)
        iou_2d, delta = score_floor(prediction.floor, prediction.pose, truth, case.pose)
        row = {"iou_2d": iou_2d, "delta": delta}
        for suffix, pose in (("_initial", prediction.rough), ("", prediction.pose)):
            row[f"rotation{suffix}"], row[f"translation{suffix}"] = pose_errors(pose, case.pose)
        return row

    def _merge_rooms(self, pair: Pair, protocol: str) -> Merged:
        rooms = [self._room(record, protocol.endswith("-manhattan")) for record in (pair.anchor, pair.other)]
        anchor, other = (room.at_camera_height(pair.camera_height) for room in rooms)
        return merge_rooms(anchor, other, given_pose(pair, protocol), refine=protocol == "registered")

    def _predict_room(self, record: Record, manhattan: bool) -> Layout:
        """The published post-processing expects a panorama that faces a wall, so it is turned, and its room back."""
        image, depth = record.image, record.depth
        axes = orientation(yaw=(self._yaw(record) or 0.0) if manhattan else 0.0)
        if manhattan:
            image = rotate_panorama(image, axes)
            depth = None if depth is None else rotate_panorama(depth, axes, nearest=True)
        (outputs,) = run_network(self.model, [image], None if depth is None else [depth], self.device)
        room = make_decoder(self.model.config).decode(outputs, "manhattan" if manhattan else "fitted")
        return replace(room, floor=room.floor @ axes[:2, :2])


class TwoViewGallery(Gallery):
    caption = (
        "Both panoramas; their true rooms, the anchor's in blue and the other's under the given pose (grey) and the "
        "final one (orange); the joint truth (blue) and the prediction (orange)."
    )

    def panels(self, case: Pair, prediction: Merged) -> list[np.ndarray]:
        anchor, other = (layout.floor for layout in case.layouts)
        cameras = np.array([(pose.x, pose.y) for pose in (Pose(), prediction.pose)])
        rooms = [(prediction.rough.apply(other), ROUGH), (anchor, TRUTH), (prediction.pose.apply(other), PREDICTION)]
        joint = [(case.joint, TRUTH), (prediction.floor, PREDICTION)]
        plans = [draw_plan(2 * PANEL_HEIGHT, outlines, cameras) for outlines in (rooms, joint)]
        return [case.anchor.image, case.other.image, *plans]
