from typing import Any

import numpy as np
import tensorflow as tf

from gcnma.frames import Frames, frames_for
from pointcore.backend import built, keras, register
from pointcore.layers.base import Layer, dense
from pointcore.messages.errors import InputError
from pointcore.ops.layout import points_first, points_last, summed_products
from pointcore.ops.neighbours import gather
from pointcore.ops.pairs import summed_squares
from pointcore.ops.xla import materialised

# A child looks at the children of this many of its parent's neighbours, and at this many input points.
PARENTS, INPUTS = 8, 16
# The widths of the kernels through which it sees each, in neighbourhood radii.
CHILD_WIDTHS, INPUT_WIDTHS = np.array([(0.4, 0.6, 0.9), (0.7, 1.1, 1.7)], np.float32)
SEEN_CHANNELS = 3 + 4 * (len(CHILD_WIDTHS) + len(INPUT_WIDTHS))


@register
class Refinement(Layer):
    """Lets each new point see where the others have landed, and move. Not in the paper.

    Points placed in one go crowd each other or leave gaps. Through each of a few kernels
    `w = max(1 − d² / width², 0)²`, a new point sees `Σ w·offset / (Σ w + 0.1)` and `log(Σ w + 0.5)`:
    once over the new points around it, and once over the input points. An MLP makes a step of that.

    Call:
        features: `(batch, points, ratio, channels)`, of each input point's new points.
        outputs: `(batch, points, ratio, 3)`: their offsets in its frame, in quarters of its extent.
        neighbours: `(batch, points, k)` indices of the input points.
        points: `(batch, points, 3)` input points, whose neighbours' principal axes are the frames.
        frames: Takes the place of `points`, so that several layers can share one `local_frames`.

    Returns:
        The new features, and the step to add to `outputs`.

    >>> points, offsets = tf.random.normal((2, 64, 3)), tf.random.normal((2, 64, 4, 3))
    >>> Refinement()(tf.random.normal((2, 64, 4, 16)), offsets, KNN(8)(points), points)[1].shape
    TensorShape([2, 64, 4, 3])
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})

    def build(self, input_shape: Any) -> None:
        channels = input_shape[-1]
        self.hidden = dense(self, channels + SEEN_CHANNELS, channels, activation="relu", name="hidden")
        step = keras.layers.Dense(3, kernel_initializer="zeros", name="step", dtype=self.variable_dtype)
        self.step = built(step, (None, None, channels))

    def call(
        self,
        features: tf.Tensor,
        outputs: tf.Tensor,
        neighbours: tf.Tensor,
        points: tf.Tensor | None = None,
        frames: Frames | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        if features.shape.rank != 4:
            raise InputError(
                f"`features` must have shape (batch, points, ratio, channels), not {features.shape}."
            )
        if (points is None) == (frames is None):
            raise InputError("Give `points` or `frames`, and not both.")
        frames, features = frames or frames_for(points, neighbours), tf.cast(features, self.compute_dtype)
        places = points_last(outputs)
        children = materialised(tf.stop_gradient(frames.write(places)))
        offsets = tf.stop_gradient(frames.offsets)
        others = points_last(gather(points_first(children, outputs), neighbours[..., :PARENTS]))
        others = tf.reshape(offsets[:PARENTS, None] + others, [others.shape[0] * others.shape[1], 3, -1])
        seen = [
            materialised(places / 2),
            _surroundings(children, materialised(others), frames, CHILD_WIDTHS),
            _surroundings(children, offsets[:INPUTS], frames, INPUT_WIDTHS),
        ]
        inputs = [features, tf.cast(points_first(tf.concat(seen, axis=1), outputs), features.dtype)]
        change = self.hidden(materialised(tf.concat([materialised(each) for each in inputs], axis=-1)))
        return features + change, self.step(change)


def _surroundings(children: tf.Tensor, others: tf.Tensor, frames: Frames, widths: np.ndarray) -> tf.Tensor:
    """Returns `(ratio, 4 × kernels, count)`: a child's mean offset to the others, and their log weight."""
    ratio, kernels = children.shape[0], len(widths)
    squares = summed_squares(tf.unstack(others[:, None], axis=2), tf.unstack(children, axis=1))
    squares = materialised(squares * tf.square(frames.per_radius))
    weights = tf.square(tf.nn.relu(1 - squares[:, :, None] * widths[:, None] ** -2))
    weights = materialised(tf.reshape(weights, [others.shape[0], ratio * kernels, 1, -1]))
    total, sums = materialised(tf.reduce_sum(weights, axis=0)), summed_products(weights, others[:, None])
    mean = (sums - total * tf.repeat(children, kernels, axis=0)) / (total + 0.1)
    mean = materialised(mean * (3 / np.tile(widths, ratio)[:, None, None]))
    seen = [materialised(frames.read(mean)), materialised(tf.math.log(total + 0.5))]
    return materialised(tf.reshape(tf.concat(seen, axis=1), [ratio, 4 * kernels, -1]))
