"""LAS stores 32-bit integers. This chooses the scale and offset that turn them into coordinates."""

import numpy as np

from pointcore.io.cloud import SLACK, Stream
from pointcore.messages.errors import InputError

LARGEST = 2**31 - 2
USUAL_SCALE = 0.01
MOST_REFINEMENTS = 40
# No scan is this far out, and a count of steps from there may overflow.
FARTHEST = 1e100
TOO_LARGE = "LAS cannot hold coordinates as large as these: write PLY."


def choose_grid(stream: Stream) -> tuple[np.ndarray, np.ndarray, bool]:
    """Returns the scales, the offsets, and whether the measured points are on that grid.

    A scale is the input's, divided by ten as often as the points need and the integers allow. An offset
    is the input's unless the integers would overflow. It then moves by whole steps of the input's scale.
    """
    header = stream.like.las_header
    scales, offsets = (
        (np.full(3, USUAL_SCALE), np.zeros(3)) if header is None else (abs(header.scales), header.offsets)
    )
    points = stream.like.points if len(stream.like) else offsets[None]
    if max(points.max(), -points.min()) > FARTHEST:
        raise InputError(TOO_LARGE)
    axes = zip(points.T, scales, offsets, stream.margin, stream.resolution, strict=True)
    scales, offsets, exact = zip(*(_axis(*axis) for axis in axes), strict=True)
    return np.array(scales), np.array(offsets), all(exact)


def _axis(
    values: np.ndarray, step: float, origin: float, margin: float, resolution: float
) -> tuple[float, float, bool]:
    bounds = np.array([values.min() - margin, values.max() + margin])
    centred = origin + np.round((bounds.mean() - origin) / step) * step
    rounding = 4 * np.spacing(max(*abs(bounds), abs(origin)))
    best = None
    # Where even the input's scale overflows, only a coarser one is left.
    coarser = max(int(np.ceil(np.log10(max(np.ptp(bounds) / step / LARGEST / 1.99, 1)))), 0)
    for power in range(-coarser, MOST_REFINEMENTS):
        scale = float(f"{step / 10.0**power:.15g}") if power else step
        offset = next((o for o in (origin, centred) if abs(bounds - o).max() / scale < LARGEST), None)
        is_fine_enough = best is not None and best[2] and best[0] <= SLACK * resolution
        if offset is None or (best and is_fine_enough and offset != best[1]):
            break
        error = abs(np.round((values - offset) / scale) * scale + offset - values).max()
        best = scale, offset, bool(error <= rounding)
        if best[2] and scale <= resolution:
            break
    if best is None:
        raise InputError(TOO_LARGE)
    return best
