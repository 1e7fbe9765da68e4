"""Stands an object upright and squares it with the axes, whichever way it was stored.

Made things have flat faces at right angles. Along a face's normal, the histogram of the points has a sharp
peak, even if much of the object is missing. The functions run in NumPy or, with
`GRAPH` as `xp`, in a served graph.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcgat.conventions import upright_order
from pointcore.geometry.arrays import NUMPY
from pointcore.geometry.clouds import normalised
from pointcore.geometry.vectors import spiral
from pointcore.io.names import NORMAL

BINS = 80
HEADINGS = 30
# The coarse directions are 7° apart, and the fine ones fill the gap around one of them.
COARSE, FINE = spiral(400, np.pi / 2), spiral(30, np.radians(7))
_ANGLES = np.arange(2 * HEADINGS) * np.pi / (2 * HEADINGS)
LEVEL = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])


def box_axes(points: Any, xp: Any = NUMPY) -> Any:
    """Returns three directions at right angles, as rows, along which an object's faces lie best."""
    points = normalised(xp.cast(points, "float64"), xp)
    rough = xp.take(xp.cast(COARSE, "float64"), xp.argmax(_sharpness(points, COARSE, BINS // 2, xp)))
    near = FINE @ axes_around(rough, xp)
    return _squared(points, xp.take(near, xp.argmax(_sharpness(points, near, BINS, xp))), xp)


def posed(rows: Any, up: Any, up_axis: str, attributes: Sequence[str], xp: Any = NUMPY) -> Any:
    """Turns `(N, channels)` rows so that the unit direction `up` lies along `up_axis`.

    The longer level side then lies along x, and the top leans to the positive side of both level axes, as a
    chair's back does. So the result is the same for any heading, and for a mirror image.
    """
    points = normalised(xp.cast(rows[:, :3], "float64"), xp)
    axes = _squared(points, up, xp)
    along = points @ xp.transpose(axes)
    spread, lean = xp.mean(along * along, 0), xp.mean(along * along[:, 2:], 0)
    axes = xp.where(lean[:, None] < 0, -axes, axes)
    axes = xp.where(spread[0] < spread[1], xp.take(axes, [1, 0, 2]), axes)
    turn = xp.cast(xp.transpose(xp.take(axes, upright_order("z", up_axis))), "float32")
    if tuple(attributes[:3]) == NORMAL:
        return xp.concatenate([rows[:, :3] @ turn, rows[:, 3:6] @ turn, rows[:, 6:]], 1)
    return xp.concatenate([rows[:, :3] @ turn, rows[:, 3:]], 1)


def squareness(points: Any, up: Any, xp: Any = NUMPY) -> Any:
    """Returns how sharply the faces lie along `up` and the best two axes at right angles to it."""
    points = normalised(xp.cast(points, "float64"), xp)
    return xp.cast(xp.sum(_sharpness(points, _squared(points, up, xp), BINS, xp)), "float64")


def _squared(points: Any, last: Any, xp: Any) -> Any:
    """Returns the three axes that end with `last`, turned about it to suit the faces best."""
    level = LEVEL @ axes_around(last, xp)
    sharpness = _sharpness(points, level, BINS, xp)
    best = xp.argmax(sharpness[:HEADINGS] + sharpness[HEADINGS:])
    return xp.stack([xp.take(level, best), xp.take(level, best + HEADINGS), last])


def axes_around(last: Any, xp: Any = NUMPY) -> Any:
    """Returns three right-handed axes, as rows, that end with the unit direction `last`."""
    first = xp.cross(last, xp.take(xp.cast(np.eye(3), "float64"), xp.argmax(-last * last)))
    first = first / xp.norm(first)
    return xp.stack([first, xp.cross(last, first), last])


def _sharpness(points: Any, directions: Any, bins: int, xp: Any) -> Any:
    """Returns how much the points' histogram rises and falls, along each direction."""
    depths = directions @ xp.transpose(points)
    counts = xp.histograms(
        xp.cast(xp.minimum(xp.maximum((depths + 1) * (bins / 2), 0), bins - 1), "int32"), bins
    )
    # Bins are taken in pairs, so that it does not matter whether a face falls on the edge between two.
    pairs = xp.pad(counts, [[0, 0], [3, 2]]) + xp.pad(counts, [[0, 0], [2, 3]])
    return xp.sum((pairs[:, 2:] - pairs[:, :-2]) ** 2, 1)
