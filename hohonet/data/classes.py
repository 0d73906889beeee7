"""The 13 semantic classes of Stanford2D3D, numbered from 0."""

CLASSES = (
    "beam",
    "board",
    "bookcase",
    "ceiling",
    "chair",
    "clutter",
    "column",
    "door",
    "floor",
    "sofa",
    "table",
    "wall",
    "window",
)
UNLABELLED = 255
