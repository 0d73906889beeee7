"""Networks small enough to train in a test."""

from hohonet.architectures.hohonet.network import HoHoNetConfig
from hohonet.architectures.psmnet.network import PSMNetConfig


def small_hohonet(task="depth", **changes):
    settings = {"backbone": "resnet18", "height": 32, "components": 8, "channels": 32, "feed_forward": 32, "latent": 16}
    return HoHoNetConfig(**{"tasks": (task,)} | settings | changes)


def small_psmnet(**changes):
    settings = {"height": 32, "view_size": 64, "width": 8, "attention_layers": 1, "threshold": 0.5}
    return PSMNetConfig(**settings | {"pose_head": "search", "skips": True, "shared_encoder": False} | changes)
