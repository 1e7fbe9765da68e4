"""Sums a scan up in voxels, which evens out its density. All lengths here are in voxels.

These functions run in NumPy, or with `GRAPH` in a served graph.
"""

from typing import Any, NamedTuple

from pointcore.geometry.arrays import NUMPY

# The sides of the cells whose lowest points stand for the terrain, and how many of them make a window.
TERRAIN_CELLS, WINDOW = (8, 32), 21
# A voxel's row: its place, its count, its spread in height, its roughness, and a top-hat for each side.
VOXEL_CHANNELS = 6 + len(TERRAIN_CELLS)
# Keeps a voxel's plane level where its points are too few to tilt it.
RIDGE = 1e-3
# Up to so many voxels that lie this far aside are moved to their block's edge. They would upset its levels.
STRAYS, FARTHEST = 16, 100.0


class Voxels(NamedTuple):
    """The occupied voxels of a scan.

    Attributes:
        table: `(voxels, VOXEL_CHANNELS + attributes)`, whose first three columns are the centroid.
        owners: `(points,)` each point's voxel.
    """

    table: Any
    owners: Any


def voxelise(columns: list[Any], xp: Any = NUMPY) -> Voxels:
    """Takes `(points,)` float64 columns: x, y, z and then any attributes."""
    count, owners = occupied_cells(columns[:3], 1, xp)
    sizes = xp.group_sums(columns[0] * 0 + 1, owners, count)

    def mean(values: Any) -> Any:
        return xp.group_sums(values, owners, count) / sizes

    means = [mean(column) for column in columns]
    x, y, z = (
        column - xp.take(centre, owners) for column, centre in zip(columns[:3], means[:3], strict=True)
    )
    xx, yy, xy, xz, yz, zz = (
        mean(x * x) + RIDGE,
        mean(y * y) + RIDGE,
        mean(x * y),
        mean(x * z),
        mean(y * z),
        mean(z * z),
    )
    along_plane = (xz * xz * yy - 2 * xz * yz * xy + yz * yz * xx) / (xx * yy - xy * xy)
    shape = [xp.log(sizes), zz**0.5, xp.maximum(zz - along_plane, 0.0) ** 0.5]
    top_hats = [_top_hat(means[:3], side, xp) for side in TERRAIN_CELLS]
    return Voxels(xp.stack([*means[:3], *shape, *top_hats, *means[3:]], 1), owners)


def occupied_cells(axes: list[Any], side: int, xp: Any = NUMPY) -> tuple[Any, Any]:
    """Returns the number of occupied cells, and each point's."""
    keys, room = 0, 1.0
    for axis in axes:
        steps = xp.floor(axis / side)
        steps -= xp.min(steps)
        room *= xp.max(steps) + 1
        keys = keys * xp.cast(xp.max(steps) + 1, "int64") + xp.cast(steps, "int64")
    message = "The scan is too wide for its voxels: look for points that lie far from the rest."
    return xp.groups(xp.require(room < 2.0**62, message, keys))


def _top_hat(axes: list[Any], side: int, xp: Any) -> Any:
    """Returns how far each point's cell stands above the terrain around it: 0 on any even slope.

    The terrain is the cells' lowest points after a morphological opening, which removes whatever is
    narrower than a window. It tells a wide roof from the ground, where a block sees nothing but the roof.
    """
    count, cells = occupied_cells(axes[:2], side, xp)
    x, y, lowest = (xp.group_minima(axis, cells, count) for axis in axes)
    places = xp.floor(xp.stack([x, y, x * 0], 1) / side)
    distances, around = xp.nearest(places, places, WINDOW)
    # At a border the nearest cells reach further, and tie. The cell itself takes those places.
    around = xp.where(distances < 2.5, around, around[:, :1])
    opened = xp.max(xp.take(xp.min(xp.take(lowest, around), 1), around), 1)
    return xp.take(lowest - opened, cells)


def mirrored(table: Any, count: int, xp: Any = NUMPY) -> Any:
    """Returns at least `count` voxels: these, and then their mirror images side by side."""
    own = xp.count(table)
    rows = xp.arange(xp.maximum(own, count))
    copies, table = rows // own, xp.take(table, rows % own)
    side = xp.cast(xp.cast(copies[-1], "float64") ** 0.5, copies.dtype) + 1
    plan = []
    for axis, steps in enumerate((copies % side, copies // side)):
        low, values = xp.min(table[:, axis]) - 0.5, table[:, axis]
        width = xp.max(values) + 0.5 - low
        flipped = xp.where(steps % 2 == 0, values, 2 * low + width - values)
        plan.append(flipped + xp.cast(steps, "float64") * width)
    return xp.concatenate([xp.stack(plan, 1), table[:, 2:]], 1)


def centred(block: Any, xp: Any = NUMPY) -> Any:
    """Returns a `(voxels, channels)` block as the network reads it: around the origin, in float32."""
    ordered = [xp.sort(block[:, axis]) for axis in range(3)]
    low, high = (xp.stack([each[rank] for each in ordered]) for rank in (STRAYS, -1 - STRAYS))
    inside = xp.maximum(xp.minimum(block[:, :3], high), low)
    is_stray = xp.max(abs(block[:, :2] - inside[:, :2]), 1) > FARTHEST
    places = xp.where(is_stray[:, None], inside, block[:, :3]) - (low + high) / 2
    return xp.cast(xp.concatenate([places, block[:, 3:]], 1), "float32")


def details(columns: list[Any], voxels: Voxels, rows: Any, xp: Any = NUMPY) -> Any:
    """Returns `(rows, 3 + attributes)`: some points' offsets from their voxels, and their attributes."""
    values = [xp.take(column, rows) for column in columns]
    centroids = xp.take(voxels.table, xp.take(voxels.owners, rows))
    offsets = [values[axis] - centroids[:, axis] for axis in range(3)]
    return xp.cast(xp.stack([*offsets, *values[3:]], 1), "float32")
