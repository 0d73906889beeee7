"""Depth, semantics and room layout from indoor 360° panoramas.

`Predictor` takes a picture to its depth, classes and `Layout`; `load_model` gives the bare network. Axes are x right,
y forward and z up, in metres. Each name is imported when it is first used, so that `import hohonet` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hohonet.errors import HohonetError
    from hohonet.geometry.alignment import estimate_alignment
    from hohonet.geometry.fitting import fit_layout
    from hohonet.geometry.layout import Layout
    from hohonet.geometry.pose import Pose
    from hohonet.inference.predictor import Predictor
    from hohonet.models.loading import load_model
    from hohonet.tasks.layout.metrics import score_layout

__all__ = [
    "HohonetError",
    "Layout",
    "Pose",
    "Predictor",
    "estimate_alignment",
    "fit_layout",
    "load_model",
    "score_layout",
]

_MODULES = {
    "HohonetError": "errors",
    "Layout": "geometry.layout",
    "Pose": "geometry.pose",
    "Predictor": "inference.predictor",
    "estimate_alignment": "geometry.alignment",
    "fit_layout": "geometry.fitting",
    "load_model": "models.loading",
    "score_layout": "tasks.layout.metrics",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hohonet' has no attribute {name!r}")
    return getattr(import_module(f"hohonet.{_MODULES[name]}"), name)
