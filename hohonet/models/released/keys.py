"""What the released files have in common."""

import re
from collections.abc import Mapping, Sequence

from torch import Tensor

State = Mapping[str, Tensor]


def rename(state: State, rules: Sequence[tuple[str, str]]) -> dict[str, Tensor]:
    """Apply each (pattern, replacement) in turn to every key."""
    renamed = {}
    for key, value in state.items():
        for pattern, replacement in rules:
            key = re.sub(pattern, replacement, key)
        renamed[key] = value
    return renamed


def resnet_name(state: State, prefix: str) -> str:
    if f"{prefix}layer1.0.conv3.weight" in state:
        return "resnet101" if f"{prefix}layer3.6.conv1.weight" in state else "resnet50"
    return "resnet34" if f"{prefix}layer1.2.bn1.weight" in state else "resnet18"
