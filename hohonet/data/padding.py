"""Finding the black that pads a partial panorama to the whole sphere."""

import numpy as np

# JPEG leaves ripples of about this much beside an edge. Padding as a whole is far darker than any dark room.
RIPPLE, BLACK, JPEG_BLOCK = 16, 2, 8
# As shares of the height: where the scalloped edge of Stanford2D3D's black poles lies, and how deep its scallops are.
SCANNERS_EDGE, SCALLOPS = (0.12, 0.17), 0.007
STRAIGHT_SHARE = 0.7


def find_padding(image: np.ndarray) -> np.ndarray:
    """(H, 2H) bool, the black that reaches in from a pole or fills whole columns of an (H, 2H, 3) uint8 picture."""
    padding = np.zeros(image.shape[:2], bool)
    if image[0].min() > RIPPLE and image[-1].min() > RIPPLE:
        return padding
    light = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
    level = light.mean(axis=0)
    black = (light.max(axis=0) <= 2 * RIPPLE) & (level <= 2 * BLACK)
    # Ripples lift the columns that share a JPEG block with the edge.
    beside = np.any([np.roll(black, shift) for shift in range(-JPEG_BLOCK, JPEG_BLOCK + 1)], axis=0)
    if (empty := beside & (level <= RIPPLE)).all():
        return padding
    ends = light[:, ~empty], light[::-1, ~empty]
    runs = [(end > RIPPLE).argmax(axis=0) for end in ends]
    if _is_scanners(runs[0] / len(image), runs[1] / len(image)):
        return padding
    top, bottom = map(_padded_rows, ends, runs)
    row = np.arange(len(image))[:, None]
    padding[:, ~empty] = (row < top) | (row >= len(image) - bottom)
    padding[:, empty] = True
    return padding


def _is_scanners(top: np.ndarray, bottom: np.ndarray) -> bool:
    """Stanford2D3D's benchmarks score depth at its black poles, and their models expect the black, so it is left."""
    shallow, deep = np.percentile(top, [10, 90])
    mirrored = np.median(abs(top - bottom)) < SCALLOPS / 4
    return bool(SCANNERS_EDGE[0] < shallow < deep - SCALLOPS and deep < SCANNERS_EDGE[1] and mirrored)


def _padded_rows(light: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(W,) how many rows of padding each column begins with, given how many dark `rows` it begins with."""
    height, width = light.shape
    margin = max(height // 64, 2)
    edge = int(np.median(rows))
    if np.mean(rows == 0) > 0.01 or np.median(light[np.arange(height)[:, None] < rows]) > BLACK:
        return 0 * rows
    # A dark ceiling fades into the room, and padding ends at once.
    if np.median(light[np.minimum(rows + margin, height - 1), np.arange(width)]) < 1.5 * RIPPLE:
        return 0 * rows
    if np.mean(abs(rows - edge) <= margin // 2) < STRAIGHT_SHARE:
        return rows
    # Ripples end a run early and black furniture prolongs it, so a straight edge is put at the steepest step.
    first = max(edge - margin, 0)
    return np.full(width, first + 1 + np.diff(light[first : edge + margin + 1].mean(axis=1)).argmax())
