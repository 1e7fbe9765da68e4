"""A block of voxels at several resolutions, and what its geometry alone says of each voxel.

Rows are sorted along a Hilbert curve on the map, so each four in a row are close together. They make one
row of the next level, at the place of the lowest. The coarse levels therefore follow the ground.
"""

import tensorflow as tf

from pointcore.ops.layout import points_first, points_last
from pointcore.ops.neighbours import gather, knn
from pointcore.ops.normals import principal_axes
from pointcore.ops.tensors import size
from pointcore.ops.xla import materialised

LEVELS, GROUP = 5, 4
CURVE_BITS = 12
# Height counts this much in each level's search, so that a coarse roof has the ground for a neighbour.
HEIGHT_WEIGHTS = (1, 0.5, 0.25, 0.25, 0.25)
# Lengths well under this many voxels are noise.
FINE = 0.05
GEOMETRY_CHANNELS = 7 + 3 * (LEVELS - 1)


def hilbert_order(places: tf.Tensor) -> tf.Tensor:
    """Returns the `(batch, points)` rows in the order of a Hilbert curve over x and y."""
    plan = places[..., :2] - tf.reduce_min(places[..., :2], axis=1, keepdims=True)
    plan = tf.math.divide_no_nan(plan, tf.reduce_max(plan, axis=[1, 2], keepdims=True))
    x, y = tf.unstack(plan, axis=2)
    keys = tf.zeros_like(x)  # A float32 holds 24 bits exactly.
    for _ in range(CURVE_BITS):
        right, upper = tf.cast(x > 0.5, x.dtype), tf.cast(y > 0.5, x.dtype)
        keys = 4 * keys + 3 * right + upper * (1 - 2 * right)
        x, y = 2 * x - right, 2 * y - upper
        # The curve runs through a lower quarter mirrored in one of its diagonals.
        x, y = [upper * a + (1 - upper) * (right + (1 - 2 * right) * b) for a, b in ((x, y), (y, x))]
        x, y, keys = materialised(x), materialised(y), materialised(keys)
    return tf.argsort(keys, stable=True)


def grouped(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [size(values, 0), values.shape[1] // GROUP, GROUP, values.shape[2]])


def repeated(values: tf.Tensor, levels: int = 1) -> tf.Tensor:
    """Gives each row's values to all the rows that it stands for, so many levels down."""
    return tf.repeat(values, GROUP**levels, axis=1)


def squashed(lengths: tf.Tensor) -> tf.Tensor:
    """Lets one feature tell both a kerb from a road and a roof from a tree."""
    return tf.sign(lengths) * tf.math.log(1 + abs(lengths) / FINE)


class Pyramid:
    """Takes `(batch, points, 3)` places in Hilbert order.

    Attributes:
        places: Of each level, from the finest.
        neighbours: Each level's graph.
    """

    def __init__(self, places: tf.Tensor, k: int) -> None:
        self.places = [places]
        for _ in range(LEVELS - 1):
            groups = grouped(self.places[-1])
            self.places.append(tf.gather(groups, tf.argmin(groups[..., 2], axis=2), batch_dims=2))
        self.neighbours = [
            knn(each * [1, 1, weight], min(k, each.shape[1]))
            for each, weight in zip(self.places, HEIGHT_WEIGHTS, strict=True)
        ]

    def scaled(self, level: int) -> tf.Tensor:
        """Returns a level's places, in about its own spacing."""
        return self.places[level] / 2**level

    def from_parents(self, level: int) -> tf.Tensor:
        return self.scaled(level) - repeated(self.places[level + 1]) / 2**level

    def geometry(self) -> tf.Tensor:
        """Returns `(batch, points, GEOMETRY_CHANNELS)`: the surface at each place, and its heights."""
        heights = [height for level in range(1, LEVELS) for height in self._heights(level)]
        return points_first(tf.stack([*self._surface(), *heights]), self.places[0])

    def _offsets(self, level: int) -> tf.Tensor:
        places = self.places[level]
        return materialised(points_last(gather(places, self.neighbours[level])) - points_last(places))

    def _surface(self) -> list[tf.Tensor]:
        offsets = self._offsets(0)
        x, y, z = tf.unstack(principal_axes(offsets)[0])
        above = materialised(offsets[:, 0] * x + offsets[:, 1] * y + offsets[:, 2] * z)
        plane = tf.reduce_mean(above, axis=0)
        thickness, below = tf.reduce_mean(abs(above - plane), axis=0), tf.reduce_min(offsets[:, 2], axis=0)
        radius = tf.sqrt(tf.add_n(tf.unstack(tf.square(offsets[-1]))))
        return [x * z, y * z, z * z, *map(squashed, (plane * tf.sign(z), thickness, below, radius))]

    def _heights(self, level: int) -> list[tf.Tensor]:
        """Returns heights above the group's lowest place, the slope there, and the lowest place nearby."""
        x, y, z = tf.unstack(self._offsets(level), axis=1)
        xx, yy, xy, xz, yz = (
            tf.reduce_mean(each, axis=0) for each in (x * x + 1, y * y + 1, x * y, x * z, y * z)
        )
        slopes = tf.stack([xz * yy - yz * xy, yz * xx - xz * xy]) / (xx * yy - xy * xy)
        coarse = points_first(tf.concat([slopes, tf.reduce_min(z, 0, True)], axis=0), self.places[level])
        own = tf.concat([self.places[level], coarse], axis=2)
        ancestors = points_last(repeated(own, level))
        x, y, z = tf.unstack(points_last(self.places[0]) - ancestors[:3])
        return [squashed(each) for each in (z, z - ancestors[3] * x - ancestors[4] * y, z - ancestors[5])]
