from typing import Any

import tensorflow as tf

from gcnma.settings import USUAL_PATCH_SIZE
from gcnma.upsampler import Upsampler, example_patch
from pointcore.backend import register
from pointcore.messages.errors import whole_number
from pointcore.models.custom import CustomModel, repeat_rows
from pointcore.ops.tensors import as_cloud, size

# An order of the rows is taken as right if its children lie within this share of the patch's variance.
NEAR_PARENTS = 0.25
# Another order replaces the usual one only if it brings them this many times nearer.
CLEARLY_NEARER = 2
# More than a usual network asks of a neighbour search.
FEWEST_ROWS = 64


@register
class CustomUpsampler(CustomModel, Upsampler):
    """Makes any Keras model from `(batch, N, 3)` to `(batch, ratio × N, 3)` an upsampler.

    `upsample`, `train`, `evaluate` and `export` do this themselves. Use it to set `patch_size`.

    Args:
        network: It gets patches that are centred and at radius 1, and may give its rows in any order.
        ratio: None is what the network gives.
        patch_size: Points in its patches. None is the number that it demands, or else 256.
    """

    contract = "An upsampler must map (batch, N, 3) to (batch, ratio × N, 3) for a whole ratio from 2"
    takes_padding = False

    def __init__(
        self, network: Any, *, ratio: int | None = None, patch_size: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.hold(network)
        self.patch_size = whole_number("patch_size", patch_size or self.input_sizes()[0] or USUAL_PATCH_SIZE)
        shape = self.probe(example_patch(self.patch_size)).shape
        self.ratio = ratio or (shape[1] // self.patch_size if len(shape) == 3 else 0)
        if self.ratio < 2 or shape != (1, self.ratio * self.patch_size, 3):
            raise self.breach(f"it gave {shape} for {(1, self.patch_size, 3)}")

    def fixed_arguments(self) -> dict[str, Any]:
        return super().fixed_arguments() | ({"patch_size": self.patch_size} if self.input_sizes()[0] else {})

    def call(self, points: tf.Tensor, lengths: None = None, training: bool | None = None) -> tf.Tensor:
        if lengths is not None:
            raise self.breach("it takes no `lengths`")
        points = tf.cast(as_cloud("points", points, 3), tf.float32)
        batch, count = size(points, 0), size(points, 1)
        patches = points
        if points.shape[1] != self.patch_size:
            # The network may need more points than a small cloud has.
            patches = repeat_rows(points, tf.fill([batch], count), self._rows_for(count))
        new = tf.cast(self.network(patches, training=training), tf.float32)
        children = _by_parent(patches, new, self.ratio, search=not training)
        return tf.reshape(children[:, :count], [batch, count * self.ratio, 3])

    def _rows_for(self, count: Any) -> Any:
        """A network that takes any number of points gets a cloud as it is, unless that is very small."""
        least = self.patch_size if self.input_sizes()[0] else min(self.patch_size, FEWEST_ROWS)
        return max(count, least) if isinstance(count, int) else tf.maximum(count, least)


def _by_parent(points: tf.Tensor, new: tf.Tensor, ratio: int, search: bool) -> tf.Tensor:
    """Returns the new points as `(batch, N, ratio, 3)`, each with the input point that it belongs to.

    Networks list them parent by parent, or as `ratio` copies of the cloud. With `search`, points in neither
    order are shared out by distance.
    """
    batch, count = size(points, 0), size(points, 1)

    def error(children: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(tf.square(children - points[:, :, None]))

    def nearer(usual: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
        return tf.where(CLEARLY_NEARER * error(other) < error(usual), other, usual)

    copies = tf.transpose(tf.reshape(new, [batch, ratio, count, 3]), [0, 2, 1, 3])
    children = nearer(tf.reshape(new, [batch, count, ratio, 3]), copies)
    if not search:
        return children
    is_ordered = error(children) < NEAR_PARENTS * tf.reduce_mean(tf.math.reduce_variance(points, axis=1))
    return tf.cond(is_ordered, lambda: children, lambda: nearer(children, _shared_out(points, new, ratio)))


def _shared_out(points: tf.Tensor, new: tf.Tensor, ratio: int) -> tf.Tensor:
    """Lets each input point in turn take the nearest `ratio` new points that are left."""
    count, total = size(points, 1), size(new, 1)

    def take(parent: tf.Tensor, taken: tf.Tensor, rows: tf.TensorArray) -> tuple:
        squares = tf.reduce_sum(tf.square(new - points[:, parent, None]), axis=-1)
        own = tf.math.top_k(tf.where(taken, float(tf.float32.min), -squares), ratio).indices
        now_taken = taken | tf.reduce_any(own[..., None] == tf.range(total), axis=1)
        return parent + 1, tf.ensure_shape(now_taken, taken.shape), rows.write(parent, own)

    start = (0, tf.zeros_like(new[..., 0], tf.bool), tf.TensorArray(tf.int32, count))
    rows = tf.while_loop(lambda parent, *_: parent < count, take, start, maximum_iterations=count)[2]
    return tf.gather(new, tf.transpose(rows.stack(), [1, 0, 2]), batch_dims=1)
